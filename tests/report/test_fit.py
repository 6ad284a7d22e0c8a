"""A model that has not fitted its training data is marked, and decides no claim."""

import json

import pytest

from cmcs.files import read_json, write_json
from cmcs.jobs.aggregate import Aggregate, aggregate_file, write_aggregate
from cmcs.report.claims.verdicts import judge
from cmcs.report.figures import curves
from cmcs.report.figures.best_setting import picks_of
from cmcs.report.figures.captions import words_of
from cmcs.report.page import write_report
from cmcs.report.tables.write import write_table
from cmcs.results.paths import RunFolder, blind_file
from cmcs.results.records import read_results

SHORT = {"generalisation": {"steps": 100}}


def predictor(train, held_out):
    sides = {"train": train, "held_out": held_out}
    return {side: {"loss": loss, "squared": loss / 4} for side, loss in sides.items()}


@pytest.fixture
def r2r(study):
    """CMCS-GT's held-out error is far above β-VAE's. The floor is 100, so 50 is the limit."""

    def make(train_errors, blind_to=("orientation",), more=None, figure=None, **overlay):
        def outcome(run):
            errors = train_errors if run.method == "cmcs_gt" else [20, 20, 20]
            held_out = {"cmcs_gt": 300, "beta_vae": 100}[run.method] + run.seed
            values = {"reconstruction_train": errors[run.seed - 1], "reconstruction": held_out}
            return values | {"reconstruction_pivot": 7} | (more or {})

        settings = {"beta_vae": {"beta": 1}, "cmcs_gt": {"alpha": 100, "gamma": 1, "lambda_de": 0}}
        plan = study(
            outcome,
            targets=["table1", figure] if figure else ["table1"],
            methods=["beta_vae", "cmcs_gt"],
            tables={"table1": {"splits": ["r2r"], "hyperparameters": settings}},
            **overlay,
        )
        if blind_to is not None:
            blind = {
                "blind_to": {factor: predictor(100, 75) for factor in blind_to},
                "mean_image": predictor(550, 700),
                "least": 0,
            }
            write_json(blind_file(plan, "dsprites", "r2r"), blind, version=1)
        write_table(plan, read_results(plan), "table1")
        return plan, next(
            finding for finding in judge(plan, read_results(plan)) if finding.claim.key == "r2r"
        )

    return make


@pytest.mark.parametrize(
    ("train_errors", "verdict", "mark"),
    [
        ([49, 49, 49], "contradicted", None),
        ([49, 50, 49], "not tested: underfitted", "<sub>seed 2 not fitted"),
        ([96, 96, 96], "not tested: underfitted", "<sub>not fitted"),
    ],
)
def test_an_unfitted_side_decides_nothing(r2r, written, train_errors, verdict, mark):
    plan, finding = r2r(train_errors, recipes=SHORT)
    assert finding.verdict == verdict
    rows = [line for line in written(plan, "table1.md").splitlines() if line.startswith("| ")]
    marked = [row for row in rows if "not fitted" in row]
    assert [(row.startswith("| CMCS-GT"), mark in row) for row in marked] == [(True, True)] * bool(
        mark
    )


def test_the_papers_own_experiment_is_judged_as_it_comes_out(r2r, written):
    plan, finding = r2r([96, 96, 96])
    assert finding.verdict == "contradicted"
    assert "with runs that are not fitted" in finding.remarks
    assert "not fitted" in written(plan, "table1.md")


def test_the_references_are_rows_of_the_table(r2r, written):
    plan, _ = r2r([20, 20, 20], more={"reconstruction_squared": 9, "held_out_accuracy": 0.08})
    text = written(plan, "table1.md")
    assert "| Blind to orientation | the others |  | 100.00 | 75.00 | 18.75 |  |  |" in text
    assert "| The mean image | none |  | 550.00 | 700.00 | 175.00 |  |  |" in text
    assert "| 9.00 ± 0.00 | **7.00 ± 0.00** | 8.00 ± 0.00 |" in text
    means = {(row["method"], row["metric"]): row["mean"] for row in written(plan, "table1.csv")}
    assert means["blind-orientation", "reconstruction"] == "75.0"


@pytest.mark.parametrize(
    ("blind_to", "note", "verdict"),
    [(None, "was not checked", "not tested"), ((), "needs pairs of images", "contradicted")],
)
def test_without_a_floor_the_table_and_the_verdict_say_so(r2r, written, blind_to, note, verdict):
    plan, finding = r2r([96, 96, 96], blind_to, recipes=SHORT)
    assert note in written(plan, "table1.md")
    assert "not known to be fitted" in finding.remarks[-1]
    assert finding.verdict == verdict


def test_a_figure_names_the_runs_that_are_not_fitted(r2r):
    plan, _ = r2r([96, 96, 96], figure="figure4")
    assert (
        "Not fitted: CMCS-GT."
        in words_of(
            plan, read_results(plan), "figure4", picks_of(plan, read_results(plan), "figure4")
        ).warnings
    )


def test_the_training_curves_show_the_limit_of_fit(r2r):
    plan, _ = r2r([96, 96, 96], figure="figure4")
    _, training = curves.draw(plan, picks_of(plan, read_results(plan), "figure4")).axes
    (limit,) = (line for line in training.lines if line.get_linestyle() == ":")
    assert list(limit.get_ydata()) == [50, 50]


def test_the_report_states_the_recipe_that_the_runs_had(r2r):
    plan, _ = r2r([20, 20, 20])
    for run in plan.runs.values():
        stored = run.model_dump(mode="json") | {"format": 1}
        stored["recipe"]["clip"] = 0.125  # as if the default had changed since
        RunFolder(plan, run).settings.write_text(json.dumps(stored))
    write_aggregate(plan, "report")
    aggregate = Aggregate.model_validate(read_json(aggregate_file(plan, "report"), version=2))
    write_report(aggregate.plan, aggregate.results)
    page = (plan.folder / "report.html").read_text()
    assert "0.125" in page
    assert "clip:" not in page


def test_a_claim_with_no_finished_run_does_not_ask_for_the_images(study):
    plan = study(lambda run: None, True, targets=["table1"], recipes=SHORT)
    remarks = [remark for found in judge(plan, read_results(plan)) for remark in found.remarks]
    assert "no run has finished" in remarks
    assert not any("`data`" in remark for remark in remarks)
