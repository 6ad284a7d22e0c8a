"""The tutorial's own files, at a few steps."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest

import cmcs

DOCS = Path(__file__).parents[2] / "docs"


def test_the_guide_shows_the_study_as_it_is():
    page = (DOCS / "guides" / "try-a-method.md").read_text(encoding="utf-8")
    assert (DOCS / "examples" / "tutorial.yaml").read_text(encoding="utf-8") in page


def test_the_tutorial_ends_in_a_paper_of_one_page(workspace):
    folder = workspace.folder
    shutil.copytree(DOCS / "examples", folder, dirs_exist_ok=True)
    workspace.configure(
        extends="tutorial.yaml", study="tutorial", data_dir="data", recipes={"short": {"steps": 5}}
    )
    workspace.finish_runs(but="run.name == list(plan.runs)[-1]")
    assert workspace.jobs_in(workspace.cmcs("run", "overlay.yaml", "--full-output"))["train"] == 1

    study = folder / "results" / "tutorial"
    scores = cmcs.load_results(study).groupby(["metric", "method", "variant"]).value.mean()
    with (study / "tables" / "scores.csv").open(encoding="utf-8") as file:
        cells = [row for row in csv.DictReader(file) if row["metric"] == "linearity"]
    for cell in cells:
        assert cell["variant"] == scores["reconstruction_validation", cell["method"]].idxmin()
    baseline, own = (scores["linearity", cell["method"], cell["variant"]] for cell in cells)
    assert float(cells[1]["difference"]) == pytest.approx(own - baseline)
    assert float(cells[1]["difference_low"]) < own - baseline < float(cells[1]["difference_high"])
    for caption in ("tables/scores-caption.tex", "figures/curves-caption.tex"):
        text = (study / caption).read_text(encoding="utf-8")
        assert "rendered" in text
        assert "5 steps" in text

    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout
    assert "Output written on paper.pdf (1 page," in log, log
    assert "Overfull" not in log
