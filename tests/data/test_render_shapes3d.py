from itertools import product

import numpy as np
import pytest

from cmcs.data.renderers import shapes3d

RED, GREEN, CYAN, BLUE = 0, 3, 5, 7
CUBE, CYLINDER, SPHERE, CAPSULE = range(4)
FRONTAL = 7
FLOOR_PIXEL, WALL_PIXEL, SOLID_PIXEL = (62, 32), (28, 4), (45, 34)


def draw(floor=RED, wall=RED, solid=CYAN, scale=4, shape=SPHERE, orientation=FRONTAL):
    return shapes3d.render(np.array([[floor, wall, solid, scale, shape, orientation]]))[0]


def silhouette(**geometry):
    return draw(solid=CYAN, **geometry)[..., 2] != draw(solid=RED, **geometry)[..., 2]


def extent(mask):
    return mask.any(axis=0).sum(), mask.any(axis=1).sum()


def test_the_sky_is_constant():
    assert (draw(GREEN, BLUE, RED, orientation=0)[:10] == (153, 226, 249)).all()


@pytest.mark.parametrize(
    ("factor", "pixel"), [("floor", FLOOR_PIXEL), ("wall", WALL_PIXEL), ("solid", SOLID_PIXEL)]
)
def test_each_hue_colours_its_own_surface(factor, pixel):
    # Hue 0 is pure red, and hue 0.5 is green and blue in equal parts.
    red, cyan = draw(**{factor: RED}), draw(**{factor: CYAN})
    assert red[pixel][0] > 150 and red[pixel][1] == red[pixel][2] == 0
    assert cyan[pixel].tolist() == [0, red[pixel][0], red[pixel][0]]
    for other in {FLOOR_PIXEL, WALL_PIXEL, SOLID_PIXEL} - {pixel}:
        assert np.array_equal(red[other], cyan[other])


@pytest.mark.parametrize("shape", range(4))
def test_the_solid_is_centred_and_grows_with_scale(shape):
    masks = [silhouette(shape=shape, scale=scale) for scale in range(8)]
    assert all(np.array_equal(mask, mask[:, ::-1]) for mask in masks)
    assert (np.diff([mask.sum() for mask in masks]) > 0).all()


def test_shapes_have_their_proportions():
    cube, sphere, capsule = (silhouette(shape=shape) for shape in (CUBE, SPHERE, CAPSULE))
    assert cube.sum() == np.prod(extent(cube))
    # Only a disc packs its area this close to its centre.
    pixels = np.argwhere(sphere)
    furthest = np.linalg.norm(pixels - pixels.mean(axis=0), axis=1).max()
    assert furthest == pytest.approx(np.sqrt(len(pixels) / np.pi), abs=0.5)
    assert np.divide(*extent(capsule)) == pytest.approx(0.5, abs=0.05)


def test_the_camera_circles_the_solid():
    for shape in CYLINDER, SPHERE, CAPSULE:
        assert np.array_equal(silhouette(shape=shape, orientation=0), silhouette(shape=shape))
    left, right = (silhouette(shape=CUBE, orientation=end) for end in (0, 14))
    assert np.array_equal(left, right[:, ::-1])
    assert extent(left)[0] > extent(silhouette(shape=CUBE))[0]


def test_the_shadow_falls_to_the_right():
    floor = draw(shape=CAPSULE)[53, :, 0]
    assert floor[43] < 100 and floor[20] > 200


def test_all_geometries_differ():
    labels = np.array(list(product([RED], [RED], [RED], range(8), range(4), range(15))))
    assert len({image.tobytes() for image in shapes3d.render(labels)}) == 480


def test_likeness_to_real_images(reference_file):
    with np.load(reference_file("shapes3d_samples.npz")) as real:
        errors = np.abs(shapes3d.render(real["factors"]) - real["images"].astype(int))
    assert errors.mean() < 3
    assert errors.mean(axis=(1, 2, 3)).max() < 5
