"""Separated attribute predictability (Kumar et al. 2018)."""

import numpy as np
from sklearn.svm import LinearSVC

from cmcs.metrics.mig import mean_gap
from cmcs.metrics.progress import counted
from cmcs.metrics.sample import Sample
from cmcs.metrics.scores import Measured
from cmcs.metrics.threads import in_threads

# Past this size the penalty on the slope no longer matters, and the SVM's solver stops too early.
_LARGEST_INPUT = 100


def sap(sample: Sample) -> Measured:
    """The gap in the accuracy of a linear SVM that sees one dimension."""
    sample.require_two_dimensions()
    codes, factors = sample.training_draws()
    test_codes, test_factors = sample.test_draws()
    shrink = np.maximum(1, np.abs(codes).max(axis=0) / _LARGEST_INPUT)
    codes, test_codes = codes / shrink, test_codes / shrink

    def accuracy(pair: tuple[int, ...]) -> float:
        j, k = pair
        svm = LinearSVC(C=0.01, class_weight="balanced", dual=False, random_state=0)
        svm.fit(codes[:, [j]], factors[:, k])
        return np.mean(svm.predict(test_codes[:, [j]]) == test_factors[:, k])

    pairs = list(np.ndindex(codes.shape[1], factors.shape[1]))
    accuracies = list(counted(in_threads(accuracy, pairs), len(pairs)))
    return Measured({"sap": mean_gap(np.reshape(accuracies, (codes.shape[1], -1)))})


def sap_continuous(sample: Sample) -> Measured:
    """The gap in squared correlation."""
    sample.require_two_dimensions()
    return Measured({"sap_continuous": correlation_gap(*sample.training_draws())})


def correlation_gap(codes: np.ndarray, factors: np.ndarray) -> float:
    covariance = (codes - codes.mean(axis=0)).T @ (factors - factors.mean(axis=0)) / len(codes)
    variance = codes.var(axis=0)
    variance[variance <= 1e-12] = np.inf
    return mean_gap(covariance**2 / np.outer(variance, factors.var(axis=0)))
