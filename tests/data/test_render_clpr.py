import numpy as np
import pytest

from cmcs.data.renderers import clpr

BACKGROUND = (10, 10, 50)


def draw(*angles):
    return clpr.render(np.array([angles]))[0]


@pytest.mark.parametrize(
    ("angles", "colour"),
    [
        ((0, 0, 0), (255, 0, 255)),
        ((0, 0, 20), (255, 0, 255)),
        ((16, 0, 0), (255, 255, 0)),
        ((31, 0, 0), (0, 255, 255)),
        ((47, 0, 0), (0, 0, 255)),
        ((0, 16, 0), (255, 0, 0)),
        ((0, 47, 0), (0, 255, 0)),
        # The turn about x comes first; the other order would show yellow.
        ((16, 16, 0), (255, 0, 0)),
    ],
)
def test_quarter_turns_bring_each_face_to_the_front(angles, colour):
    assert (draw(*angles)[28:36, 28:36] == colour).all()


def test_the_unturned_cube_is_a_centred_square_with_four_dots():
    image = draw(0, 0, 0).astype(int)
    assert (image[32, :, 0] - 10).sum() / 245 == pytest.approx(25, abs=0.5)
    assert (image[:, 32, 0] - 10).sum() / 245 == pytest.approx(25, abs=0.5)
    dots = image[[19, 44, 19, 44], [19, 19, 44, 44]]
    assert dots[:3].tolist() == [[0, 255, 0], [0, 255, 255], [255, 0, 0]]
    # The last dot is (255, 200, 255), and the bicubic filter overshoots where it does not clip.
    assert dots[3, 0] == dots[3, 2] == 255 and 200 <= dots[3, 1] < 255
    image[16:48, 16:48] = BACKGROUND
    assert (image == BACKGROUND).all()


@pytest.mark.parametrize("angles", [(4, 0, 0), (8, 0, 0), (0, 8, 0), (0, 22, 0)])
def test_a_turn_widens_the_outline_along_one_axis(angles):
    angle = max(angles) / 10
    turned = 25 * (abs(np.cos(angle)) + abs(np.sin(angle)))
    cube = np.abs(draw(*angles).astype(int) - BACKGROUND).max(axis=2) > 100
    expected = (25, turned) if angles[0] else (turned, 25)
    # Row and column 22 cross no dot.
    assert (cube[22].sum(), cube[:, 22].sum()) == pytest.approx(expected, abs=1.5)


def test_skipping_the_margins_changes_no_pixel(monkeypatch):
    labels = np.random.default_rng(0).integers(63, size=(100, 3))
    usual = clpr.render(labels)
    monkeypatch.setattr(clpr, "BLEED", 40)
    assert np.array_equal(clpr.render(labels), usual)


def test_likeness_to_the_original_generator(reference_file):
    with np.load(reference_file("clpr_samples.npz")) as real:
        errors = np.abs(clpr.render(real["factors"]) - real["images"].astype(int))
    assert errors.mean(axis=(1, 2, 3)).max() < 1
