"""The mutual information gap (Chen et al. 2018), on equal-width bins."""

import numpy as np

from cmcs.metrics.information import entropy, plug_in_information
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured

_BINS = 20


def mig(sample: Sample) -> Measured:
    sample.require_two_dimensions()
    return Measured({"mig": information_gap(*sample.training_draws())})


def information_gap(codes: np.ndarray, factors: np.ndarray) -> float:
    binned = [np.digitize(z, np.linspace(z.min(), z.max(), _BINS + 1)[:-1]) for z in codes.T]
    information = np.array([[plug_in_information(z, y) for y in factors.T] for z in binned])
    return mean_gap(information / [entropy(y) for y in factors.T])


def mean_gap(matrix: np.ndarray) -> float:
    """How far each factor's best dimension leads its second. `matrix` is dimensions × factors."""
    second, best = np.sort(matrix, axis=0)[-2:]
    return float(np.mean(best - second))
