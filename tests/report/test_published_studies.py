"""The published studies: what is committed must follow from the committed scores."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cmcs
from cmcs.config.shipped import ROOT
from cmcs.data.renderers.dsprites import render
from cmcs.report.claims.verdicts import write_claims
from cmcs.report.grouping import grouped
from cmcs.report.scoreboard.write import write_scoreboard
from cmcs.report.tables.write import write_published_table, write_table
from cmcs.results.outputs import paper_table, scoreboard_tables
from cmcs.results.records import as_trained, read_results
from cmcs.results.runs_csv import write_runs_csv
from cmcs.schedule.needs import Needs
from cmcs.schedule.planning import plan_study

STUDIES = ["desktop", "layered"]
FOUR_SCORES = dict.fromkeys(["beta_vae_score", "fvm", "mig", "dci"], 1)


@pytest.mark.parametrize("study", STUDIES)
def test_the_tables_rebuild_from_the_scores_alone(tmp_path, monkeypatch, study):
    monkeypatch.chdir(tmp_path)
    published = ROOT / "results" / study
    for folder in ("runs", "blind"):
        ignored = shutil.ignore_patterns("*.npz")
        shutil.copytree(published / folder, Path("results", study, folder), ignore=ignored)
    plan = as_trained(plan_study([], {"extends": study}))
    results = read_results(plan)
    write_runs_csv(plan)
    write_claims(plan, results)
    if scoreboard_tables(plan):
        write_scoreboard(plan, results)
    for table in plan.tables:
        write_table(plan, results, table)
        if paper_table(table):
            write_published_table(plan, results, table)
    names = ["runs.csv", *(f"tables/{path.name}" for path in published.glob("tables/*"))]
    assert [
        n for n in names if (plan.folder / n).read_bytes() != (published / n).read_bytes()
    ] == []


@pytest.mark.parametrize("study", STUDIES)
def test_no_table_or_figure_needs_a_training(monkeypatch, study):
    monkeypatch.chdir(ROOT)
    plan = plan_study([], {"extends": study})
    assert plan.runs
    assert [run.name for run in Needs(plan).to_train()] == []


@pytest.mark.parametrize(
    ("number", "weights"),
    [(1, {"reconstruction": -1}), (2, FOUR_SCORES), (3, FOUR_SCORES), (6, FOUR_SCORES)],
)
def test_desktop_gives_its_further_seeds_to_the_winners_of_its_search(monkeypatch, number, weights):
    monkeypatch.chdir(ROOT)
    plan = plan_study([], {"extends": "desktop"})
    results = read_results(plan)

    def merit(run):
        values = results.of(f"search{number}")[run.name].values
        limit = results.blind[run.dataset][run.split].fitted_below
        may_win = number != 1 or values["reconstruction_train"] < limit
        return may_win, sum(weight * values[name] for name, weight in weights.items())

    rows = grouped(plan.runs_of(f"search{number}"), lambda run: (run.split, run.method))
    shown = set(plan.selected[f"table{number}"])
    assert rows
    for tried in rows.values():
        assert [run for run in tried if run.name in shown] == [max(tried, key=merit)]


def test_desktop_trains_each_baseline_with_the_optimiser_that_serves_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    plan = plan_study([], {"extends": "desktop"})
    results = read_results(plan)
    scores = results.of("baselines_soap") | results.of("baselines_paper")
    tried = plan.runs_of("baselines_soap", "baselines_paper")
    rows = grouped(tried, lambda run: (run.dataset, run.method))
    shown = grouped(plan.runs_of("table2"), lambda run: (run.dataset, run.method))
    assert len(rows) == 10
    for row, runs in rows.items():
        best = max(runs, key=lambda run: sum(scores[run.name].values[k] for k in FOUR_SCORES))
        assert {run.recipe.optimiser for run in shown[row]} == {best.recipe.optimiser}


def published_weights(method):
    (weights,) = ROOT.glob(f"results/desktop/runs/dsprites_grid-r2r-{method}-*-seed1-*/weights.npz")
    return weights


@pytest.mark.parametrize("method", ["beta_vae", "cmcs_gt"])
def test_the_published_weights_redraw_a_sprite(method):
    run = cmcs.load_run(published_weights(method).parent)
    ellipse = render(np.array([[1, 5, 8, 10, 20]]))
    drawn, lit = run.decode(run.encode(ellipse)) > 127, ellipse > 127
    assert (drawn & lit).sum() / (drawn | lit).sum() > 0.9


def test_cmcs_needs_its_spare_dimensions_as_the_findings_say(findings):
    run = cmcs.load_run(published_weights("cmcs_gt").parent)
    ranks = np.random.default_rng(0).integers([3, 6, 10, 8, 16], size=(300, 5))
    images = render(ranks * [1, 1, 4, 2, 2])  # on the sub-grid, in the left half
    codes, lit = run.encode(images), images > 127

    def overlap(swapped):
        drawn = run.decode(np.where(swapped, np.roll(codes, 1, axis=0), codes)) > 127
        return f"{100 * (drawn & lit).sum() / (drawn | lit).sum():.0f} %"

    owned = np.arange(10) < 5
    assert f"by {overlap(False)}" in findings
    assert f"is {overlap(owned)}; with another's spare dimensions, {overlap(~owned)}" in findings


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="only a clone tells what is published")
def test_the_published_files_stay_under_25_megabytes():
    listing = subprocess.check_output(["git", "ls-files", "results"], cwd=ROOT, text=True)
    assert 0 < sum((ROOT / name).stat().st_size for name in listing.splitlines()) < 25_000_000
