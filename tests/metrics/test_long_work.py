"""Threads and progress."""

import json
import threading

import numpy as np
import pytest
from typer.testing import CliRunner

from cmcs.cli import app
from cmcs.metrics import MetricSettings, mig, progress, score, threads


@pytest.mark.filterwarnings("error")
def test_scores_do_not_depend_on_the_number_of_threads(grid, monkeypatch):
    factors, rng = grid(2, 3, 10, 10), np.random.default_rng(0)
    codes = np.c_[factors, factors @ rng.normal(size=(4, 3))] + rng.normal(0, 0.2, (600, 7))
    settings = MetricSettings(train_draws=500, test_draws=200)
    found = []
    for count in (1, 5):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        found.append(score(codes, factors, settings=settings).to_dict())
    assert found[0] == found[1]
    assert not found[0]["undefined"]


@pytest.mark.parametrize(("allowance", "count"), [("", 8), ("1", 1), ("3", 3), ("64", 8)])
def test_all_cores_are_used_within_the_allowance(monkeypatch, allowance, count):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", allowance)
    together = threading.Barrier(count)

    def worker(_):
        together.wait(timeout=60)
        return threading.get_ident()

    assert len(set(threads.in_threads(worker, range(3 * count)))) == count


def test_only_long_work_shows_progress_and_json_stays_clean(grid, tmp_path, monkeypatch):
    table = tmp_path / "table.npz"
    np.savez(table, codes=grid(4, 5), factors=grid(4, 5))
    command = ["score", str(table), str(table), "--metrics", "mig,fvm", "--json"]
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 3600)
    quick = CliRunner().invoke(app, command)
    assert "Scoring" not in quick.stderr

    reported, real_mig = threading.Event(), mig.mig

    def watched_print(line, **options):
        print(line, **options)
        if "50%" in line:
            reported.set()

    def slow_mig(sample):
        for step in progress.counted(range(2), 2):
            assert step == 0 or reported.wait(timeout=60)
        return real_mig(sample)

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(progress, "print", watched_print, raising=False)
    monkeypatch.setattr(mig, "mig", slow_mig)
    slow = CliRunner().invoke(app, command)
    assert "s  Scoring mig (2 of 2), 50% done\n" in slow.stderr
    assert json.loads(slow.stdout) == json.loads(quick.stdout)
