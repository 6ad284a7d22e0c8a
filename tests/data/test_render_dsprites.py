from itertools import product

import numpy as np
import pytest

from cmcs.data.renderers import dsprites

SQUARE, ELLIPSE, HEART = range(3)
# The unit heart curve encloses 180π; it is 32 wide, and ours is 19.2 wide and 0.662 times as tall.
AREAS = {SQUARE: 19.2**2, ELLIPSE: np.pi * 12.8 * 7.2, HEART: 180 * np.pi * 0.6 * 0.662}


def masks(labels):
    return dsprites.render(np.array(list(labels)))[..., 0] > 0


def pixel_centres(mask):
    return np.argwhere(mask)[:, ::-1] + 0.5


def test_an_upright_square_is_known_to_the_pixel():
    expected = np.zeros((64, 64, 1), np.uint8)
    expected[38:58, 6:26] = 255
    assert np.array_equal(dsprites.render(np.array([[SQUARE, 5, 0, 0, 31]]))[0], expected)


@pytest.mark.parametrize("shape", AREAS)
@pytest.mark.parametrize("scale", range(6))
def test_area_follows_shape_and_scale(shape, scale):
    drawn = masks(product([shape], [scale], range(40), range(0, 32, 7), range(0, 32, 7)))
    expected = AREAS[shape] * (0.5 + scale / 10) ** 2
    assert drawn.sum(axis=(1, 2)).mean() == pytest.approx(expected, rel=0.01)


def test_position_sets_the_centre():
    positions = list(product(range(32), repeat=2))
    centres = [pixel_centres(m).mean(axis=0) for m in masks((ELLIPSE, 5, 4, *p) for p in positions)]
    assert np.abs(centres - (16 + 32 * np.array(positions) / 31)).max() < 0.25


@pytest.mark.parametrize("orientation", [0, 3, 8, 17, 30])
def test_rotation_is_anticlockwise_on_screen(orientation):
    points = pixel_centres(masks([(ELLIPSE, 5, orientation, 9, 20)])[0])
    long_axis = np.linalg.eigh(np.cov(points.T)).eigenvectors[:, -1]
    angle = 2 * np.pi * orientation / 39
    assert abs(long_axis @ [np.cos(angle), -np.sin(angle)]) > np.cos(np.radians(2))


def test_the_upright_heart_is_symmetric_and_points_down():
    heart = masks([(HEART, 5, 0, 0, 0)])[0, :32, :32]
    assert np.array_equal(heart, heart[:, ::-1])
    top, *_, bottom = heart[heart.any(axis=1)]
    assert top.any() and not top[15:17].any()
    assert np.flatnonzero(bottom).tolist() == [15, 16]


def test_the_last_orientation_repeats_the_first():
    first, last = (masks(product(range(3), range(6), [turn], [5], [11])) for turn in (0, 39))
    assert np.array_equal(first, last)


def test_the_patch_cuts_nothing_off(monkeypatch):
    labels = list(product(range(3), [5], range(40), [0, 15, 16, 31], [0, 15, 16, 31]))
    usual = masks(labels)
    monkeypatch.setattr(dsprites, "REACH", 16)
    assert np.array_equal(masks(labels), usual)


def test_overlap_with_real_images(reference_file):
    with np.load(reference_file("dsprites_grid.npz")) as real:
        labels, images = real["factors"][::3], real["images"][::3] > 0
    drawn = masks(labels)
    iou = (drawn & images).sum(axis=(1, 2)) / (drawn | images).sum(axis=(1, 2))
    assert min(iou[labels[:, 0] == shape].mean() for shape in AREAS) > 0.999
