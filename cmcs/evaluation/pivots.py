"""The pivot protocol: a training image's code is moved by the labels to a held-out combination."""

import math

import numpy as np
import torch

from cmcs.evaluation.passes import device_of
from cmcs.methods.base import Method

PIVOTS = 32
LEAST_PAIRS = 1024


def pairs(train_rows: int, held_out_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions of pivots, and of the held-out rows that they are moved to.

    The pivots take the held-out rows in turn, so that 32 of them cost no more than one.
    """
    rng = np.random.default_rng([seed, 2])
    pivots = rng.choice(train_rows, min(PIVOTS, train_rows), replace=False)
    rounds = math.ceil(LEAST_PAIRS / held_out_rows)
    targets = rng.permutation(np.tile(np.arange(held_out_rows), rounds))
    return np.resize(pivots, len(targets)), targets


@torch.no_grad()
def moved(model: Method, codes: np.ndarray, label_steps: np.ndarray) -> np.ndarray:
    device = device_of(model)
    steps = torch.tensor(label_steps, dtype=torch.int64, device=device)
    return model.act(torch.tensor(codes, device=device), steps).cpu().numpy()
