"""The interventional robustness score (Suter et al. 2019)."""

import numpy as np

from cmcs.metrics.sample import Fibres, Sample
from cmcs.metrics.scores import Measured

_QUANTILE = 0.99


def irs(sample: Sample) -> Measured:
    return Measured({"irs": robustness(*sample.subset())}, notes=sample.subset_notes())


def robustness(codes: np.ndarray, factors: np.ndarray) -> float:
    """How little each dimension moves while its best factor is held, as a share of its reach."""
    codes = codes[:, np.ptp(codes, axis=0) > 0]
    if not codes.size:
        return 0.0
    reach = _distances(codes).max(axis=0)
    movement = np.min([_movement(codes, levels) for levels in factors.T], axis=0)
    # The mean of 1 − movement / reach, with the reach as its weight.
    return max(0.0, float(1 - movement.sum() / reach.sum()))


def _movement(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each dimension, nearly its largest distance within a level, averaged over levels."""
    within = (_distances(codes[rows]) for rows in Fibres(levels).members())
    return np.mean([np.quantile(distances, _QUANTILE, axis=0) for distances in within], axis=0)


def _distances(codes: np.ndarray) -> np.ndarray:
    return np.abs(codes - codes.mean(axis=0))
