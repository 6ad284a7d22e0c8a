"""What `make gpu` does, as far as a CPU can show it."""

import importlib
import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
import torch

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("gpu")


def test_it_loads_no_snakemake():
    check = "import gpu, sys; sys.exit('snakemake' in sys.modules)"
    paths = f"import sys; sys.path[:0] = {[str(BENCHMARKS), str(BENCHMARKS.parent)]}"
    subprocess.run([sys.executable, "-c", f"{paths}; {check}"], check=True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch finds a GPU")
def test_it_refuses_to_time_the_cpu_for_a_gpu(gpu, tmp_path):
    with pytest.raises(SystemExit, match="no GPU"):
        gpu.main(["--output", str(tmp_path / "results.json")])
    assert not list(tmp_path.iterdir())


def test_a_failed_job_is_recorded_and_the_next_case_is_timed(gpu, monkeypatch):
    monkeypatch.delitem(gpu.LOOPS, "plain")
    failing = gpu.Case("small", "cmcs_gt", "grey", threads=0)
    cases = [failing, gpu.Case("small", "cmcs_gt", "grey", seconds=0)]
    failed, timed = gpu.timings(cases, [2], deadline=math.inf)
    assert "positive" in failed["error"]
    assert (timed["runs_per_gpu"], timed["cuda_graph"]) == (2, False)
    assert timed["steps_a_second"] > 0


def test_no_timing_starts_after_the_deadline(gpu):
    rows = gpu.timings([gpu.Case("small", "cmcs_gt", "grey")], [1], deadline=-math.inf)
    assert [row["error"] for row in rows] == ["no time was left"] * 2


def test_an_eager_run_on_a_gpu_is_a_fault(gpu):
    row = {"loop": "ours", "images": "grey", "precision": "bf16", "runs_per_gpu": 4}
    rows = [row | {"device": "cuda", "cuda_graph": replayed} for replayed in (True, False)]
    assert gpu.faults({}, rows) == ["ours, grey, bf16, 4 run(s): trained without the CUDA graph"]


def test_one_file_holds_every_outcome_and_ratio(gpu, monkeypatch, tmp_path):
    def known_pace(team, loop, case):
        rate = 300 * team.jobs if loop is gpu.our_loop else 100 + 25 * (team.jobs - 1)
        return sys.modules["timing"].Pace(rate * (2 if case.precision == "bf16" else 1), False)

    tests, output = tmp_path / "test_three.py", tmp_path / "results.json"
    tests.write_text(
        "import pytest\n"
        "def test_good(): print('talk')\n"
        "def test_bad(): raise ValueError('wrong')\n"
        "def test_absent(): pytest.skip('no card')\n"
    )
    monkeypatch.setattr(gpu, "GPU_TESTS", tests)
    monkeypatch.setattr(gpu.Team, "time", known_pace)
    with pytest.raises(SystemExit, match="1"):
        gpu.main(["--device", "cpu", "--output", str(output)])

    results = json.loads(output.read_text())
    assert results["finished"]
    assert results["tests"]["test_good"] == "passed"
    assert results["faults"] == [
        "test_bad: failure: ValueError: wrong",
        "test_absent: skipped: no card",
    ]
    assert len(results["timings"]) == 2 * len(results["speedups"]) == 24
    assert results["speedups"][-1] == {
        "images": "colour",
        "precision": "bf16",
        "runs_per_gpu": 8,
        "over_plain_alike": 4800 / 550,
        "over_one_plain_float32_run": 48,
    }
