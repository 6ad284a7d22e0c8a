"""Test and time training on a GPU, and write what was found to one file. It needs no Snakemake."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from timing import DATA, Case, Team, our_loop, plain_loop

from cmcs import provenance
from cmcs.training import devices

FORMAT = 1
GPU_TESTS = Path(__file__).parent.parent / "tests" / "training" / "test_gpu.py"
LOOPS = {"plain": plain_loop, "ours": our_loop}
# No timing starts after the second limit, which keeps the whole under ten minutes.
TEST_SECONDS, ALL_SECONDS = 270, 540


def run_tests(tests: Path, seconds: float) -> dict[str, str]:
    """Each test's outcome: "passed", or else what happened."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [sys.executable, "-m", "pytest", "--quiet", f"--junitxml={report}", str(tests)]
        try:
            status = subprocess.run(command, timeout=seconds).returncode
        except subprocess.TimeoutExpired:
            return {"pytest": f"stopped after {seconds} s"}
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    outcomes = {
        case.attrib["name"]: "; ".join(f"{part.tag}: {part.get('message')}" for part in case)
        or "passed"
        for case in cases
    }
    return outcomes or {"pytest": f"ran no test, and ended with status {status}"}


def timings(cases: list[Case], runs: list[int], deadline: float) -> Iterator[dict[str, Any]]:
    """One loop's processes at a time, as each holds memory on the card."""
    for jobs, (name, loop) in product(runs, LOOPS.items()):
        with Team(jobs) as team:
            for case in cases:
                row = asdict(case) | {"runs_per_gpu": jobs, "loop": name}
                if time.monotonic() > deadline:
                    yield row | {"error": "no time was left"}
                    continue
                try:
                    yield row | team.time(loop, case)._asdict()
                except RuntimeError as error:
                    yield row | {"error": str(error)}


def speedups(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Our throughput over the plain loop's, both with as many runs and with its one in float32."""
    rates = {
        (row["loop"], row["images"], row["precision"], row["runs_per_gpu"]): row["steps_a_second"]
        for row in rows
        if "error" not in row
    }
    found = []
    for (loop, images, precision, runs), rate in rates.items():
        if loop == "ours":
            alike = rates.get(("plain", images, precision, runs))
            single = rates.get(("plain", images, "float32", 1))
            found.append(
                {
                    "images": images,
                    "precision": precision,
                    "runs_per_gpu": runs,
                    "over_plain_alike": alike and rate / alike,
                    "over_one_plain_float32_run": single and rate / single,
                }
            )
    return found


def faults(tests: dict[str, str], rows: list[dict[str, Any]]) -> list[str]:
    found = [f"{name}: {outcome}" for name, outcome in tests.items() if outcome != "passed"]
    for row in rows:
        name = "{loop}, {images}, {precision}, {runs_per_gpu} run(s)".format(**row)
        if "error" in row:
            found.append(f"{name}: {row['error']}")
        elif row["loop"] == "ours" and row["device"] == "cuda" and not row["cuda_graph"]:
            found.append(f"{name}: trained without the CUDA graph")
    return found


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu-results.json"))
    parser.add_argument("--runs", type=int, nargs="+", default=[1, 4, 8], help="at once on a card")
    parser.add_argument("--seconds", type=float, default=3, help="of each timing")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu: a trial")
    args = parser.parse_args(arguments)
    deadline = time.monotonic() + ALL_SECONDS
    device = devices.first(args.device, threads=1)
    if device.type != args.device:
        sys.exit("Error: torch finds no GPU that it can use. See docs/install.md.")
    results: dict[str, Any] = {
        "format": FORMAT,
        "device": devices.describe(device),
        "processor": provenance.processor(),
        "commit": provenance.commit(),
        "versions": provenance.versions(),
        "finished": False,
    }

    def record(**parts: Any) -> None:
        """As we go, so that a hang or a crash loses nothing."""
        results.update(parts)
        args.output.write_text(json.dumps(results, indent=1) + "\n")

    record()
    tests = run_tests(GPU_TESTS, TEST_SECONDS)
    record(tests=tests)
    cases = [
        Case("paper", "cmcs_gt", images, args.device, precision, seconds=args.seconds)
        for images, precision in product(DATA, ["float32", "bf16"])
    ]
    rows = []
    for row in timings(cases, args.runs, deadline):
        rows.append(row)
        record(timings=rows)
    record(speedups=speedups(rows), faults=faults(tests, rows), finished=True)
    print(*results["speedups"], *results["faults"], sep="\n")
    print(f"Wrote {args.output}, with {len(results['faults'])} fault(s).")
    if results["faults"]:
        sys.exit(1)


if __name__ == "__main__":
    main()
