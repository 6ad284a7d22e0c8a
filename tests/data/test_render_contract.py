import numpy as np
import pytest

from cmcs.data.renderers import clpr, dsprites, shapes3d

pytestmark = pytest.mark.parametrize(
    ("renderer", "sizes", "channels"),
    [
        pytest.param(dsprites, (3, 6, 40, 32, 32), 1, id="dsprites"),
        pytest.param(shapes3d, (10, 10, 10, 8, 4, 15), 3, id="shapes3d"),
        pytest.param(clpr, (63, 63, 63), 3, id="clpr"),
    ],
)


def random_labels(sizes, rows):
    return np.random.default_rng(0).integers(sizes, size=(rows, len(sizes)))


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_one_uint8_image_a_row(renderer, sizes, channels, rows):
    images = renderer.render(random_labels(sizes, rows))
    assert images.shape == (rows, 64, 64, channels)
    assert images.dtype == np.uint8


def test_pixels_depend_on_the_row_alone(renderer, sizes, channels):
    labels = random_labels(sizes, 250)
    images = renderer.render(labels)
    assert np.array_equal(renderer.render(labels[::-1])[::-1], images)
    assert np.array_equal([renderer.render(row[None])[0] for row in labels], images)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_narrow_labels_give_the_same_pixels(renderer, sizes, channels, dtype):
    labels = np.vstack([random_labels(sizes, 5), np.subtract(sizes, 1)])
    assert np.array_equal(renderer.render(labels.astype(dtype)), renderer.render(labels))


def test_every_level_of_every_factor_shows(renderer, sizes, channels):
    for factor, size in enumerate(sizes):
        labels = np.tile(np.subtract(sizes, 1), (size, 1))
        labels[:, factor] = range(size)
        repeats = 1 if (renderer, factor) == (dsprites, 2) else 0
        assert len({image.tobytes() for image in renderer.render(labels)}) == size - repeats
