import csv
from collections import Counter

import pytest

from cmcs.config.shipped import ROOT
from cmcs.methods import BUILT_IN
from cmcs.report.page import write_report
from cmcs.report.scoreboard.board import METHOD_TITLES, Scoreboard
from cmcs.report.scoreboard.write import write_scoreboard
from cmcs.results import outputs
from cmcs.results.records import read_results

AUTHORS = {"metrics": {"protocol": "authors"}, "seeds": [1]}
TABLE2 = AUTHORS | {"targets": ["table2"], "methods": ["cmcs_gt"]}
SCORES = ["reconstruction", "beta_vae_score", "fvm", "mig", "dci"]


def records(plan):
    return Scoreboard(plan, read_results(plan)).records()


def cell(plan, **keys):
    (found,) = [row for row in records(plan) if row.items() >= keys.items()]
    return found


def test_the_paper_study_reaches_every_published_cell_once(study):
    tables = [f"table{number}" for number in (1, 2, 3, 5, 6, 7)]
    data = ["dsprites", "shapes3d", "mpi3d"]
    plan = study(lambda run: dict.fromkeys(SCORES, 0.5), **AUTHORS, targets=tables, datasets=data)
    with (ROOT / "cmcs/report/tables/published.csv").open(encoding="utf-8") as file:
        printed = [float(row["mean"]) for row in csv.DictReader(file)]
    rows = records(plan)
    units = [1 if row["metric"] == "reconstruction" else 100 for row in rows]
    assert len(rows) == 270
    assert [r["published_mean"] * u for r, u in zip(rows, units, strict=True)] == pytest.approx(
        printed
    )
    assert {row["mean"] for row in rows} == {0.5}
    assert {name: BUILT_IN[name].title for name in METHOD_TITLES} == METHOD_TITLES


@pytest.mark.parametrize(
    ("dataset", "metric", "value", "status"),
    [  # The paper has a MIG of 51.81 ± 2.97 on dSprites, and an FVM of 100 ± 0 on 3D Shapes.
        ("dsprites", "mig", 0.5775, "matched"),
        ("dsprites", "mig", 0.5776, "higher"),
        ("dsprites", "mig", 0.4587, "matched"),
        ("dsprites", "mig", 0.4586, "lower"),
        ("shapes3d", "fvm", 0.99, "matched"),
        ("shapes3d", "fvm", 0.9899, "lower"),
    ],
)
def test_a_match_is_within_two_deviations_or_one_point(study, dataset, metric, value, status):
    plan = study(lambda run: {metric: value}, **TABLE2, datasets=[dataset])
    keys = {"table": "table2", "method": "cmcs_gt", "dataset": dataset, "metric": metric}
    assert cell(plan, **keys)["status"] == status


def test_table_1_is_judged_on_autoencoding_however_near_the_pivot_comes(study):
    errors = {"reconstruction": 300, "reconstruction_pivot": 123}
    plan = study(lambda run: errors, **TABLE2 | {"targets": ["table1"]})
    found = cell(plan, table="table1", dataset="dsprites", split="r2r", method="cmcs_gt")
    assert (found["mean"], found["status"]) == (300, "higher")


def test_a_cell_is_marked_until_every_setting_has_run(study):
    plan = study(lambda run: {"mig": 0.5} if run.settings["alpha"] == 100 else None, True, **TABLE2)
    board = Scoreboard(plan, read_results(plan))
    assert {(pair.is_provisional, pair.note) for pair in board.pairs if pair.ours} == {
        (True, "search unfinished")
    }
    plan = study(lambda run: {"mig": 0.5}, **TABLE2)
    assert not any(pair.is_provisional for pair in Scoreboard(plan, read_results(plan)).pairs)


def test_official_data_goes_before_a_stand_in(study):
    def outcome(run):
        return {"mig": 0.1 if run.dataset == "dsprites" else 0.52}

    plan = study(outcome, **TABLE2, datasets=["dsprites_replica", "dsprites"])
    found = cell(plan, table="table2", dataset="dsprites", method="cmcs_gt", metric="mig")
    assert (found["data"], found["status"]) == ("official", "lower")


def test_only_the_authors_protocol_gives_a_scoreboard(study):
    overlay = {"targets": ["table2", "table6"], "methods": ["cmcs_sp"], "seeds": [1]}
    assert "scoreboard" not in outputs.names(study(lambda run: {"mig": 0.5}, **overlay))
    plan = study(lambda run: {"mig": 0.5}, **overlay, tables={"table6": {"protocol": "authors"}})
    assert [row["table"] for row in records(plan) if row["mean"]] == ["table6"]


def test_the_files_say_what_is_rendered_unfitted_or_absent(study, written, add_blind):
    def outcome(run):
        ends = {"cmcs_gt": {"mig": 0.52, "reconstruction_train": 99}, "ada_gvae": "not finite"}
        return ends.get(run.method)

    methods = {"methods": ["cmcs_gt", "ada_gvae", "cmcs_semi"], "datasets": ["dsprites_replica"]}
    plan = study(outcome, True, **TABLE2 | methods)
    add_blind(plan, fitted_below=30)
    write_scoreboard(plan, read_results(plan))
    assert all(path.exists() for path in outputs.files(plan, "scoreboard"))
    rows = written(plan, "scoreboard.csv")
    assert Counter(row["note"] for row in rows) == {
        "not fitted": 1,
        "undefined": 3,
        "diverged": 4,
        "missing": 4,
        "no data": 140,  # 98 of 3D Shapes, and 42 of MPI3D
        "not in the study": 118,
    }
    (ours,) = [row for row in rows if row["mean"]]
    assert (ours["status"], ours["data"], ours["unfitted_seeds"]) == ("matched", "rendered", "1")
    assert "Table 2: dSprites (ours: rendered)" in written(plan, "scoreboard.md")
    write_report(plan, read_results(plan))
    assert 'id="scoreboard"' in (plan.folder / "report.html").read_text(encoding="utf-8")
