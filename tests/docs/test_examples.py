"""The manual's code runs: each page's blocks in order, in a folder with the files that they name.

Python runs with a few steps. A study is planned, and a request is checked as a dry run checks it,
but in this process, as Snakemake takes seconds to start. tests/workflow runs such requests.
"""

import re
import shlex
import shutil
import subprocess
import sys
import types
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from cmcs.cli import app
from cmcs.cli.overrides import as_overlay
from cmcs.cli.run import snakemake_arguments
from cmcs.config.shipped import ROOT, study_file
from cmcs.schedule import planning
from cmcs.schedule.needs import Needs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK_OR_COMMAND = re.compile(
    r"^```(\w*)\n(.*?)^```|`((?:cmcs|snakemake|make|python) [^`]+)`", re.M | re.S
)
# These install, or are other people's programs. tests/workflow has pdflatex and sbatch.
NOT_RUN = ("pip", "python3", "source", "conda", "pdflatex", "sbatch", "jupyter")


def snippets(page):
    """A command in the text counts too, unless it is only a name or has a placeholder."""
    for language, block, command in BLOCK_OR_COMMAND.findall(page.read_text(encoding="utf-8")):
        if language:
            yield language, block
        elif command and not re.search(r"\b[A-Z]{4,}\b(?!=)|^cmcs \w+$", command):
            yield "bash", command.replace("\n", " ")


def once_each(plan_study):
    """A page asks for one study several times."""
    plans = {}

    def plan(files, changes):
        key = repr([{path.read_text(encoding="utf-8") for path in files}, changes])
        if key not in plans:
            plans[key] = plan_study(files, changes)
        return plans[key]

    return plan


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Like a clone, with the files that the pages suppose their reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CMCS_DATA_DIR", raising=False)
    monkeypatch.setattr("cmcs.training.devices.tune_cpu", lambda: None)  # it affects the process
    monkeypatch.setattr("cmcs.study.estimate.time_steps", lambda *_: 0.01)
    # The sizes of the paper's many models take seconds to find.
    monkeypatch.setattr("cmcs.study.estimate.result_bytes", lambda *_: {})
    monkeypatch.setattr(planning, "plan_study", once_each(planning.plan_study))
    shutil.copytree(ROOT / "docs/examples", "docs/examples")
    Path("results").mkdir()
    for study in ("desktop", "layered"):
        Path("results", study).symlink_to(ROOT / "results" / study)

    rng = np.random.default_rng(0)
    factors = pd.DataFrame(product(range(3), range(6), range(10)), columns=["shape", "scale", "x"])
    factors.to_csv("factors.csv", index=False)
    for name in ("codes", "seed1", "seed2", "seed3"):
        np.save(name, codes := factors.to_numpy() + rng.normal(0, 0.2, factors.shape))
    factors.join(pd.DataFrame(codes).add_prefix("z")).to_csv("all.csv", index=False)

    Path("photos").mkdir()
    colours, sides = ["red", "green", "blue"], {"small": 8, "medium": 16, "large": 24}
    labels = pd.DataFrame([*product(colours, sides)] * 3, columns=["colour", "size"])
    labels["file"] = [f"{row:04}.png" for row in labels.index]
    for row, (colour, size, file) in labels.iterrows():
        picture = Image.new("RGB", (64, 64))
        picture.paste(colour, (row, row, row + sides[size], row + sides[size]))
        picture.save(Path("photos", file))
    labels.to_csv("photos/labels.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(snippets(page))], ids=lambda page: page.stem
)
def test_the_pages_code_runs(page, folder, monkeypatch):
    notebook = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", notebook)
    for language, text in snippets(page):
        print(text)  # pytest then shows which one failed
        if language == "python":
            exec(re.sub(r"steps=[\d_]+", "steps=3", text), vars(notebook))
        elif language == "yaml":
            check_study(text)
        elif language == "snakemake":
            check_snakefile(text)
        else:
            assert language == "bash"
            for line in text.splitlines():
                for command in line.split(" && "):
                    check_command(shlex.split(command, comments=True), monkeypatch)


def check_study(text):
    """A block that starts with a file's name is saved under it."""
    named = re.match(r"# (\w+\.yaml)\n", text)
    path = Path(named[1] if named else "block.yaml")
    path.write_text(text, encoding="utf-8")
    if text != (ROOT / "docs/examples/tutorial.yaml").read_text():  # its guide plans a copy
        assert planning.plan_study([path], {}).runs


def check_snakefile(text):
    Path("Snakefile").write_text(text.replace("path/to/cmcs", str(ROOT)))
    command = [sys.executable, "-m", "snakemake", "mine", "--dry-run"]
    output = subprocess.run(command, capture_output=True, text=True, check=False)
    assert re.search(r"^cmcs_train +\d+$", output.stdout, re.M), output.stderr


def check_command(words, monkeypatch):
    match words:
        case ["cmcs", "run", *arguments]:
            check_request(snakemake_arguments(arguments))
        case ["snakemake", *arguments]:
            check_request(snakemake_arguments(["paper", *arguments]))
        case ["cmcs", "export", *arguments]:  # which needs finished runs
            command = typer.main.get_command(app).commands["export"]
            assert study_file(command.make_context("export", arguments).params["study"]).exists()
        case ["cmcs", *arguments]:
            assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
        case ["make", *arguments]:
            subprocess.run(["make", "-n", *arguments], cwd=ROOT, check=True, capture_output=True)
        case ["python", script, *arguments]:  # a benchmark, which takes minutes
            source = (ROOT / script).read_text(encoding="utf-8")
            assert all(f'"{word}"' in source for word in arguments if word.startswith("--"))
        case ["cp", *_]:
            subprocess.run(words, check=True)
        case ["cd", path]:
            monkeypatch.chdir(path)
        case [program, *_]:
            assert program in NOT_RUN


@cache
def snakemake_parser():
    return pytest.importorskip("snakemake.cli").get_argument_parser()


def check_request(words):
    request = snakemake_parser().parse_args(words)
    assert all((Path(profile) / "config.yaml").exists() for profile in np.ravel(request.profile))
    plan = planning.plan_study(
        list(map(Path, request.configfile)), as_overlay(request.config or [])
    )
    needs = Needs(plan)
    outputs = needs.targets | {"all": ["report"], "report": ["report"], "data": [], "check": []}
    for target in request.targets or ["all"]:
        needs.require_target(target)
        assert target in outputs
        if plan.folder.exists():
            needs.inputs(*outputs[target])  # which refuses a request that would retrain
