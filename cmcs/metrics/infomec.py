"""InfoMEC (Hsu et al. 2023): modularity, explicitness and compactness."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cmcs.metrics.information import entropy, neighbour_information, plug_in_information
from cmcs.metrics.progress import counted
from cmcs.metrics.sample import ONE_FACTOR, Sample
from cmcs.metrics.scores import Measured
from cmcs.metrics.threads import in_threads


def infom_and_infoc(sample: Sample) -> Measured:
    codes, factors = sample.subset()
    ranges = np.ptp(codes, axis=0)
    active = ranges > (0 if sample.discrete else ranges.max() / 20)
    if not active.any():
        return Measured(undefined=dict.fromkeys(["infom", "infoc"], "every dimension is constant"))

    if sample.discrete:
        columns = [np.unique(z, return_inverse=True)[1] for z in codes.T[active]]
    else:
        # The estimator needs distinct values.
        jitter = 1e-10 * sample.rng("infomec").standard_normal((active.sum(), len(codes)))
        columns = list(_standardised(codes[:, active]).T + jitter)
    estimate = plug_in_information if sample.discrete else neighbour_information
    by_dimension = in_threads(lambda z: [estimate(z, y) for y in factors.T], columns)
    information = np.array(list(counted(by_dimension, len(columns))))
    measured = summarise(information / [entropy(y) for y in factors.T])
    measured.notes += sample.subset_notes()
    return measured


def summarise(information: np.ndarray) -> Measured:
    """InfoM and InfoC, from normalised information (active dimensions × factors)."""
    measured = Measured()
    for name, matrix, reason in [
        ("infom", information, ONE_FACTOR),
        ("infoc", information.T, "it compares active dimensions, and only one is active"),
    ]:
        worst = 1 / matrix.shape[1]
        if worst == 1:
            measured.undefined[name] = reason
            continue
        shares = [row.max() / row.sum() if row.any() else worst for row in matrix]
        measured.values[name] = max(0.0, float(np.mean(shares) - worst) / (1 - worst))
    return measured


def infoe(sample: Sample) -> Measured:
    """The share of each factor's log-loss that a linear classifier removes."""
    codes, factors = sample.subset()
    if sample.discrete:
        inputs = np.hstack([z[:, None] == np.unique(z) for z in codes.T]).astype(float)
    else:
        inputs = _standardised(codes)

    def share_removed(levels: np.ndarray) -> float:
        classes, labels = np.unique(levels, return_inverse=True)
        classifier = LogisticRegression(C=np.inf, class_weight="balanced", max_iter=100, tol=1e-4)
        probabilities = classifier.fit(inputs, labels).predict_proba(inputs)
        return 1 - log_loss(labels, probabilities) / np.log(len(classes))

    removed = list(counted(in_threads(share_removed, factors.T), factors.shape[1]))
    return Measured({"infoe": max(0.0, float(np.mean(removed)))}, notes=sample.subset_notes())


def _standardised(codes: np.ndarray) -> np.ndarray:
    spread = np.where(np.ptp(codes, axis=0) > 0, codes.std(axis=0), np.inf)
    return (codes - codes.mean(axis=0)) / spread
