"""scikit-learn's GradientBoostingClassifier at its defaults, compiled for DCI.

One difference is deliberate. Where dimensions tie for a split, scikit-learn credits one of them,
picked by its rounding errors or else at random. Here they share the credit.
"""

import numpy as np

from cmcs.metrics.dci.sorted_codes import SortedCodes, sort_codes
from cmcs.metrics.dci.trees import LEAVES, compiled, grow

ROUNDS, RATE = 100, 0.1
# How far scores may move before their exponentials are taken afresh, well short of overflow.
_SAFE_DRIFT = 100.0


def boost(
    codes: np.ndarray, factors: np.ndarray, test_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one classifier a factor. Returns importance (D, K) and predictions (test rows, K)."""
    ordered = sort_codes(codes)
    test_columns = np.ascontiguousarray(test_codes.T, dtype=np.float32)
    importance = np.zeros((codes.shape[1], factors.shape[1]))
    predicted = np.empty((len(test_codes), factors.shape[1]), factors.dtype)
    for factor, levels in enumerate(factors.T):
        classes, labels = np.unique(levels, return_inverse=True)
        credit, test_scores = _fit(ordered, labels, test_columns)
        importance[:, factor] = credit / (credit.sum() or 1)
        predicted[:, factor] = classes[test_scores.argmax(axis=0)]
    return importance, predicted


def _fit(
    codes: SortedCodes, labels: np.ndarray, test_columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    prior = np.log(np.bincount(labels) / len(labels))[:, None]
    classes, (dimensions, bins) = len(prior), codes.divisible.shape
    scores = prior.repeat(len(labels), axis=1)
    test_scores = prior.repeat(test_columns.shape[1], axis=1)
    members = labels == np.arange(classes)[:, None]
    # Two classes need one tree a round: one's score stays put, and the other's is the logit.
    grown, rate = ([1], RATE) if classes == 2 else (range(classes), RATE * (1 - 1 / classes))

    credit = np.zeros(dimensions)
    histograms = np.empty((LEAVES // 2, 3, dimensions, bins))
    tie_breaks = np.random.default_rng(0).random((ROUNDS, classes, LEAVES))
    drift = np.inf
    for round_ in range(ROUNDS):
        # Between these refreshes each leaf multiplies its rows' odds, which saves nearly every exp.
        if drift > _SAFE_DRIFT:
            odds, drift = np.exp(scores - scores.max(axis=0)), 0.0
        scale, largest = 1 / odds.sum(axis=0), 0.0
        for c in grown:
            residuals = members[c] - odds[c] * scale
            leaves, test_leaves = grow(
                codes, residuals, test_columns, tie_breaks[round_, c], histograms, credit
            )
            steps = rate * _newton_steps(leaves, residuals)
            _move(steps, leaves, scores[c], odds[c], test_leaves, test_scores[c])
            largest = max(largest, np.abs(steps).max())
        drift += largest
    return credit, test_scores


@compiled
def _newton_steps(leaves: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Σ r / Σ p (1 − p) for each leaf. Whatever a row's class, p (1 − p) = |r| (1 − |r|)."""
    slope, curvature = np.zeros(LEAVES), np.zeros(LEAVES)
    for row in range(len(leaves)):
        size = abs(residuals[row])
        slope[leaves[row]] += residuals[row]
        curvature[leaves[row]] += size * (1 - size)
    for leaf in range(LEAVES):
        slope[leaf] = slope[leaf] / curvature[leaf] if curvature[leaf] > 1e-150 else 0.0
    return slope


@compiled
def _move(
    steps: np.ndarray,
    leaves: np.ndarray,
    scores: np.ndarray,
    odds: np.ndarray,
    test_leaves: np.ndarray,
    test_scores: np.ndarray,
) -> None:
    # A step beyond the safe drift forces a refresh, so its ratio is never used.
    ratios = np.exp(np.minimum(steps, _SAFE_DRIFT))
    for row in range(len(leaves)):
        scores[row] += steps[leaves[row]]
        odds[row] *= ratios[leaves[row]]
    for row in range(len(test_leaves)):
        test_scores[row] += steps[test_leaves[row]]
