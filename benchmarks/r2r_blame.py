"""On dSprites R2R, does a run's encoder fail, or its decoder?

    python benchmarks/r2r_blame.py DATA RUN [RUN ...]

DATA is the prepared folder, and each RUN the folder of a run that has a group action. Every figure
is a mean over the runs, on the right half of the image. Ellipses were trained there; squares not.
"""

import argparse

import numpy as np
import pandas as pd

import cmcs
from cmcs.data import Dataset
from cmcs.evaluation.passes import Reader
from cmcs.evaluation.trained import TrainedRun

ROWS = 500
SHAPES = {"square": 0, "ellipse": 1}


def blame(run: TrainedRun, data: Dataset, shape: int) -> dict[str, float]:
    ranks, rng = data.ranks, np.random.default_rng(0)
    x = data.factor_names.index("pos_x")
    half = data.factor_sizes[x] // 2
    on_left = np.flatnonzero(ranks[:, x] < half)
    known = rng.choice(on_left, ROWS)
    left = rng.choice(on_left[ranks[on_left, 0] == shape], ROWS)
    across = half * np.eye(ranks.shape[1], dtype=int)[x]
    right = np.ravel_multi_index((ranks[left] + across).T, data.factor_sizes)
    reader = Reader(run.model, data.pixels)
    codes = reader.codes(right)
    # The encoder's part: is the shape's dimension nearest to that shape's mean on the left?
    seen = reader.codes(known)[:, 0]
    means = np.array([seen[ranks[known, 0] == each].mean() for each in np.unique(ranks[:, 0])])
    # The decoder's part: the same object's code on the left, moved across by the action.
    moved = run.act(reader.codes(left), across)
    return {
        "shape read correctly": float((np.abs(codes[:, :1] - means).argmin(1) == shape).mean()),
        "error from the moved code": float(reader.errors(right, moved).loss.mean()),
        "error from its own code": float(reader.errors(right, codes).loss.mean()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("runs", nargs="+")
    arguments = parser.parse_args()
    dataset, runs = cmcs.open_dataset(arguments.data), list(map(cmcs.load_run, arguments.runs))
    table = {
        name: pd.DataFrame([blame(run, dataset, shape) for run in runs]).mean()
        for name, shape in SHAPES.items()
    }
    print(pd.DataFrame(table).round(2))
