"""Watch the heap over a long training of CMCS-GT on the demo's network and images (Linux only)."""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
import torch

from cmcs.data.renderers import shapes3d
from cmcs.data.samplers import Pool
from cmcs.evaluation.passes import Reader
from cmcs.methods import BUILT_IN, Method, Task
from cmcs.networks import Architecture
from cmcs.training import devices
from cmcs.training.checkpoint import Checkpoint
from cmcs.training.feed import Feed
from cmcs.training.loop import train
from cmcs.training.recipe import Recipe

SIZES = (10, 10, 10, 2, 4, 3)


def heap_mb() -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"RssAnon:\s+(\d+)", status)[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=25_000)
    recipe = Recipe(network="small", steps=parser.parse_args().steps)
    device, method = devices.first("cpu", threads=1), BUILT_IN["cmcs_gt"]
    labels = np.random.default_rng(0).integers(SIZES, size=(2048, len(SIZES)))
    pixels, rows = shapes3d.render(labels), np.arange(len(labels))
    torch.manual_seed(0)
    task = Task(Architecture("small", (64, 64, 3)), 6, SIZES, len(rows), "mse")
    model = method(method.Settings(), task)
    draw = model.sampler().over(Pool(labels, SIZES, seed=0))

    def evaluate(model: Method) -> dict[str, float]:
        return {"train": Reader(model, pixels).errors(rows[:512]).loss.mean(), "heap_mb": heap_mb()}

    with tempfile.TemporaryDirectory() as folder:
        history = train(
            model,
            Feed(pixels, rows, draw, batch_size=64, seed=0, device=device),
            recipe,
            device,
            evaluate=evaluate,
            checkpoint=Checkpoint(Path(folder) / "checkpoint.npz", "", every_seconds=30),
        )
    for point in history.curve:
        print(f"step {point['step']:>7,}: {point['heap_mb']:.0f} MB")


if __name__ == "__main__":
    main()
