"""MIG and SAP: how far each factor's best dimension is ahead of its second best."""

import numpy as np

from cmcs.metrics.classifiers import svm_predictions
from cmcs.metrics.information import entropy, plug_in_information
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured

_BINS = 20


def mig(sample: Sample) -> Measured:
    """Chen et al. 2018, on equal-width bins."""
    sample.require_two_dimensions()
    return Measured({"mig": information_gap(*sample.training_draws())})


def information_gap(codes: np.ndarray, factors: np.ndarray) -> float:
    binned = [np.digitize(z, np.linspace(z.min(), z.max(), _BINS + 1)[:-1]) for z in codes.T]
    information = np.array([[plug_in_information(z, y) for y in factors.T] for z in binned])
    return _mean_gap(information / [entropy(y) for y in factors.T])


def sap(sample: Sample) -> Measured:
    """Kumar et al. 2018, on the accuracy of a linear SVM that sees one dimension."""
    sample.require_two_dimensions()
    codes, factors = sample.training_draws()
    test_codes, test_factors = sample.test_draws()
    accuracy = np.empty((codes.shape[1], factors.shape[1]))
    for k, levels in enumerate(factors.T):
        classes, labels = np.unique(levels, return_inverse=True)
        for j, (values, unseen) in enumerate(zip(codes.T, test_codes.T, strict=True)):
            predicted = classes[svm_predictions(values, labels, unseen)]
            accuracy[j, k] = np.mean(predicted == test_factors[:, k])
    return Measured({"sap": _mean_gap(accuracy)})


def sap_continuous(sample: Sample) -> Measured:
    """Kumar et al. 2018, on squared correlations."""
    sample.require_two_dimensions()
    return Measured({"sap_continuous": correlation_gap(*sample.training_draws())})


def correlation_gap(codes: np.ndarray, factors: np.ndarray) -> float:
    covariance = (codes - codes.mean(axis=0)).T @ (factors - factors.mean(axis=0)) / len(codes)
    variance = codes.var(axis=0)
    variance[variance <= 1e-12] = np.inf
    return _mean_gap(covariance**2 / np.outer(variance, factors.var(axis=0)))


def _mean_gap(matrix: np.ndarray) -> float:
    """`matrix` is dimensions × factors."""
    second, best = np.sort(matrix, axis=0)[-2:]
    return float(np.mean(best - second))
