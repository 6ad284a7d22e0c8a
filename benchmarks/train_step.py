"""Time a step of the plain loop and of ours, at batch 64, with one thread a job on every core."""

import argparse
import json
import statistics
from itertools import count, islice, product
from typing import Any

import baseline
import joblib
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from timing import DATA, WARM_UP_STEPS, Case, Team, Work, our_loop, plain_loop
from torch.utils.flop_counter import FlopCounterMode

from cmcs.training import devices

MATRIX_SIDE = {"cpu": 1024, "cuda": 4096}
ROW = (
    "{network:<6}{method:<9}{images:<7} plain {baseline_ms:6.1f} ms, ours {ours_ms:5.1f} ms: "
    "{speedup:.2f} times as fast, {matmul_share:.0%} of {matmul_gflops:.0f} GFLOP/s a job "
    "({jobs} at once on {device})"
)


def torch_products(case: Case) -> Work:
    torch.set_num_threads(case.threads)
    matrix = torch.randn((MATRIX_SIDE[case.device],) * 2, device=case.device)
    return Work(matrix @ matrix for _ in count())


def numpy_products(case: Case) -> Work:
    """On AMD's processors, NumPy's library is faster than torch's."""
    threadpool_limits(case.threads)
    matrix = np.random.default_rng(0).random((MATRIX_SIDE["cpu"],) * 2, np.float32)
    return Work(matrix @ matrix for _ in count())


def operations_of_plain_step(case: Case) -> int:
    pixels, labels, sizes = case.data()
    model = baseline.MODELS[case.method](case.network, pixels.shape[1:], sizes)
    with FlopCounterMode(display=False) as counter:
        images = torch.from_numpy(pixels[:64]).permute(0, 3, 1, 2) / 255
        model(images, torch.from_numpy(labels[:64])).backward()
    return counter.get_total_flops()


def measure(case: Case, rounds: int, theirs: Team, ours: Team) -> dict[str, Any]:
    """Short turns, so that a machine whose speed drifts treats both sides alike."""
    turns = [(theirs.time(plain_loop, case), ours.time(our_loop, case)) for _ in range(rounds)]
    baseline_ms, ours_ms = (
        statistics.median(1000 * ours.jobs / pace.steps_a_second for pace in side)
        for side in zip(*turns, strict=True)
    )
    libraries = [torch_products, numpy_products] if case.device == "cpu" else [torch_products]
    products = max(ours.time(library, case).steps_a_second for library in libraries) / ours.jobs
    matmul_rate = products * 2 * MATRIX_SIDE[case.device] ** 3
    return {
        "network": case.network,
        "method": case.method,
        "images": case.images,
        "precision": case.precision,
        "device": devices.describe(torch.device(case.device)),
        "jobs": ours.jobs,
        "baseline_ms": baseline_ms,
        "ours_ms": ours_ms,
        "speedup": baseline_ms / ours_ms,
        "matmul_gflops": matmul_rate / 1e9,
        "matmul_share": operations_of_plain_step(case) / (ours_ms / 1000) / matmul_rate,
    }


def print_profile(case: Case) -> None:
    steps = our_loop(case).steps
    list(islice(steps, WARM_UP_STEPS))
    with torch.profiler.profile() as profile:
        list(islice(steps, 10))
    print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="the small network and colour too")
    parser.add_argument("--json", action="store_true", help="one JSON object a case")
    parser.add_argument("--profile", action="store_true", help="where our step's time goes")
    parser.add_argument("--method", choices=baseline.MODELS, default="beta_vae")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["float32", "bf16"], default="float32")
    parser.add_argument("--threads", type=int, default=1, help="of each job")
    parser.add_argument("--jobs", type=int, help="at once; by default they fill the cores")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--laps", type=int, default=8, help="tenths of a second a turn")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    filling = max(1, joblib.cpu_count() // args.threads) if args.device == "cpu" else 1
    shared = (args.device, args.precision, args.threads, args.laps / 10, args.cpu_time)
    kinds = list(product(baseline.NETWORKS, [args.method], DATA))
    with Team(args.jobs or filling) as theirs, Team(args.jobs or filling) as ours:
        for kind in kinds if args.all else kinds[:1]:
            case = Case(*kind, *shared)
            if args.profile:
                print_profile(case)
                continue
            row = measure(case, args.rounds, theirs, ours)
            print(json.dumps(row) if args.json else ROW.format(**row), flush=True)


if __name__ == "__main__":
    main()
