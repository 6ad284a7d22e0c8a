import re
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import yaml

from cmcs import CmcsError
from cmcs.config.load import load_config
from cmcs.config.overlays import merged
from cmcs.config.shipped import ROOT, shipped_studies, study_file
from cmcs.config.yaml_files import read_yaml
from cmcs.schedule.planning import plan_study
from cmcs.schedule.resources import Sizes
from cmcs.settings import Settings
from cmcs.study.plan import Plan
from cmcs.study.resolve import resolve

MISTAKES = {
    "sedes: [1]": "sedes: unknown key 'sedes'. Did you mean 'seeds'?",
    "seeds: [1, 1]": "seeds: 1 is listed twice",
    "seeds: []": "seeds: the list is empty",
    "study: ../elsewhere": "study: use at most 200 letters",
    "extends: dmeo": "extends: unknown study 'dmeo'. Did you mean 'demo'?",
    "reuse: [nothing]": "reuse: 'nothing' has no runs",
    "targets: [tabel2]": "targets: unknown table or figure 'tabel2'. Did you mean 'table2'?",
    "methods: [betavae]": "methods: unknown method 'betavae'. Did you mean 'beta_vae'?",
    "methods: [beta_vae, vae_maga]": "methods: no table or figure of the study shows vae_maga",
    "paper_only: null": "paper_only: unknown key",
    "tables: {table2: {protocol: autors}}": "Did you mean 'authors'?",
    "methods: [own]": "methods: `own` stands for own_methods, and there is none",
    "datasets: [dsprite]": "datasets: unknown data set 'dsprite'. Did you mean 'dsprites'?",
    "compute: {device: gpu}": "compute.device: unknown value 'gpu'.",
    "slurm: {account: 'a; rm'}": "slurm.account: use letters, digits and",
    "slurm: {qos: 'a; rm'}": "slurm.qos: use letters, digits and",
    "slurm: {constraint: {gpus: a100}}": "slurm.constraint.gpus: unknown key 'gpus'. Did you mean",
    "recipes: {disentanglement: {lr: -1}}": "recipes.disentanglement.lr: input should be greater",
    "recipes: {disentanglement: {lr: [1e-3, 0]}}": "disentanglement.lr.1: input should be greater",
    "recipes: {disentanglement: {lr: []}}": "disentanglement.lr: list should have at least 1 item",
    "recipes: {disentanglement: {steps: [9, soon]}}": "disentanglement.steps: give a positive",
    "recipes: {disentanglement: {clip: [1, 2]}}": "disentanglement.clip: input should be a valid",
    "recipes: {disentanglement: {latent_dim: [6, 3]}}": "cmcs_gt cannot run: each of the 6 factors",
    f"recipes: {{disentanglement: {{steps: {[*range(1, 502)]}, lr: [1, 2]}}}}": (
        "recipes.disentanglement.steps: a grid must make from 1 to 1000 settings"
    ),
    "recipes: {disentanglement: {steps: soon}}": "recipes.disentanglement.steps: give a positive",
    "recipes: {disentanglement: {steps: {dspirtes: 9}}}": "steps.dspirtes: unknown data set",
    "recipes: {disentanglement: {network: paper}}": "the paper's network takes 64×64 images",
    "hyperparameters: {cmcs_gt: {alfa: 1}}": "gt.alfa: unknown key 'alfa'. Did you mean 'alpha'",
    "hyperparameters: {cmcs_gt: {alpha: [1, -1]}}": "hyperparameters.cmcs_gt.alpha: input should",
    "hyperparameters: {cmcs_gt: {alpha: []}}": "hyperparameters.cmcs_gt.alpha: a grid must make",
    "hyperparameters: {cmcs: {alpha: 1}}": "hyperparameters.cmcs: unknown method",
    "tables: {table2: {hyperparameters: {cmcs_gt: {spare: pined}}}}": (
        "tables.table2.hyperparameters.cmcs_gt.spare: unknown value 'pined'. Did you mean 'pinned'?"
    ),
    "tables: {table2: {metrics: [mgi]}}": "tables.table2.metrics: unknown metric 'mgi'",
    "tables: {table2: {rows_by: [alpha, alfa]}}": "tables.table2.rows_by: unknown setting 'alfa'",
    "tables: {table2: {claims_of: tabel3}}": "unknown value 'tabel3'. Did you mean 'table3'?",
    "tables: {table2: {claims_of: table1}}": "table2.claims_of: table1's claims need held-out rows",
    "tables: {table2: {splits: [r2x]}}": "table2.splits: for shapes3d_replica, unknown split",
    "tables: {table2: {like: table3}}": "tables.table3.like: this leads back to table2",
    "tables: {train: {like: table2}}": "tables.train: the name 'train' is taken",
    "data: {shapes3d_replica: {latent_dim: 3}}": "cmcs_gt cannot run: each of the 6 factors",
    "data: {shapes3d_replica: {splits: {mine: {shap: 1}}}}": (
        "data.shapes3d_replica.splits.mine.shap: unknown factor 'shap'. Did you mean 'shape'?"
    ),
    "{data: {shapes3d_replica: {splits: {s: {scale: 3}}}}, tables: {table2: {splits: s}}}": (
        "data.shapes3d_replica.splits.s: this split holds out nothing"
    ),
    "{data: {shapes3d_replica: {splits: {s: {scale: [0, 7]}}}}, tables: {table2: {splits: s}}}": (
        "data.shapes3d_replica.splits.s: this split holds out everything"
    ),
    "study: 2024": "study: this must be text, and was read as 2024. Quote it.",
    f"study: {'a' * 300}": "study: use at most 200 letters",
    f"extends: {'b' * 300}": "extends: unknown study",
    f"reuse: [{'c' * 300}]": "has no runs",
    f"data_dir: {'d' * 300}": "File name too long",
    f"own_methods: {{m: '{'e' * 300}.py:M'}}": "own_methods.m: cannot read",
    "data: {shapes3d_replica: {splits: {" + "f" * 81 + ": {scale: 0}}}}": "at most 80 characters",
    "data_dir: 'my {data}'": "data_dir: Snakemake takes the braces in my {data} for a wildcard",
    "data: {shapes3d_replica: {latent_dim: 2000}}": (
        "data.shapes3d_replica.latent_dim: input should be less than or equal to 1024, not 2000"
    ),
    "data: {shapes3d_replica: {splits: {s: {scale: {from: 0.5, to: 1}}}}}": (
        "splits.s.scale: the labels are whole numbers, from 0 to 7, so a range cannot end at 0.5"
    ),
    "data: {shapes3d_replica: {levels: {shape: {from: 0, to: '2.5'}}}}": "cannot end at 2.5",
    "own_methods: {mine: absent.py:Mine}": "own_methods.mine: there is no file",
    "own_methods: {beta_vae: mine.py:Mine}": "own_methods.beta_vae: the name 'beta_vae' is taken",
}


@pytest.mark.parametrize(
    ("text", "message"), MISTAKES.items(), ids=[text[:80] for text in MISTAKES]
)
def test_a_mistake_is_one_message_with_its_path(plan_of, text, message):
    with pytest.raises(CmcsError, match=re.escape(message)) as caught:
        plan_of(**yaml.safe_load(text))
    assert "\n" not in str(caught.value)


def test_numbers_work_as_yaml_and_the_command_line_spell_them(plan_of):
    text = "{seeds: '3', recipes: {disentanglement: {lr: 1e-4, steps: 2e3}}}"
    overlay = yaml.safe_load(text) | {"hyperparameters": {"cmcs_gt": {"alpha": "1e3"}}}
    run = list(plan_of(**overlay).runs.values())[-1]
    assert (run.seed, run.recipe.lr, run.recipe.steps, run.settings["alpha"]) == (
        3,
        1e-4,
        2000,
        1000,
    )


def test_long_lists_are_checked_without_comparing_every_pair(plan_of, monkeypatch):
    monkeypatch.setattr(Settings, "__eq__", lambda *_: pytest.fail("settings were compared"))
    grids = [
        {"alpha": list(range(1, 41)), "gamma": list(range(1, 26)), "lambda_de": weight}
        for weight in (0, 1, 2, 2.0)
    ]
    assert len(plan_of(hyperparameters={"cmcs_gt": grids}).runs) == 1 + 3 * 1000
    with pytest.raises(CmcsError, match="cmcs_gt: the grids may make at most 50,000 settings"):
        plan_of(hyperparameters={"cmcs_gt": grids * 1000})
    seeds = list(range(60_000))
    assert len(plan_of(seeds=seeds, tables={"table2": {"max_seeds": 2}}).runs) == 4
    with pytest.raises(CmcsError, match="table2: a study has at most 50,000 runs"):
        plan_of(seeds=seeds)


FOUR = ["beta_vae", "beta_tcvae", "factor_vae", "cmcs_gt"]
MINE = {"extends": "demo", "targets": ["mine"], "tables": {"mine": {"methods": FOUR}}}


@pytest.mark.parametrize(
    "overlay",
    [
        MINE,
        MINE | {"targets": ["f"], "figures": {"f": {"kind": "traversal", "like": "mine"}}},
        merged(read_yaml(study_file("demo")), MINE | {"extends": None}),  # two --configfile files
    ],
)
def test_methods_that_an_inherited_filter_drops_are_named_once(overlay, caplog):
    resolve(load_config(overlay))
    (warning,) = caplog.messages
    assert "tables.mine.methods names beta_tcvae, factor_vae, which" in warning


@pytest.mark.parametrize(
    ("overlay", "methods"),
    [
        ({"targets": ["table2"]}, {"beta_vae", "cmcs_gt"}),
        ({"methods": ["beta_vae"]}, {"beta_vae"}),
        ({"methods": ["beta_vae", "cmcs_gt"]}, {"beta_vae", "cmcs_gt"}),
    ],
)
def test_a_study_may_narrow_the_demos_targets_or_its_methods_alone(overlay, methods):
    plan = plan_study([], {"extends": "demo"} | overlay)
    assert {run.method for run in plan.runs.values()} == methods


def test_a_target_that_the_user_lists_must_show_a_method():
    overlay = {"extends": "demo", "methods": ["beta_vae"], "targets": ["table1", "layers"]}
    with pytest.raises(CmcsError, match="targets: layers shows none of the study's `methods`"):
        plan_study([], overlay)


@pytest.mark.parametrize("methods", list(permutations(["beta_vae", "cmcs_gt", "own"])))
def test_what_is_valid_does_not_depend_on_the_order_of_a_list(methods):
    overlay = {"methods": methods, "targets": ["t"], "tables": {"t": {"methods": ["beta_vae"]}}}
    with pytest.raises(CmcsError, match="shows cmcs_gt"):
        plan_study([], overlay)


@pytest.mark.parametrize("shares", [[0.5, 0.0001], [0.0001, 0.5]])
def test_a_setting_that_cannot_run_is_refused_anywhere_in_its_list(plan_of, shares):
    with pytest.raises(CmcsError, match=r"cmcs_semi cannot run.* 0\.0001 "):
        plan_of(methods=["cmcs_semi"], hyperparameters={"cmcs_semi": {"label_ratio": shares}})


def test_an_inherited_filter_cannot_empty_a_study():
    overlay = {"extends": "generalisation", "tables": {"generalisation": {"methods": ["qlae"]}}}
    with pytest.raises(CmcsError, match="methods: it leaves no table or figure"):
        resolve(load_config(overlay))


def test_a_filter_that_is_laid_on_top_gives_no_warning(tmp_path, caplog):
    (tmp_path / "wide.yaml").write_text(yaml.safe_dump(MINE | {"methods": None}))
    load_config({"extends": str(tmp_path / "wide.yaml"), "methods": ["beta_vae"]})
    load_config(MINE | {"targets": ["table2"]})
    for path in shipped_studies().values():
        load_config(read_yaml(path))
    assert caplog.messages == []


def test_a_method_that_needs_labels_refuses_rows_that_have_none(plan_of):
    factors = np.indices((4, 4)).reshape(2, -1).T.astype(float)
    factors[:3] = np.nan
    np.savez("mine.npz", images=np.arange(16 * 256).reshape(16, 16, 16) % 251, factors=factors)
    study = {"datasets": ["mine"], "data": {"mine": {"path": "mine.npz", "size": 16}}}
    assert len(plan_of(**study, methods=["beta_vae", "cmcs_semi"]).runs) == 2
    with pytest.raises(CmcsError, match=r"data\.mine: cmcs_gt cannot run: .* 3 rows have none"):
        plan_of(**study)


@pytest.fixture(scope="module")
def paper():
    return resolve(load_config({}))


def test_the_paper_study_has_the_runs_that_the_grids_give_and_none_twice(paper):
    seeds = 10
    table1 = 3 * 2 * 3 * (3 + 3 + 2 + 2 * 2 * 2 + 2 * 2 * 2 * 2)  # data, splits, seeds, settings
    table2 = 3 * seeds * (3 + 3 + 3 + 3 + 1 + 1 + 2 * 2 + 2)
    ablations = 2 * seeds * 3 * 2
    further_alphas, table6, further_ratios, clpr = 2 * seeds * 2, seeds * 3, 2 * seeds * 3, 4
    published = table1 + table2 + ablations + further_alphas + table6 + further_ratios + clpr

    assert (len(paper.selected["table1"]), len(paper.selected["table2"])) == (table1, table2)
    assert len(paper.runs) == published == 1430
    assert list(paper.tables) == [f"table{number}" for number in (1, 2, 3, 5, 6, 7)]
    trainings = Counter(run.model_dump_json(exclude={"name"}) for run in paper.runs.values())
    assert max(trainings.values()) == 1


def test_the_paper_study_has_the_recipes_of_each_data_set(paper):
    lengths = {(run.dataset, run.split): run.recipe.steps for run in paper.runs.values()}
    assert (lengths["dsprites", "full"], lengths["shapes3d", "full"]) == (300_000, 500_000)
    assert lengths["dsprites", "r2r"] == 100 * (737_280 - 122_880) // 128
    assert {run.latent_dim for run in paper.runs.values() if run.dataset == "shapes3d"} == {6}


def test_a_frozen_plan_reads_back_whole(paper, plan_of):
    assert Plan.read(paper.freeze()) == paper


def test_requests_grow_with_each_attempt_up_to_their_caps(paper):
    sizes, names = Sizes(paper), {run.dataset: name for name, run in paper.runs.items()}
    memory = [sizes.memory_mb("train", names["shapes3d"], attempt) for attempt in (1, 2, 50)]
    minutes = [sizes.minutes("train", names["shapes3d"], attempt) for attempt in (1, 2, 50)]
    assert (
        sizes.memory_mb("train", names["dsprites"], 1) < memory[0] < memory[1] < memory[2] == 64000
    )
    assert minutes[0] < minutes[1] < minutes[2] == 1440


def test_a_studys_name_changes_nothing_but_its_folder(paper):
    renamed = resolve(load_config({"extends": "paper", "study": "weekend"}))
    assert renamed.folder != paper.folder
    assert renamed.model_dump(exclude={"config"}) == paper.model_dump(exclude={"config"})
    assert load_config(read_yaml(study_file("paper"))) == paper.config


def test_the_controls_reuse_the_papers_runs(paper):
    controls = resolve(load_config({"extends": "controls"}))
    assert controls.config.reuse == ["paper"]
    for table in ("consistency", "enriched"):
        assert controls.selected[table] == paper.selected["table2"]
    assert set(paper.selected["table3"]) < set(controls.selected["table3"])


def test_a_short_wall_time_allows_a_long_run_enough_further_jobs(plan_of):
    long_run = {"recipes": {"disentanglement": {"steps": 300_000}}}
    assert Sizes(plan_of(**long_run)).retries() is None
    # 100 minutes at the cautious 20 ms a step, and twice that for safety.
    assert Sizes(plan_of(**long_run, slurm={"max_minutes": 30})).retries() == 3 + 6


@pytest.mark.parametrize(("study", "runs"), [("demo", 5), ("layered", 23)])
def test_the_shipped_studies_resolve(study, runs):
    assert len(resolve(load_config(read_yaml(study_file(study)))).runs) == runs


@pytest.mark.parametrize("study", ["demo", "desktop"])
def test_an_own_method_joins_the_first_two_tables_of_a_shipped_study(study):
    own = {"mine": f"{ROOT}/docs/examples/my_method.py:MyMethod"}
    plan = resolve(load_config({"extends": study, "own_methods": own}))
    assert all("mine" in plan.tables[name].methods for name in ("table1", "table2"))
