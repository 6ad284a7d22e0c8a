import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor

from cmcs.metrics.dci import boosting
from cmcs.metrics.dci.measures import dci_of, summarise
from cmcs.metrics.dci.sorted_codes import sort_codes
from cmcs.metrics.dci.trees import LEAVES, grow


def test_scores_of_a_known_matrix():
    values = summarise(np.array([[1, 0.5], [0, 0.5]]), accuracy=0.7).values
    assert values == pytest.approx(
        {"dci": 0.3113, "dci_completeness": 0.5, "dci_informativeness": 0.7}, abs=1e-4
    )


@given(
    seed=st.integers(0, 10_000),
    rows=st.sampled_from([40, 500, 4_000]),
    spacing=st.sampled_from([0, 0.02, 1]),
    tail=st.sampled_from([1, 5]),
)
def test_pruning_loses_no_split(seed, rows, spacing, tail):
    """One tree against scikit-learn's full search, with tied codes and heavy-tailed residuals."""
    rng = np.random.default_rng(seed)
    codes = rng.normal(size=(rows, 4))
    if spacing:
        codes = spacing * np.round(codes / spacing)
    residuals = rng.normal(size=rows) ** tail + 0.3 * np.sin(3 * codes[:, 0]) * codes[:, 1]

    ordered, credit = sort_codes(codes), np.zeros(4)
    histograms = np.empty((LEAVES // 2, 3, *ordered.divisible.shape))
    columns = np.ascontiguousarray(codes.T, np.float32)
    leaves, routed = grow(ordered, residuals, columns, rng.random(LEAVES), histograms, credit)

    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(codes, residuals)
    means = np.bincount(leaves, residuals)[leaves] / np.bincount(leaves)[leaves]
    np.testing.assert_allclose(means, tree.predict(codes), atol=1e-9)
    assert credit.sum() == pytest.approx(rows * means.var())
    np.testing.assert_array_equal(routed, leaves)


@pytest.mark.parametrize("levels", [(2, 2, 2), (2, 3, 5)])
def test_agrees_with_scikit_learn(levels):
    rng = np.random.default_rng(1)
    factors = rng.integers(levels, size=(3_000, 3))
    codes = np.tanh((factors - 1) @ rng.normal(size=(3, 5)) / 2) + rng.normal(0, 0.15, (3_000, 5))
    train, test = slice(1_000), slice(1_000, None)

    models = [
        GradientBoostingClassifier(random_state=0).fit(codes[train], y) for y in factors[train].T
    ]
    importance = np.transpose([model.feature_importances_ for model in models])
    predicted = np.transpose([model.predict(codes[test]) for model in models])
    oracle = summarise(importance, np.mean(predicted == factors[test]))

    ours = dci_of(codes[train], factors[train], codes[test], factors[test])
    assert ours.values == pytest.approx(oracle.values, abs=0.005)
    # Through its random tie-breaks, scikit-learn's own entries vary by 0.013 with its seed here.
    np.testing.assert_allclose(ours.importance, importance, atol=0.02)


def test_copies_share_importance_evenly(grid):
    factors = grid(2, 5, 10)
    codes = np.c_[factors[:, 0], -factors[:, 0], factors[:, 1], np.exp(factors[:, 1])]
    importance, predicted = boosting.boost(codes, factors[:, :2], codes)
    np.testing.assert_allclose(importance, [[0.5, 0], [0.5, 0], [0, 0.5], [0, 0.5]], atol=1e-6)
    np.testing.assert_array_equal(predicted, factors[:, :2])


def test_with_a_rare_class_scikit_learn_credits_ties_by_rounding():
    """Mirroring a dimension changes no split, yet moves its scores. Ours stay, among its own."""
    rng = np.random.default_rng(0)
    labels = np.r_[np.zeros(12, int), np.ones(360, int)]
    codes = rng.normal(0, 0.4, (372, 3)) + np.outer(labels, [1, 0, 0])
    rows = rng.integers(372, size=1_500)
    codes, labels = codes[rows], labels[rows]
    mirrored = [codes * signs for signs in itertools.product([1, -1], repeat=3)]
    ours = [boosting.boost(z, labels[:, None], z)[0][:, 0] for z in mirrored]
    theirs = [
        GradientBoostingClassifier(random_state=0).fit(z, labels).feature_importances_
        for z in mirrored
    ]
    assert np.ptp(ours, axis=0).max() < 0.001 < 0.01 < np.ptp(theirs, axis=0).max()
    assert (np.min(theirs, axis=0) < ours[0]).all() and (ours[0] < np.max(theirs, axis=0)).all()


def test_values_within_the_resolution_are_not_split(grid):
    factors = grid(4, 10)
    importance, _ = boosting.boost(factors * [2e-8, 1], factors[:, :1], factors)
    assert importance[0, 0] == 0


def test_rare_classes_do_not_overflow():
    """A class with one row gets leaf values in the hundreds."""
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(12_000, 2))
    factors = (codes[:, :1] > 0).astype(int)
    factors[codes[:, 1].argmax()] = 2
    importance, predicted = boosting.boost(codes, factors, codes)
    assert importance[0, 0] > 0.99
    np.testing.assert_array_equal(predicted, factors)
