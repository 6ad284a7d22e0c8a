"""cLPR: a cube with coloured faces and corner dots, in orthographic view, under three rotations.

The scene is that of Yvan Scher's generator (MIT licence): x is right, y is down and z points away
from the viewer. It is drawn large and then shrunk.
"""

from itertools import product

import numpy as np
from PIL import Image, ImageDraw

REVISION: int = 1

SIZE = 64
SHRINK = 4
CANVAS_SIZE = SHRINK * SIZE
ANGLE_STEP = 0.1
SIDE = 100
DOT_RADIUS = 4
# How far colour spreads past a corner: its dot, then the reach of the bicubic filter.
BLEED = DOT_RADIUS + 2 * SHRINK
BACKGROUND = (10, 10, 50)

# The bits of a corner's number say whether its x, y and z are high.
CORNERS = np.array(list(product((-SIDE / 2, SIDE / 2), repeat=3)))
CORNER_COLOURS = (
    (0, 255, 0),
    (255, 255, 0),
    (0, 255, 255),
    (150, 150, 255),
    (255, 0, 0),
    (0, 100, 255),
    (255, 200, 255),
    (255, 255, 255),
)
# Corners in order round the face, and its colour: low x, high x, low y, high y, low z, high z.
FACES = (
    ([0, 1, 3, 2], (255, 0, 0)),
    ([4, 5, 7, 6], (0, 255, 0)),
    ([0, 1, 5, 4], (0, 0, 255)),
    ([2, 3, 7, 6], (255, 255, 0)),
    ([0, 2, 6, 4], (255, 0, 255)),
    ([1, 3, 7, 5], (0, 255, 255)),
)


def render(labels: np.ndarray) -> np.ndarray:
    """Draw indices of the (x, y, z) rotation angles as (N, 64, 64, 3) uint8."""
    x, y, z = (_rotations(axis, labels[:, axis] * ANGLE_STEP) for axis in range(3))
    images = np.tile(np.full((SIZE, SIZE, 3), BACKGROUND, np.uint8), (len(labels), 1, 1, 1))
    for image, corners in zip(images, CORNERS @ x @ y @ z, strict=True):
        # Shrinking takes most of the time, so leave out the margins that the cube cannot touch.
        left, top = ((CANVAS_SIZE / 2 - corners[:, :2].max(axis=0) - BLEED) // SHRINK).astype(int)
        width, height = SIZE - 2 * left, SIZE - 2 * top
        box = SHRINK * left, SHRINK * top, SHRINK * (left + width), SHRINK * (top + height)
        cube = _draw_cube(corners).resize((width, height), Image.Resampling.BICUBIC, box)
        image[top : top + height, left : left + width] = cube
    return images


def _rotations(axis: int, angles: np.ndarray) -> np.ndarray:
    """The usual (N, 3, 3) matrices about one axis. On row vectors they turn by minus the angle."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angles)
    matrices[:, second, first] = np.sin(angles)
    matrices[:, first, second] = -np.sin(angles)
    return matrices


def _draw_cube(corners: np.ndarray) -> Image.Image:
    canvas = Image.new("RGB", (CANVAS_SIZE, CANVAS_SIZE), BACKGROUND)
    pen = ImageDraw.Draw(canvas)
    points = (corners[:, :2] + CANVAS_SIZE / 2).astype(int).tolist()
    depths = corners[:, 2].tolist()
    # A face points at the viewer when its middle is nearer than the cube's.
    visible = [(face, colour) for face, colour in FACES if depths[face[0]] + depths[face[2]] < 0]
    for face, colour in visible:
        pen.polygon([tuple(points[corner]) for corner in face], colour)
    for corner in sorted({corner for face, _ in visible for corner in face}):
        x, y = points[corner]
        box = x - DOT_RADIUS, y - DOT_RADIUS, x + DOT_RADIUS - 1, y + DOT_RADIUS - 1
        pen.ellipse(box, CORNER_COLOURS[corner])
    return canvas
