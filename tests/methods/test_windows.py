"""The window networks, against scipy's interpolation and exact translations."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from cmcs.networks import Architecture
from cmcs.networks.window import GROUND, Axis, Window

NAMES = ("kind", "pos_x", "pos_y")
CENTRES = np.array([[0.0, 0.0], [2.3, -1.6], [-6.5, 7.25]])  # the last window leaves the image


@pytest.fixture
def window():
    return Window(Architecture("small", (16, 16, 3)), 0.5, [Axis(0), Axis(1)], 3).double()


def blob(right=0, down=0):
    image = np.zeros((1, 1, 16, 16))
    image[..., 5:9, 6:9] = np.random.default_rng(0).random((4, 3))
    return np.roll(image, (down, right), axis=(2, 3))


def moved(planes, down, right):
    return ndimage.shift(planes, (0, down, right), order=1, mode="grid-constant")


def test_a_centroid_is_the_centre_of_brightness(window, run):
    images = np.random.default_rng(0).random((2, 3, 16, 16)) ** 8
    expected = [np.array(ndimage.center_of_mass(image.sum(0)))[::-1] - 7.5 for image in images]
    np.testing.assert_allclose(run(window.centroids, images), expected)
    assert run(window.centroids, 0 * images).tolist() == [[0, 0], [0, 0]]


def test_reading_is_a_bilinear_crop(window, run):
    images = np.random.default_rng(0).random((3, 3, 16, 16))
    crops = [
        moved(image, -y, -x)[:, 4:12, 4:12] for image, (x, y) in zip(images, CENTRES, strict=True)
    ]
    np.testing.assert_allclose(run(window.read, images, CENTRES), np.reshape(crops, (3, -1)))


def test_drawing_is_a_bilinear_paste_on_the_ground(window, run):
    logits = np.random.default_rng(0).normal(size=(3, 3, 8, 8))
    canvases = np.pad(logits - GROUND, [(0, 0), (0, 0), (4, 4), (4, 4)])
    pasted = [moved(each, y, x) + GROUND for each, (x, y) in zip(canvases, CENTRES, strict=True)]
    np.testing.assert_allclose(run(window.draw, logits.reshape(3, -1), CENTRES), pasted)


@pytest.mark.parametrize(
    ("method", "settings", "step"),
    [
        ("cmcs_plus", {"position": "pos_x, pos_y"}, [0, 3, -2]),
        ("cmcs_plus", {"position": "pos_y, -kind", "spare": "free"}, [2, 0, 3, 0]),
        ("window_vae", {}, [3, -2, 0, 0]),
    ],
)
def test_a_translation_moves_two_dimensions_and_then_the_drawing(
    build, run, method, settings, step
):
    """With untrained weights, so it holds by construction. One pixel starts as 1/16 of a turn."""
    model = build(method, names=NAMES, **settings)
    before, after = run(model.encode, blob()), run(model.encode, blob(right=3, down=-2))
    turns = np.angle(np.exp(1j * (after - before)))[0] / (2 * np.pi)
    np.testing.assert_allclose(16 * turns, step, atol=1e-5)

    code = np.full_like(before, 0.2)
    drawn, shifted = run(model.decode, code), run(model.decode, code + 2 * np.pi * turns)
    assert np.ptp(drawn) > 1
    np.testing.assert_allclose(shifted[0] - GROUND, moved(drawn[0] - GROUND, -2, 3), atol=1e-4)


def test_the_window_vae_has_the_networks_of_cmcs_plus(build):
    plus = build("cmcs_plus", names=NAMES, loss="bce", spare="free", decoder_input="angle")
    shapes = [
        {name: tuple(value.shape) for name, value in model.named_parameters()}
        for model in (plus, build("window_vae"))
    ]
    different = {name: shape for name, shape in shapes[1].items() if shapes[0][name] != shape}
    # Only the posterior's variances are added.
    assert different == {"encoder.layers.1.weight": (8, 256), "encoder.layers.1.bias": (8,)}


def test_bfloat16_rounds_the_hidden_layers_and_not_the_position(make_run):
    exact, rounded = (make_run("cmcs_plus", bf16=bf16)[0].encoder for bf16 in (False, True))
    images = torch.tensor(np.concatenate([blob(), blob(right=3)]), dtype=torch.float32)
    assert not exact(images).equal(rounded(images))
    assert rounded(images).diff(dim=0)[0, 1].item() == pytest.approx(6 * np.pi / 16, abs=1e-4)
