"""The claims of the paper's section 2 and appendix A, on one cycle. See docs/theory.md."""

import numpy as np
import pytest
import torch
from scipy.linalg import expm

from cmcs.methods import groups

LEVELS = 6
STEP = 2 * np.pi / LEVELS


def order(matrix):
    """The least power up to 24 that is the identity, if there is one."""
    powers = (np.linalg.matrix_power(matrix, power) for power in range(1, 25))
    identity = np.eye(len(matrix))
    return next((n for n, power in enumerate(powers, 1) if np.allclose(power, identity)), None)


def one_coordinate(*row):
    """The matrix that replaces the first coordinate by `row` · z, and keeps the others."""
    return np.vstack([row, np.eye(len(row))[1:]])


def test_a_rotation_closes_the_cycle_but_moves_two_coordinates():
    rotation = expm(STEP * np.array([[0, -1, 0], [1, 0, 0], [0, 0, 0]]))
    assert order(rotation) == LEVELS
    assert np.linalg.matrix_rank(rotation - np.eye(3), tol=1e-9) == 2


def test_a_matrix_that_moves_one_coordinate_has_order_1_or_2_or_none():
    for scale in np.arange(-8, 9) / 4:
        for shear in (0, 0.5, -3):
            expected = 2 if scale == -1 else 1 if (scale, shear) == (1, 0) else None
            assert order(one_coordinate(scale, shear, 0)) == expected


def test_a_sign_flip_refutes_theorem_a12_and_is_no_exponential():
    flip, codes = one_coordinate(-1, 0), np.array([[1.0, 0.7], [-1.0, 0.7]])
    assert codes @ flip.T == pytest.approx(np.roll(codes, -1, axis=0))
    assert order(flip) == 2
    # det exp(M) = exp(trace M), so Theorem A.11, on exponentials, is not touched.
    exponentials = expm(np.random.default_rng(0).normal(size=(100, 2, 2)))
    assert np.linalg.det(flip) < 0 < np.linalg.det(exponentials).min()


def test_addition_closes_the_cycle_only_with_the_zero_vector():
    # One equation for each edge, z[l + 1] − z[l] − g = 0, in the unknowns z and g.
    edges = np.roll(np.eye(LEVELS), 1, axis=1) - np.eye(LEVELS)
    _, singular_values, directions = np.linalg.svd(np.c_[edges, -np.ones(LEVELS)])
    assert singular_values.min() > 0.1  # so there is one solution, up to scale
    *codes, step = directions[-1]
    assert step == pytest.approx(0)
    assert np.ptp(codes) == pytest.approx(0)


def test_the_surjective_map_confuses_shifts_that_differ_by_a_period():
    space = groups.WoundCircle(1, torch.zeros(1), grid_points=1000, period=LEVELS)
    z = torch.linspace(-9.2, 9.2, 47, dtype=torch.float64)
    assert torch.allclose(space.code(z + 1), space.code(z + 1 + LEVELS))
    assert not torch.allclose(space.code(z + 1), space.code(z + 2))


def test_the_conformal_map_is_one_to_one_and_one_step_serves_every_edge():
    circle = groups.Circle(1, torch.zeros(1), grid_points=1000)
    theta = STEP * (torch.arange(LEVELS, dtype=torch.float64)[:, None] - (LEVELS - 1) / 2)
    assert torch.allclose(circle.code(torch.tan(theta / 2)), theta)
    assert (circle.code(torch.linspace(-50, 50, 1001)).diff() > 0).all()
    assert torch.allclose(circle.act(theta, torch.full_like(theta, STEP)), theta.roll(-1, 0))


def test_equation_5_to_the_letter_has_no_zero_either(run):
    """With the cyclic step and a plain difference, i → j and j → i ask for a whole turn in all."""
    circle = groups.Circle(1, torch.zeros(1), grid_points=LEVELS)
    first, second = run(circle.code, np.random.default_rng(0).normal(size=(2, 50, 1)))
    there = second - run(circle.shift, first, [[STEP]])
    back = first - run(circle.shift, second, [[(LEVELS - 1) * STEP]])
    assert there + back == pytest.approx(-2 * np.pi)
