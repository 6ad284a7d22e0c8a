"""Seeds, recipes and targets that differ between data sets, and the study `desktop`."""

import pytest
import yaml

from cmcs import CmcsError
from cmcs.config.dump import as_yaml, short_config
from cmcs.config.load import load_config
from cmcs.study.resolve import resolve


@pytest.fixture
def desktop(plan_of):
    return lambda **overlay: resolve(load_config({"extends": "desktop", **overlay}))


def seeds_by_data(plan, target):
    runs = plan.runs_of(target)
    return {run.dataset: sorted({r.seed for r in runs if r.dataset == run.dataset}) for run in runs}


def test_a_replica_takes_the_seeds_of_its_original_unless_it_is_named(desktop):
    plan = desktop(seeds={"dsprites": [4, 5, 6, 7], "shapes3d": [1, 2], "shapes3d_replica": 9})
    expected = {"dsprites_replica": [4, 5, 6, 7], "shapes3d_replica": [9]}
    assert seeds_by_data(plan, "table2") == expected
    assert seeds_by_data(plan, "table1")["dsprites_replica"] == [4, 5, 6]  # its `max_seeds`


def test_a_tables_seeds_rename_no_run(desktop):
    more = {"table2": {"seeds": {"dsprites": [1, 2], "default": [1]}}}
    plan = desktop(seeds=[1], tables=more)
    assert seeds_by_data(plan, "table3") == {"dsprites_replica": [1, 2], "shapes3d_replica": [1]}
    assert set(desktop(seeds=[1]).runs) < set(plan.runs)


def test_each_data_set_trains_with_its_own_recipe(desktop):
    networks = {(run.dataset, run.recipe.network) for run in desktop().runs_of("table1")}
    assert networks == {("dsprites_replica", "small"), ("shapes3d_replica", "paper")}


def test_a_method_has_its_own_recipe_until_a_table_names_another(desktop):
    def optimisers(target):
        runs = plan.runs_of(target)
        return {(r.dataset, r.method) for r in runs if r.recipe.optimiser == "adam"}

    plan = desktop(methods=["beta_vae", "cmcs_gt"], tables={"standard2": {"recipe": "sprites"}})
    with_adam = {("dsprites_replica", "beta_vae"), ("shapes3d_replica", "beta_vae")}
    assert optimisers("table2") == optimisers("figure14") == with_adam
    assert not optimisers("standard2")


def test_a_data_sets_own_grid_narrows_only_its_runs_and_is_inherited(desktop):
    def betas(target):
        runs = plan.runs_of(target)
        return {(r.dataset.removesuffix("_replica"), r.settings["beta"]) for r in runs}

    narrowed = {
        "methods": ["beta_vae"],
        "recipe": "sprites",
        "dataset_hyperparameters": {"dsprites": {"beta_vae": {"beta": 2}}},
    }
    tables = {
        "narrowed": narrowed,
        "heir": {"like": "narrowed"},
        "restated": {"like": "narrowed", "hyperparameters": {"beta_vae": {"beta": 4}}},
    }
    plan = desktop(targets=list(tables), tables=tables)
    expected = {("dsprites", 2), ("shapes3d", 1), ("shapes3d", 2), ("shapes3d", 10)}
    assert betas("narrowed") == betas("heir") == expected
    assert betas("restated") == {("dsprites", 4), ("shapes3d", 4)}
    keys = short_config(plan.config, plan.targets, plan.methods, plan.datasets)
    assert resolve(load_config(yaml.safe_load(as_yaml(keys)))).selected == plan.selected


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ({"dsprite": {"beta_vae": {"beta": 2}}}, "dsprite: .*dsprites"),
        ({"dsprites": {"beta_vea": {"beta": 2}}}, "dsprites.beta_vea.*beta_vae"),
        ({"dsprites": {"beta_vae": {"betta": 2}}}, "dsprites.beta_vae.betta"),
    ],
)
def test_a_slip_in_a_data_sets_grid_is_named(desktop, given, names):
    with pytest.raises(CmcsError, match=f"table2.dataset_hyperparameters.{names}"):
        desktop(tables={"table2": {"dataset_hyperparameters": given}})


def test_one_change_moves_the_study_to_the_official_files(desktop):
    rendered, official = desktop(), desktop(datasets=["dsprites", "shapes3d"])

    def trainings(plan):
        return [
            (r.dataset.removesuffix("_replica"), r.recipe, r.variant) for r in plan.runs.values()
        ]

    assert not any(name.endswith("_replica") for name in official.datasets)
    assert trainings(official) == trainings(rendered)
    assert {run.dataset for run in official.runs_of("table6")} == {"dsprites"}


def test_a_target_drops_out_with_its_only_data_set(desktop):
    plan = desktop(datasets=["shapes3d_replica"])
    assert "table6" not in plan.selected and "figure5" in plan.selected


@pytest.mark.parametrize(
    ("overlay", "names"),
    [
        ({"tables": {"table2": {"seeds": {"dsprites": [1]}}}}, "seeds.*shapes3d_replica"),
        ({"seeds": {"dsprite": [1], "default": [1]}}, "seeds.dsprite.*dsprites"),
        ({"seeds": {"default": [1, 1]}}, "seeds.default.*twice"),
        ({"tables": {"table2": {"recipe": {"mpi3d": "room"}}}}, "table2.recipe.*rooms"),
        ({"tables": {"table2": {"method_recipe": {"qlae": "room"}}}}, "method_recipe.qlae.*rooms"),
        ({"tables": {"table2": {"method_recipe": {"qlea": "rooms"}}}}, "method_recipe.*qlae"),
        ({"tables": {"table6": {"only_on": "sprites"}}}, "table6.only_on.*dsprites"),
    ],
)
def test_a_slip_is_named(desktop, overlay, names):
    with pytest.raises(CmcsError, match=names):
        desktop(**overlay)


def test_an_export_keeps_the_mappings(desktop):
    plan = desktop(datasets=["dsprites_replica"], seeds={"dsprites": [1, 2], "default": [1]})
    keys = short_config(plan.config, plan.targets, plan.methods, plan.datasets)
    assert resolve(load_config(yaml.safe_load(as_yaml(keys)))).selected == plan.selected
