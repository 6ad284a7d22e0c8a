"""The published studies: what is committed must follow from the committed scores."""

import shutil

import pytest

from cmcs.report.claims.verdicts import write_claims
from cmcs.report.outputs import paper_table
from cmcs.report.tables.write import write_published_table, write_table
from cmcs.study.config import load_config
from cmcs.study.resolve import resolve
from cmcs.study.results import write_runs_csv
from cmcs.study.shipped import ROOT

PUBLISHED = ROOT / "results" / "cpu"


@pytest.mark.parametrize("study", ["cpu", "search"])
def test_the_tables_rebuild_from_the_scores_alone(tmp_path, monkeypatch, study):
    monkeypatch.chdir(tmp_path)
    plan, published = resolve(load_config({"extends": study})), ROOT / "results" / study
    for folder in ("runs", "blind"):
        ignored = shutil.ignore_patterns("*.npz")
        shutil.copytree(published / folder, plan.folder / folder, ignore=ignored)
    write_runs_csv(plan)
    write_claims(plan)
    for table in plan.tables:
        write_table(plan, table)
        if paper_table(table):
            write_published_table(plan, table)
    names = ["runs.csv", *(f"tables/{path.name}" for path in published.glob("tables/*"))]
    assert [
        n for n in names if (plan.folder / n).read_bytes() != (published / n).read_bytes()
    ] == []


def test_the_published_files_stay_under_25_megabytes():
    ignored = {".npz", ".log", ".pdf", ".gif"}
    published = [*PUBLISHED.rglob("*.*"), *PUBLISHED.with_name("search").rglob("*.*")]
    files = [path for path in published if path.suffix not in ignored]
    files = [path for path in files if "aggregated" not in path.parts]
    assert sum(path.stat().st_size for path in files) < 25_000_000
