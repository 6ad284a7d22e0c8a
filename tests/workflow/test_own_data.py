"""A study of the user's own images and method, also away from its files."""

import shutil

import numpy as np

import cmcs

DIVERGING = """
from cmcs.methods import VAE

class Diverging(VAE):
    def loss(self, batch):
        error = self.reconstruction(self.encode(batch.images), batch.images)
        return {"reconstruction": error, "fragile": error / (3 - batch.step)}
"""


def test_own_data_runs_and_a_diverged_run_is_reported_beside_the_others(workspace):
    factors = np.indices((4, 4, 4)).reshape(3, -1).T
    images = np.zeros((64, 16, 16), np.uint8)
    for image, (x, y, size) in zip(images, factors, strict=True):
        image[2 * y : 2 * y + 3 + size, 2 * x : 2 * x + 3 + size] = 1
    path = workspace.folder / "mine" / "my squares.npz"
    path.parent.mkdir()
    np.savez(path, images=images, factors=factors, factor_names=["x", "y", "size"])
    (workspace.folder / "diverging.py").write_text(DIVERGING)
    squares = {"path": f"mine/{path.name}", "size": 16, "splits": {"corner": {"x": 3, "y": 3}}}
    overlay = {
        "extends": "smoke",
        "targets": ["table1"],
        "datasets": ["squares"],
        "data": {"squares": squares},
        "own_methods": {"diverging": "diverging.py:Diverging"},
        "methods": ["beta_vae", "diverging"],
        "tables": {"table1": {"splits": ["corner"]}},
    }
    workspace.configure(**overlay)
    assert "the loss term 'fragile' became inf at step 4" in workspace.snakemake("all")
    study = workspace.folder / "results" / "smoke"
    results = cmcs.load_results(study)
    assert list(results[results.method == "diverging"].metric) == ["diverged"]
    assert results.query("method == 'beta_vae' and metric == 'reconstruction'").value.item() > 0
    assert "diverged" in (study / "tables" / "table1.md").read_text()

    np.savez(path, images=images[::-1], factors=factors, factor_names=["x", "y", "size"])
    assert workspace.planned("table1")["train"] == 2
    path.unlink()
    away = workspace.snakemake("table1", "--dry-run")
    assert "train" not in workspace.jobs_in(away)
    assert "my squares.npz or its labels are not here" in away

    mistyped = f"new_verison/{path.name}"
    workspace.configure(**overlay | {"data": {"squares": squares | {"path": mistyped}}})
    assert mistyped in workspace.snakemake("table1", "--dry-run", fails=True)

    workspace.configure(**overlay).cmcs("export", "overlay.yaml")
    shutil.rmtree(workspace.folder / "results")
    shutil.unpack_archive(workspace.folder / "smoke.tar.gz", workspace.folder)
    assert "train" not in workspace.jobs_in(workspace.cmcs("run", "smoke.yaml", "table1", "-n"))
