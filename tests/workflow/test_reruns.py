"""What runs again after a change. tests/study/test_identity.py has the finer cases."""

import os
import re

import numpy as np
import pytest

import cmcs

pytestmark = pytest.mark.xdist_group("smoke")

DIVERGING = """
from cmcs.methods import VAE

class Diverging(VAE):
    def loss(self, batch):
        error = self.reconstruction(self.encode(batch.images), batch.images)
        return {"reconstruction": error, "fragile": error / (3 - batch.step)}
"""


def fingerprint(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def test_neither_file_times_nor_snakemakes_records_decide(smoke, smoke_overlay, tmp_path):
    clone = smoke.copy(tmp_path / "clone", without=[".snakemake", ".state"])
    for path in clone.folder.glob("data/**/*"):
        os.utime(path)
    assert clone.planned("all").keys() == {"aggregate", "table", "figure", "page", "all", "total"}
    clone.configure(**smoke_overlay, hyperparameters={"factor_vae": {"gamma": 20}})
    assert clone.planned("all")["train"] == 1


def test_a_changed_metric_setting_only_rescores(smoke, smoke_overlay, tmp_path):
    clone = smoke.copy(tmp_path / "clone", without=["data", "weights.npz"])
    jobs = clone.configure(**smoke_overlay, metrics={"seed": 1}).planned("table6")
    assert jobs == {"metrics": 3, "aggregate": 1, "table": 1, "table6": 1, "total": 6}


def test_purged_runs_are_retrained_only_on_request(smoke, tmp_path):
    clone = smoke.copy(tmp_path / "clone", without=["*.npz"])
    refusal = clone.snakemake("figure15", fails=True)
    assert re.search(r"train 5 finished run\(s\) again.*retrain=true", refusal)
    assert "Traceback" not in refusal
    jobs = clone.planned("figure15", "--config", "retrain=true")
    assert jobs["train"] == jobs["encode"] == jobs["metrics"] == 5


def test_a_second_target_trains_the_runs_that_the_first_did_not_need(smoke, tmp_path):
    clone = smoke.copy(tmp_path / "clone", without=["*ablation_add*"])
    assert "train" not in clone.jobs_in(clone.snakemake("table6"))
    assert clone.planned("table3")["train"] == 1


def test_a_study_that_reuses_another_trains_only_its_new_runs(smoke, tmp_path):
    clone = smoke.copy(tmp_path / "clone")
    before = fingerprint(clone.folder / "results" / "smoke")
    table = {"like": "table2", "methods": ["cmcs_gt", "vae_maga"], "seeds": [1, 2]}
    clone.configure(extends="smoke", study="mine", reuse=["smoke"], tables={"extended": table})
    assert clone.jobs_in(clone.snakemake("extended"))["train"] == 2
    assert fingerprint(clone.folder / "results" / "smoke") == before
    assert [path.name.split("-")[2] for path in clone.folder.glob("results/mine/runs/*")] == [
        "vae_maga"
    ] * 2
    results = cmcs.load_results(clone.folder / "results" / "mine")
    assert (results.query("method == 'cmcs_gt' and metric == 'mig'").seed == 2).any()


def test_a_partial_table_is_marked_and_is_not_taken_for_the_whole(smoke, tmp_path):
    clone = smoke.copy(tmp_path / "clone", without=["*groupified_vae*"])
    assert "train" not in clone.jobs_in(clone.snakemake("table6", "--config", "partial=true"))
    assert "incomplete" in (clone.folder / "results/smoke/tables/table6.md").read_text().lower()
    jobs = clone.planned("table6")
    assert (jobs["train"], jobs["table"]) == (1, 1)


def test_own_data_runs_and_a_diverged_run_is_reported_beside_the_others(workspace):
    factors = np.indices((4, 4, 4)).reshape(3, -1).T
    images = np.zeros((64, 16, 16), np.uint8)
    for image, (x, y, size) in zip(images, factors, strict=True):
        image[2 * y : 2 * y + 3 + size, 2 * x : 2 * x + 3 + size] = 1
    path = workspace.folder / "my squares.npz"
    np.savez(path, images=images, factors=factors, factor_names=["x", "y", "size"])
    (workspace.folder / "diverging.py").write_text(DIVERGING)
    workspace.configure(
        extends="smoke",
        targets=["table1"],
        datasets=["squares"],
        data={"squares": {"path": path.name, "size": 16, "splits": {"corner": {"x": 3, "y": 3}}}},
        own_methods={"diverging": "diverging.py:Diverging"},
        methods=["beta_vae", "diverging"],
        tables={"table1": {"splits": ["corner"]}},
    )
    assert "the loss term 'fragile' became inf at step 4" in workspace.snakemake("all")
    study = workspace.folder / "results" / "smoke"
    results = cmcs.load_results(study)
    assert list(results[results.method == "diverging"].metric) == ["diverged"]
    assert results.query("method == 'beta_vae' and metric == 'reconstruction'").value.item() > 0
    assert "diverged" in (study / "tables" / "table1.md").read_text()

    np.savez(path, images=images[::-1], factors=factors, factor_names=["x", "y", "size"])
    assert workspace.planned("table1")["train"] == 2
    path.unlink()
    assert "train" not in workspace.planned("table1")
