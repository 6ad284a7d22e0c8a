import numpy as np
import pytest

from cmcs.metrics import score
from cmcs.metrics.circle import TURN, wrap

BOTH = ["consistency", "consistency_closed"]


def test_any_linear_code_is_consistent_until_the_closing_step(grid):
    factors = grid(5, 5)
    scores = score(factors @ [[1, 2, 0], [-1, 1, 3]], factors, metrics=BOTH)
    # Four steps of 1 and one of −4: a spread of 2 over a mean length of 8/5.
    assert dict(scores) == pytest.approx({"consistency": 0, "consistency_closed": 1.25})


def test_uneven_steps(grid):
    factors = grid(3, 3)
    # Steps of 1 and 3.
    assert score(factors**2, factors, metrics=BOTH)["consistency"] == pytest.approx(0.5)


def test_full_turns_close_on_the_circle_even_with_half_turn_steps(grid):
    factors = grid(2, 4, 9)
    noise = np.random.default_rng(0).normal(0, 1e-4, factors.shape)
    codes = wrap(factors * TURN / [2, 4, 9] + 1 + noise)
    scores = score(codes, factors, metrics=BOTH, angles=True)
    assert scores["consistency_circular"] < 1e-3
    assert scores["consistency_closed_circular"] < 1e-3
    assert scores["consistency_closed"] > 1


def test_a_shuffled_sample_estimates_the_grid(grid):
    factors = grid(6, 10, 12, 12)
    codes = np.sin(factors @ np.random.default_rng(0).normal(0, 0.1, (4, 6)))
    rows = np.random.default_rng(1).integers(len(codes), size=2_000)
    whole = score(codes, factors, metrics=BOTH)
    assert dict(score(codes[rows], factors[rows], metrics=BOTH)) == pytest.approx(
        dict(whole), rel=0.05
    )


def test_reasons(grid):
    factors = grid(6, 6)
    diagonal = factors[factors.sum(axis=1) % 2 == 0]
    assert "there are 0" in score(diagonal, diagonal, metrics=BOTH).undefined["consistency"]

    band = factors[abs(factors[:, 0] - factors[:, 1]) < 3]
    scores = score(band, band, metrics=BOTH)
    assert dict(scores) == {"consistency": 0}
    assert "last and the first" in scores.undefined["consistency_closed"]

    ignored = score(factors * [1, 0], factors, metrics=BOTH, factor_names=["x", "y"])
    assert ignored.undefined["consistency"] == "the code does not change with 'y'"
