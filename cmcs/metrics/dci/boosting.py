"""scikit-learn's GradientBoostingClassifier at its defaults, compiled for DCI.

One difference is deliberate. Where dimensions tie for a split, scikit-learn credits one of them,
picked by its rounding errors or else at random. Here they share the credit.
"""

import numpy as np

from cmcs.metrics.dci.sorted_codes import SortedCodes, sort_codes
from cmcs.metrics.dci.trees import LEAVES, compiled, grow
from cmcs.metrics.progress import counted
from cmcs.metrics.threads import threaded_map

ROUNDS, RATE = 100, 0.1
# How far scores may move before their exponentials are taken afresh, well short of overflow.
_SAFE_DRIFT = 100.0


def boost(
    codes: np.ndarray, factors: np.ndarray, test_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one classifier a factor. Returns importance (D, K) and predictions (test rows, K)."""
    ordered = sort_codes(codes)
    test_columns = np.ascontiguousarray(test_codes.T, dtype=np.float32)
    classifiers = [_Classifier(ordered, levels, test_columns) for levels in factors.T]
    # The trees of one round need nothing of each other, whatever their class or factor.
    trees = [(classifier, c) for classifier in classifiers for c in classifier.grown]
    with threaded_map() as mapped:
        for round_ in counted(range(ROUNDS), ROUNDS):
            for classifier in classifiers:
                classifier.start(round_)
            list(mapped(lambda tree: tree[0].add_tree(tree[1]), trees))
    importance = np.transpose([classifier.importance() for classifier in classifiers])
    return importance, np.transpose([classifier.predictions() for classifier in classifiers])


class _Classifier:
    """One factor's trees. Each class has its own row of every array, so that threads never meet."""

    def __init__(self, codes: SortedCodes, levels: np.ndarray, test_columns: np.ndarray) -> None:
        self.codes, self.test_columns = codes, test_columns
        self.classes, labels = np.unique(levels, return_inverse=True)
        count = len(self.classes)
        prior = np.log(np.bincount(labels) / len(labels))[:, None]
        self.scores = prior.repeat(len(labels), axis=1)
        self.test_scores = prior.repeat(test_columns.shape[1], axis=1)
        self.members = labels == np.arange(count)[:, None]
        # Two classes need one tree a round: one's score stays put, and the other's is the logit.
        self.grown = [1] if count == 2 else range(count)
        self.rate = RATE if count == 2 else RATE * (1 - 1 / count)
        self.credit = np.zeros((count, len(test_columns)))
        self.tie_breaks = np.random.default_rng(0).random((ROUNDS, count, LEAVES))
        self.largest_steps, self.drift = np.zeros(count), np.inf

    def start(self, round_: int) -> None:
        self.drift += self.largest_steps.max()
        # Between these refreshes each leaf multiplies its rows' odds, which saves nearly every exp.
        if self.drift > _SAFE_DRIFT:
            self.odds, self.drift = np.exp(self.scores - self.scores.max(axis=0)), 0.0
        self.round, self.scale = round_, 1 / self.odds.sum(axis=0)

    def add_tree(self, c: int) -> None:
        residuals = self.members[c] - self.odds[c] * self.scale
        histograms = np.empty((LEAVES // 2, 3, *self.codes.divisible.shape))
        tie_breaks = self.tie_breaks[self.round, c]
        leaves, test_leaves = grow(
            self.codes, residuals, self.test_columns, tie_breaks, histograms, self.credit[c]
        )
        steps = self.rate * _newton_steps(leaves, residuals)
        _move(steps, leaves, self.scores[c], self.odds[c], test_leaves, self.test_scores[c])
        self.largest_steps[c] = np.abs(steps).max()

    def importance(self) -> np.ndarray:
        return self.credit.sum(axis=0) / (self.credit.sum() or 1)

    def predictions(self) -> np.ndarray:
        return self.classes[self.test_scores.argmax(axis=0)]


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
