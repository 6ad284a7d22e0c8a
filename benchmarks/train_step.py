"""Time the plain training loop and ours in turn, on the paper's network at batch 64.

Each side runs in a process of its own, as our loop tunes the allocator of the whole process.
"""

import argparse
import json
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import baseline
import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from cmcs.data.renderers import dsprites, shapes3d
from cmcs.data.samplers import Pool
from cmcs.methods import BUILT_IN, Task
from cmcs.networks import Architecture
from cmcs.training import devices
from cmcs.training.feed import Feed
from cmcs.training.loop import train
from cmcs.training.recipe import Recipe

DATA = {
    "grey": (dsprites.render, (3, 6, 40, 32, 32)),
    "colour": (shapes3d.render, (10, 10, 10, 2, 4, 3)),
}
WARM_UP_LAPS = 2


@dataclass(frozen=True)
class Case:
    method: str
    images: str
    device: Literal["cpu", "cuda"]
    threads: int
    laps: int
    precision: Literal["float32", "bf16"] = "float32"

    @property
    def steps_a_lap(self) -> int:
        """A GPU runs behind the host, so it is timed over many steps."""
        return 1 if self.device == "cpu" else 50

    @property
    def steps(self) -> int:
        return (WARM_UP_LAPS + self.laps) * self.steps_a_lap + 1

    def data(self) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
        render, sizes = DATA[self.images]
        labels = np.random.default_rng(0).integers(sizes, size=(1024, len(sizes)))
        return render(labels), labels, sizes


class Stopwatch:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.marks: dict[int, float] = {}

    def mark(self, step: int) -> None:
        if step % self.case.steps_a_lap == 0:
            if self.case.device == "cuda":
                torch.cuda.synchronize()
            self.marks[step] = time.perf_counter()

    def milliseconds(self) -> list[float]:
        laps = np.diff(list(self.marks.values()))[WARM_UP_LAPS:]
        return list(1000 * laps / self.case.steps_a_lap)


def time_baseline(case: Case) -> list[float]:
    torch.set_num_threads(case.threads)
    pixels, labels, sizes = case.data()
    model, watch = baseline.MODELS[case.method](pixels.shape[-1], sizes), Stopwatch(case)
    loop = baseline.steps(model, pixels, labels, torch.device(case.device))
    for step, _ in enumerate(islice(loop, case.steps)):
        watch.mark(step)
    return watch.milliseconds()


def time_ours(case: Case) -> list[float]:
    device, watch = devices.first(case.device, case.threads), Stopwatch(case)
    pixels, labels, sizes = case.data()

    class TimedFeed(Feed):
        def __getitem__(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
            watch.mark(step)
            return super().__getitem__(step)

    networks = Architecture("paper", pixels.shape[1:], bf16=case.precision == "bf16")
    loss: Literal["bce", "mse"] = "bce" if case.images == "grey" else "mse"
    method = BUILT_IN[case.method]
    model = method(method.Settings(), Task(networks, baseline.LATENT_DIM, sizes, len(pixels), loss))
    draw, rows = model.sampler().over(Pool(labels, sizes, seed=0)), np.arange(len(pixels))
    resident = case.device == "cuda"
    feed = TimedFeed(pixels, rows, draw, batch_size=64, seed=0, device=device, resident=resident)
    train(model, feed, Recipe(steps=case.steps), device)
    return watch.milliseconds()


def flops_and_peak(case: Case) -> tuple[float, float]:
    """The operations of one step, and those a second of a large matrix product."""
    torch.set_num_threads(case.threads)
    pixels, labels, sizes = case.data()
    model = baseline.MODELS[case.method](pixels.shape[-1], sizes)
    with FlopCounterMode(display=False) as counter:
        images = torch.from_numpy(pixels[:64]).permute(0, 3, 1, 2) / 255
        model(images, torch.from_numpy(labels[:64])).backward()
    side = 1536 if case.device == "cpu" else 8192
    matrix, seconds = torch.randn(side, side, device=case.device), []
    for _ in range(8):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return counter.get_total_flops(), 2 * side**3 / min(seconds)


def measure(case: Case, rounds: int) -> dict[str, Any]:
    """Short turns, so that a machine whose speed drifts treats both sides alike."""
    plain, ours, spawn = [], [], multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as theirs, ProcessPoolExecutor(1, spawn) as own:
        for _ in range(rounds):
            plain += theirs.submit(time_baseline, case).result()
            ours += own.submit(time_ours, case).result()
    flops, peak = flops_and_peak(case)
    baseline_ms, ours_ms = statistics.median(plain), statistics.median(ours)
    return {
        "method": case.method,
        "images": case.images,
        "precision": case.precision,
        "device": devices.describe(torch.device(case.device)),
        "baseline_ms": baseline_ms,
        "ours_ms": ours_ms,
        "speedup": baseline_ms / ours_ms,
        "matmul_gflops": peak / 1e9,
        "matmul_share": flops / (ours_ms / 1000) / peak,
    }


def print_profile(case: Case) -> None:
    with torch.profiler.profile() as profile:
        time_ours(case)
    print(profile.key_averages().table(sort_by="self_cpu_time_total", row_limit=10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="CMCS-GT and colour images too")
    parser.add_argument("--json", action="store_true", help="one JSON object a case")
    parser.add_argument("--profile", action="store_true", help="where our step's time goes")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["float32", "bf16"], default="float32")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--laps", type=int, default=8, help="timings a round")
    args = parser.parse_args()
    kinds = [(method, images) for images in DATA for method in baseline.MODELS]
    for method, images in kinds if args.all else kinds[:1]:
        case = Case(method, images, args.device, args.threads, args.laps, args.precision)
        if args.profile:
            print_profile(case)
            continue
        row = measure(case, args.rounds)
        text = (
            "{method:<9}{images:<7} plain {baseline_ms:6.2f} ms, ours {ours_ms:6.2f} ms: "
            "{speedup:.2f} times as fast, {matmul_share:.0%} of {matmul_gflops:.0f} GFLOP/s "
            "({device})"
        )
        print(json.dumps(row) if args.json else text.format(**row), flush=True)


if __name__ == "__main__":
    main()
