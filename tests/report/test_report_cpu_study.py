"""The published cpu study: what is committed must follow from the committed scores."""

import re
import shutil

import pytest

from cmcs import load_results
from cmcs.report.tables.write import write_table
from cmcs.study.config import load_config
from cmcs.study.resolve import resolve
from cmcs.study.results import write_runs_csv
from cmcs.study.shipped import ROOT

PUBLISHED = ROOT / "results" / "cpu"


def test_the_tables_rebuild_from_the_scores_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = resolve(load_config({"extends": "cpu", "study": "cpu"}))
    shutil.copytree(
        PUBLISHED / "runs", plan.folder / "runs", ignore=shutil.ignore_patterns("*.npz")
    )
    write_runs_csv(plan)
    names = ["runs.csv"]
    for table in plan.tables:
        write_table(plan, table)
        names += [f"tables/{table}.{suffix}" for suffix in ("csv", "md", "tex")]
    assert [
        n for n in names if (plan.folder / n).read_bytes() != (PUBLISHED / n).read_bytes()
    ] == []


@pytest.mark.parametrize("page", ["README.md", "docs/findings.md"])
def test_each_quoted_mean_and_spread_is_one_of_the_studys(page):
    runs = load_results(PUBLISHED).dropna(subset="value")
    cells = runs.groupby(["dataset", "split", "method", "variant", "metric"]).value
    known = {
        f"{scale * mean:.1f} ± {scale * sd:.1f}"
        for mean, sd in zip(cells.mean(), cells.std(), strict=True)
        for scale in (1, 100)
    }
    quoted = set(re.findall(r"\d+\.\d ± \d+\.\d", (ROOT / page).read_text(encoding="utf-8")))
    assert quoted
    assert quoted <= known


def test_the_published_files_stay_under_ten_megabytes():
    ignored = {".npz", ".log", ".pdf", ".gif"}
    files = [path for path in PUBLISHED.rglob("*.*") if path.suffix not in ignored]
    assert sum(path.stat().st_size for path in files) < 10_000_000
