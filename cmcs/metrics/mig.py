"""The mutual information gap (Chen et al. 2018), on equal-width bins."""

import numpy as np

from cmcs.metrics.information import binned_information, entropy
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured


def mig(sample: Sample) -> Measured:
    sample.require_two_dimensions()
    return Measured({"mig": information_gap(*sample.training_draws())})


def information_gap(codes: np.ndarray, factors: np.ndarray) -> float:
    return mean_gap(binned_information(codes, factors) / [entropy(y) for y in factors.T])


def mean_gap(matrix: np.ndarray) -> float:
    """How far each factor's best dimension leads its second. `matrix` is dimensions × factors."""
    second, best = np.sort(matrix, axis=0)[-2:]
    return float(np.mean(best - second))
