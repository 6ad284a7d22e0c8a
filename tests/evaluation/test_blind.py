from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

import cmcs
from cmcs.data import Split
from cmcs.evaluation.blind import blind_errors

RANKS = np.indices((2, 3, 4)).reshape(3, -1).T
HELD_OUT = (RANKS[:, 0] == 1) & (RANKS[:, 2] >= 2)
SPLIT = Split(train=np.flatnonzero(~HELD_OUT), held_out=np.flatnonzero(HELD_OUT))


def dataset(pixels, ranks=RANKS):
    images = np.asarray(pixels, np.uint8).reshape(len(ranks), 1, -1, 1)
    return SimpleNamespace(pixels=images, ranks=ranks, factor_names=("a", "b", "c"))


def errors(images, drawn):
    entropy = -(xlogy(images, drawn) + xlogy(1 - images, 1 - drawn))
    return entropy.sum(1).mean(), np.square(images - drawn).sum(1).mean()


@pytest.mark.parametrize("factor", range(3))
def test_a_blind_predictor_draws_the_mean_of_the_images_that_share_the_other_labels(factor):
    images = np.random.default_rng(0).integers(2, size=(24, 9)).astype(float)
    others = np.delete(RANKS, factor, 1)

    def means(rows):
        return pd.DataFrame(images[rows]).groupby(list(others[rows].T)).transform("mean").to_numpy()

    found = blind_errors(dataset(255 * images), SPLIT, "bce").blind_to["abc"[factor]]
    train = errors(images[~HELD_OUT], means(~HELD_OUT))
    held_out = errors(images[HELD_OUT], means(slice(None))[HELD_OUT])
    assert (found.train.loss, found.train.squared) == pytest.approx(train)
    assert (found.held_out.loss, found.held_out.squared) == pytest.approx(held_out)


def test_the_floor_is_set_by_the_factor_that_shows_least():
    everything = Split(train=np.arange(24), held_out=np.arange(0))
    found = blind_errors(dataset(RANKS * [102, 51, 51]), everything, "mse")
    assert found.floor == pytest.approx(0.2**2 * 2 / 3)
    assert found.fitted_below == pytest.approx(found.floor / 2)
    assert found.mean_image.train.loss == pytest.approx(0.4**2 / 4 + 0.2**2 * (2 / 3 + 5 / 4))
    assert found.mean_image.held_out is None


def test_a_perfect_drawing_of_grey_images_counts_as_fitted():
    pixels = 100 + 10 * RANKS
    perfect = errors(pixels[~HELD_OUT] / 255, pixels[~HELD_OUT] / 255)[0]
    found = blind_errors(dataset(pixels), SPLIT, "bce")
    assert found.floor / 2 < perfect < found.fitted_below < found.floor


def test_a_factor_that_never_shows_sets_no_floor():
    found = blind_errors(dataset(RANKS * [0, 51, 102]), SPLIT, "mse")
    assert found.floor == found.blind_to["b"].train.loss > found.blind_to["a"].train.loss


def test_scattered_rows_have_no_floor():
    ranks = np.random.default_rng(0).integers(50, size=(30, 3))
    split = Split(train=np.arange(30), held_out=np.arange(0))
    found = blind_errors(dataset(ranks, ranks), split, "mse")
    assert (found.blind_to, found.fitted_below) == ({}, None)


def test_on_real_dsprites_shape_sets_the_floor(reference_file, tmp_path):
    data = cmcs.open_dataset("dsprites_grid", tmp_path, path=reference_file("dsprites_grid.npz"))
    held_out = (data.factors[:, 0] == 0) & (data.factors[:, 3] >= 16)
    found = blind_errors(data, Split(np.flatnonzero(~held_out), np.flatnonzero(held_out)), "bce")
    squares = data.images(held_out).reshape(6, 10, -1) / 255  # scale, orientation, the rest
    expected = errors(squares.reshape(60, -1), squares.mean(1).repeat(10, axis=0))[0] / (8 * 16)
    assert found.blind_to["orientation"].held_out.loss == pytest.approx(expected)
    assert (
        found.floor == found.blind_to["shape"].train.loss < found.blind_to["orientation"].train.loss
    )
