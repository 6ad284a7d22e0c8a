"""The solvers behind Zhang and Sugiyama's metrics, against SciPy's and against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.spatial.distance import cdist

from cmcs.metrics.circle import TURN, wrap
from cmcs.metrics.enriched.fits import (
    affine_basis,
    least_max_distance,
    least_mean_distance,
    lengths,
)
from cmcs.metrics.enriched.pairs import NO_PERIOD, Points, excess, median_pairs, weighted_median
from cmcs.metrics.enriched.spreads import spread

seeds = st.integers(0, 10_000)


def flat(values):
    return Points(values, np.full(values.shape[1], NO_PERIOD))


def regression(seed, rows, outputs):
    rng = np.random.default_rng(seed)
    targets = rng.integers(5, size=(rows, outputs)) / 4
    inputs = np.tanh(targets @ rng.normal(size=(outputs, 3))) + rng.normal(0, 0.1, (rows, 3))
    return inputs, np.c_[inputs, np.ones(rows)], targets


@given(seeds)
def test_one_target_against_linear_programmes(seed):
    inputs, design, target = regression(seed, 300, 1)
    basis, y = affine_basis(inputs), target[:, 0]

    dual = linprog(-y, A_eq=design.T, b_eq=np.zeros(4), bounds=(-1, 1))
    mean = np.abs(least_mean_distance(basis, target)).mean()
    assert mean == pytest.approx(-dual.fun / 300, abs=1e-5)

    sides = np.c_[np.r_[design, -design], -np.ones(600)]
    primal = linprog([0, 0, 0, 0, 1], sides, np.r_[y, -y], bounds=(None, None))
    assert np.abs(least_max_distance(basis, target)).max() == pytest.approx(primal.fun, abs=1e-5)


@given(seeds)
def test_minimax_of_several_targets_against_slsqp(seed):
    inputs, design, targets = regression(seed, 300, 3)

    def room(x):
        return x[0] - lengths(targets - design @ x[1:].reshape(4, 3)) ** 2

    start, constraint = np.r_[4, np.zeros(12)], {"type": "ineq", "fun": room}
    oracle = minimize(lambda x: x[0], start, constraints=constraint, tol=1e-10)
    largest = lengths(least_max_distance(affine_basis(inputs), targets)).max()
    assert largest == pytest.approx(np.sqrt(oracle.fun), abs=1e-5)


@given(seeds, st.integers(1, 30), st.integers(1, 5), st.booleans())
def test_spreads_bound_each_other(seed, rows, dimensions, tied):
    values = np.random.default_rng(seed).standard_t(2, (rows, dimensions))
    fibre = flat(np.round(values) if tied else values)
    radius, deviations, variance = spread(fibre)
    diameter, distance = excess(fibre)
    for chain in [
        (diameter / 2, radius, diameter),
        (distance / 2, deviations.mean(), distance),
        (deviations.mean(), np.sqrt(variance), radius),
    ]:
        assert (np.diff(chain) >= -1e-5 * radius).all()


@given(seeds, st.integers(1, 12))
def test_spread_of_one_angle_against_every_centre(seed, rows):
    angles = np.random.default_rng(seed).uniform(-np.pi, np.pi, (rows, 1))
    distances = np.abs(wrap(angles - np.linspace(-np.pi, np.pi, 20_000)))
    radius, deviations, variance = spread(Points(angles, np.array([TURN])))
    assert radius == pytest.approx(distances.max(axis=0).min(), abs=1e-3)
    assert deviations.mean() == pytest.approx(distances.mean(axis=0).min(), abs=1e-3)
    assert variance == pytest.approx((distances**2).mean(axis=0).min(), abs=1e-3)


def test_pairwise_distances_against_the_full_matrix():
    rng = np.random.default_rng(0)
    factors, angles = 3 * rng.random((1_000, 3)), rng.uniform(-np.pi, np.pi, (1_000, 2))
    apart = np.linalg.norm(wrap(angles[:, None] - angles), axis=2)
    lost = np.maximum(cdist(factors, factors) - apart, 0)
    circular = Points(angles, np.full(2, TURN))
    assert excess(flat(factors), circular) == pytest.approx((lost.max(), lost.mean()))

    first, second, weights = median_pairs([np.arange(1_000)], rng)
    assert len(first) < apart.size
    median = weighted_median(circular.distances(first, second), weights)
    assert median == pytest.approx(np.median(apart), rel=0.005)
