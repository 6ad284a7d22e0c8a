"""workflow/publish.py, and what a clone can draw from the little that it copies."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from cmcs.config.shipped import ROOT
from cmcs.errors import CmcsError
from cmcs.files import read_arrays, read_json, write_json
from cmcs.report.figures.write import write_figure
from cmcs.results.paths import SCORES_FORMAT, RunFolder
from cmcs.results.records import PICTURES_FORMAT, read_results
from cmcs.schedule.needs import Needs
from cmcs.schedule.stored import with_stored_results

publishing = runpy.run_path(str(ROOT / "workflow/publish.py"))
FIGURES = ["figure8", "circles"]


def outcome(run):
    return {"reconstruction": 1 / 3, "mig": run.settings["alpha"] / 2000, "dci": 0.5}


def changed(plan, **keys):
    return plan.model_copy(update={"config": plan.config.model_copy(update=keys)})


@pytest.fixture
def trained(study, add_pictures):
    def train(dataset="dsprites_replica"):
        keys = {"datasets": [dataset], "seeds": [1, 2], "methods": ["cmcs_gt"], "targets": FIGURES}
        plan = study(outcome, **keys, figures={"figure8": {"datasets": None}})
        add_pictures(plan)
        return plan

    return train


def publish(plan):
    if not Path("training").exists():
        shutil.move(plan.folder, "training")
    reusing = changed(plan, reuse=["./training"], partial=True)
    publishing["copy_records"](reusing)
    publishing["copy_pictures"](reusing)
    return [run for run in plan.runs.values() if RunFolder(plan, run).pictures().exists()]


def test_a_figure_is_the_same_from_the_published_arrays(trained):
    plan = trained()

    def drawn():
        write_figure(plan, read_results(plan), "circles")
        return (plan.folder / "figures/circles.png").read_bytes()

    before = drawn()
    (run,) = publish(plan)
    assert (run.settings["alpha"], run.seed) == (1000, 1)
    arrays = read_arrays(RunFolder(plan, run).pictures(), version=PICTURES_FORMAT)[0]
    assert arrays.keys() == {"traversal", "traversal_image", "sample_codes", "sample_factors"}
    assert drawn() == before
    assert len(list(Path("training").glob("runs/*/pictures-*"))) == 4


def test_only_the_training_log_is_rounded(trained):
    plan = trained()
    folder = RunFolder(plan, plan.runs_of("circles")[0])
    path = folder.scores(plan.main_scoring("circles"))
    record = read_json(path, version=SCORES_FORMAT)
    record["history"]["terms"] = [{"step": 123456, "kl": np.pi}]
    write_json(path, record, version=SCORES_FORMAT)
    publish(plan)
    record["history"]["terms"] = [{"step": 123456, "kl": 3.142}]
    assert read_json(path, version=SCORES_FORMAT) == record


def test_publishing_again_takes_new_scores_and_the_arrays_of_a_new_figure(trained):
    plan = trained()
    (run,) = publish(plan.narrowed("circles"))
    folder = RunFolder(plan, run)
    scores = folder.scores(plan.main_scoring("circles"))
    record = read_json(scores, version=SCORES_FORMAT) | {"values": {"mig": 0.9}}
    write_json(Path("training/runs", run.name, scores.name), record, version=SCORES_FORMAT)
    publish(plan)
    assert read_json(scores, version=SCORES_FORMAT) == record
    assert "traversal" in read_arrays(folder.pictures(), version=PICTURES_FORMAT)[0]


def test_a_figure_that_needs_arrays_which_were_not_published_says_so(trained):
    plan = trained()
    publish(plan.narrowed("circles"))
    with pytest.raises(CmcsError, match=r"'traversal'.*afresh"):
        write_figure(plan, read_results(plan), "figure8")


def test_pictures_of_real_data_are_never_published(trained):
    assert publish(trained("dsprites")) == []


def test_a_figure_needs_the_pictures_of_the_run_that_it_shows_and_no_others(trained):
    plan = trained()
    (shown,) = publish(plan)
    pictures = RunFolder(plan, shown).pictures()
    assert Needs(plan).to_train() == []
    assert Needs(plan).pictures("figure8") == [pictures]
    assert len(Needs(changed(plan, retrain=True)).to_train()) == 3

    write_figure(plan, read_results(plan), "circles")
    assert with_stored_results(changed(plan, partial=True)).kept_figures == []

    loser = next(run for run in plan.runs.values() if run.settings["alpha"] == 100)
    pictures.rename(RunFolder(plan, loser).pictures())
    assert Needs(plan).to_train() == [shown]
    assert with_stored_results(changed(plan, partial=True)).kept_figures == ["circles"]
    with pytest.raises(CmcsError, match="retrain=true"):
        Needs(plan).inputs("figure8")
