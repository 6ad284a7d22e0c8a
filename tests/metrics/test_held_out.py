"""Reading held-out rows, on a split that shows no square (shape 0) on the right (x ≥ 4)."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from cmcs.metrics.circle import TURN, wrap
from cmcs.metrics.held_out import ReadOut, held_out_scores

NAMES = ["shape", "x", "size"]
FACTORS = np.indices((3, 8, 5)).reshape(3, -1).T.repeat(30, axis=0)
HELD = (FACTORS[:, 0] == 0) & (FACTORS[:, 1] >= 4)
NOISE = np.random.default_rng(0).normal(size=FACTORS.shape)


def scored(codes, factors=FACTORS, held=HELD, **options):
    codes = np.float32(codes)
    return held_out_scores(
        codes[~held], factors[~held], codes[held], factors[held], NAMES, **options
    )


@pytest.mark.parametrize(
    ("codes", "angles"),
    [
        (FACTORS, False),
        (np.c_[FACTORS * [1e-6, 1, -1e6], NOISE, 0 * NOISE, FACTORS], False),
        (np.c_[(FACTORS[:, 0] + 2) % 3, np.exp(FACTORS[:, 1]), FACTORS[:, 2] ** 2], False),
        (FACTORS @ [[1, 1, 0], [-1, 1, 1], [0, 2, -1]], False),
        (wrap(np.pi + (FACTORS - 1 + NOISE / 20) / 150), True),
        (wrap(np.pi + (FACTORS + NOISE / 20) * TURN / [3, 8, 5]), True),
    ],
    ids=["plain", "scaled", "bent", "rotated", "arc on the cut", "whole circle"],
)
def test_a_perfect_code_scores_1(codes, angles):
    names = ["held_out_accuracy", "held_out_r2", "read_out_accuracy_train"]
    names += [f"held_out_accuracy_{name}" for name in NAMES]
    assert scored(codes, angles=angles).values == pytest.approx(dict.fromkeys(names, 1))


def test_a_code_that_draws_held_out_squares_as_ellipses():
    codes = FACTORS.copy()
    codes[HELD, 0] = 1
    values = scored(codes).values
    assert values["held_out_accuracy"] == values["held_out_accuracy_shape"] == 0
    assert values["held_out_accuracy_x"] == values["read_out_accuracy_train"] == 1
    # Shape is off by one level, and its variance is 2/3.
    assert values["held_out_r2"] == pytest.approx((1 - 3 / 2 + 1 + 1) / 3)
    given = scored(codes, variances=np.array([2.0, 1, 1])).values
    assert given["held_out_r2"] == pytest.approx((1 - 1 / 2 + 1 + 1) / 3)


def test_the_split_s_correlation_is_not_used():
    """With noise of half a level, a square's code is nearest to the squares' 84 % of the time."""
    codes = FACTORS + NOISE / 2
    assert scored(codes).values["held_out_accuracy_shape"] == pytest.approx(0.84, abs=0.04)
    classifier = LogisticRegression().fit(codes[~HELD], FACTORS[~HELD, 0])
    assert classifier.score(codes[HELD], FACTORS[HELD, 0]) < 0.5


def test_on_a_grid_it_is_linear_discriminant_analysis():
    codes = np.sin(FACTORS) @ np.random.default_rng(1).normal(size=(3, 3)) + NOISE / 3
    likeliest, expected = ReadOut(codes, FACTORS, angles=False).read(codes)
    for k, ranks in enumerate(FACTORS.T):
        oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(codes, ranks)
        np.testing.assert_array_equal(likeliest[:, k], oracle.predict(codes))
        mean = oracle.predict_proba(codes) @ oracle.classes_
        np.testing.assert_allclose(expected[:, k], mean, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("angles", [False, True])
def test_constant_codes_are_at_chance(angles):
    values = scored(np.full(FACTORS.shape, 0.1), angles=angles).values
    assert values["held_out_accuracy_shape"] == pytest.approx(1 / 3, abs=0.06)
    # The middle of each factor is guessed.
    assert values["held_out_r2"] == pytest.approx((1 - 3 / 2) / 3, abs=1e-4)


def test_a_level_that_training_never_shows_is_left_out_of_accuracy():
    measured = scored(FACTORS, held=HELD | (FACTORS[:, 2] == 4))
    assert measured.values["held_out_accuracy"] == 1
    assert "720 of 1,200 rows whose level of 'size'" in measured.notes[0]

    measured = scored(FACTORS, held=FACTORS[:, 2] == 4)
    assert set(measured.undefined) == {"held_out_accuracy", "held_out_accuracy_size"}
    assert measured.values["held_out_accuracy_x"] == 1
    # Size is read as 3, and its variance is 2.
    assert measured.values["held_out_r2"] == pytest.approx((1 + 1 + 1 - 1 / 2) / 3)


def test_unlabelled_rows_and_constant_factors_are_left_out():
    factors = FACTORS * [1, 1, 0]
    factors[::7] = -1
    values = scored(FACTORS, factors).values
    assert values["held_out_accuracy"] == values["held_out_r2"] == 1
    assert "held_out_accuracy_size" not in values
    factors[HELD] = -1
    assert "no labels" in scored(FACTORS, factors).undefined["held_out_r2"]
