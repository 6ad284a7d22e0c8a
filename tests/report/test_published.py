import csv
from importlib.resources import files

import pytest

from cmcs.config.load import load_config
from cmcs.report.experiment import departures, facts
from cmcs.report.tables.write import write_published_table, write_table
from cmcs.results.records import read_results
from cmcs.study.resolve import resolve

VAE = {"targets": ["table2"], "methods": ["beta_vae"]}

TABLES = ["table1", "table2", "table3", "table5", "table6", "table7"]


def scores(run):
    return {"mig": 0.1452 + 2 * 0.0933, "reconstruction": 20}


def mig_row(plan, written):
    write_table(plan, read_results(plan), "table2")
    write_published_table(plan, read_results(plan), "table2")
    return next(row for row in written(plan, "table2_published.csv") if row["metric"] == "mig")


def test_the_papers_experiment_has_a_gap_and_no_warning(study, written):
    plan = study(scores, **VAE)
    row = mig_row(plan, written)
    assert (row["published_mean"], row["published_sd"]) == ("0.1452", "0.0933")
    assert float(row["gap_in_sd"]) == pytest.approx(2)
    text = written(plan, "table2_published.md")
    assert "paper 14.52 ± 9.33</sub><br><sub>gap +2.0 sd" in text
    assert "not the paper's" not in text.lower()
    assert "95.57" in text


@pytest.mark.parametrize(
    ("overlay", "why"),
    [
        ({"recipes": {"disentanglement": {"steps": 1000}}}, "short runs"),
        ({"recipes": {"disentanglement": {"network": "small"}}}, "a small network"),
        ({"recipes": {"disentanglement": {"precision": "bf16"}}}, "another recipe"),
        ({"recipes": {"disentanglement": {"optimiser": "soap"}}}, "another recipe"),
        ({"hyperparameters": {"beta_vae": {"beta": 4}}}, "other settings of a method"),
        ({"datasets": ["dsprites_replica"]}, "rendered data"),
        ({"datasets": ["dsprites_grid"]}, "a subset of the data"),
        ({"datasets": ["mpi3d_toy"]}, "other data"),
        ({"data": {"dsprites": {"sha256": "0" * 64}}}, "other data"),
        ({"data": {"dsprites": {"latent_dim": 12}}}, "another loss or code size"),
    ],
)
def test_any_other_experiment_is_labelled_and_has_no_gap(study, written, overlay, why):
    plan = study(scores, **VAE, **overlay)
    row = mig_row(plan, written)
    assert row["published_mean"]
    assert (row["gap_in_sd"], row["departures"]) == ("", why)
    assert f"(no gap: {why})" in written(plan, "table2_published.md")
    for name in ("table2.md", "table2.tex"):
        assert f"Not the paper's experiment: {why}." in written(plan, name)


def test_a_run_at_another_step_is_not_the_papers_experiment_whatever_the_study_is_called(study):
    steps = {"cmcs_gt": {"step": ["grid", "factor"]}}
    plan = study(lambda run: None, **VAE | {"methods": ["cmcs_gt"]}, hyperparameters=steps)
    found = {(run.settings["step"], bool(departures(plan, run))) for run in plan.runs.values()}
    assert found == {("grid", False), ("factor", True)}


def test_an_overridden_split_loses_its_gap_and_the_other_keeps_it(study, written):
    data = {"dsprites": {"splits": {"r2r": {"shape": [1]}}}}
    plan = study(scores, targets=["table1"], methods=["beta_vae"], data=data)
    assert "In part not the paper's experiment: dSprites R2R" in write_table(
        plan, read_results(plan), "table1"
    )
    write_published_table(plan, read_results(plan), "table1")
    rows = [
        row for row in written(plan, "table1_published.csv") if row["metric"] == "reconstruction"
    ]
    assert {row["split"]: bool(row["gap_in_sd"]) for row in rows} == {"r2e": True, "r2r": False}


def test_the_shipped_study_has_a_cell_for_every_published_one(study, written):
    sets = ["dsprites", "shapes3d", "mpi3d"]
    plan = study(lambda run: {}, targets=TABLES, datasets=sets, seeds=[1])
    ours = []
    for name in TABLES:
        write_published_table(plan, read_results(plan), name)
        ours += [
            (
                name,
                row["dataset"],
                row["split"],
                row["method"],
                row["metric"],
                row["published_mean"],
            )
            for row in written(plan, f"{name}_published.csv")
            if row["published_mean"] and row["metric"] != "reconstruction_pivot"
        ]
    theirs = list(
        csv.DictReader(
            files("cmcs.report.tables").joinpath("published.csv").read_text().split("\n")
        )
    )
    assert len(ours) == len(theirs) == 270
    assert ("table5", "shapes3d", "full", "cmcs_gt", "mig", "0.9557") in ours
    departing = {(run.dataset, run.split) for run in plan.runs.values() if departures(plan, run)}
    assert departing == {("mpi3d", "r2e"), ("mpi3d", "r2r")}


def test_a_table_states_how_it_was_measured(study, written):
    plan = study(
        scores,
        **VAE,
        datasets=["dsprites_replica"],
        recipes={"disentanglement": {"steps": 2000, "precision": "bf16"}},
        evaluation={"rows": 5000},
        metrics={"protocol": "authors"},
    )
    write_table(plan, read_results(plan), "table2")
    write_published_table(plan, read_results(plan), "table2")
    assert (
        "Study: trial. Data: dSprites replica (rendered imitation). Training: paper network, "
        f"2,000 steps, seeds 1–3, bf16 precision. Metrics: {plan.config.metrics.describe()}; "
        "at most 5,000 rows encoded."
    ) in written(plan, "table2.md")


@pytest.mark.parametrize("steps", ["100 epochs", 40_000])
def test_a_sub_grids_run_is_short_beside_100_epochs_of_the_whole_set(steps):
    changes = {"datasets": ["dsprites_grid"], "recipes": {"generalisation": {"steps": steps}}}
    plan = resolve(load_config({"study": "mine", "targets": ["table1"], **changes}))
    for run in plan.runs.values():
        assert departures(plan, run) == ["a subset of the data", "short runs"]


def test_a_method_under_two_optimisers_has_its_length_stated_for_each(study):
    recipes = {"quick": {"optimiser": "soap", "steps": 100}, "slow": {"steps": 900}}
    tables = {name: {"methods": ["beta_vae"], "recipe": name} for name in recipes}
    plan = study(lambda run: {}, recipes=recipes, tables=tables, targets=list(tables))
    soap, adam = facts(plan, read_results(plan), list(tables)).split(". And ")
    assert all(words in soap for words in ("100 steps", "SOAP", "β-VAE"))
    assert all(words in adam for words in ("900 steps", "Adam", "β-VAE"))
