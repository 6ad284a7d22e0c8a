"""A replica of dSprites: a pixel is white when its centre lies inside the shape.

Lengths are in pixels at scale 1, with x right and y down, and are fitted to real images.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.chebyshev import chebval

REVISION: int = 1

SIZE = 64
SCALES = np.linspace(0.5, 1, 6)
# Anticlockwise on screen. As in the real set, the last orientation repeats the first.
ANGLES = 2 * np.pi * (np.arange(40) % 39) / 39
CENTRES = np.linspace(16, 48, 32)

SQUARE_HALF_SIDE = 9.6
ELLIPSE_SEMI_AXES = (12.763, 7.216)
# The heart is the curve (sin³t, 13 cos t − 5 cos 2t − 2 cos 3t − cos 4t), stretched and raised.
HEART_COSINES = np.array([0, 13, -5, -2, -1], np.float32)
HEART_HALF_WIDTH = 9.593
HEART_STRETCH = 0.662
HEART_RISE = 1.438

# No shape reaches further from its centre, so only a patch of each image needs testing.
REACH = 14
# Few enough for the temporary arrays to stay in the processor's cache.
ROWS_AT_ONCE = 64


def render(labels: np.ndarray) -> np.ndarray:
    """Draw (shape, scale, orientation, x, y) indices as (N, 64, 64, 1) uint8, 0 or 255."""
    images = np.zeros((len(labels), SIZE, SIZE), np.uint8)
    patches = sliding_window_view(images, (2 * REACH, 2 * REACH), axis=(1, 2), writeable=True)
    centres = CENTRES[labels[:, 3:]]
    corners = np.rint(centres).astype(int) - REACH
    for shape, contains in enumerate((_in_square, _in_ellipse, _in_heart)):
        of_shape = np.flatnonzero(labels[:, 0] == shape)
        for start in range(0, len(of_shape), ROWS_AT_ONCE):
            rows = of_shape[start : start + ROWS_AT_ONCE]
            scales, angles = SCALES[labels[rows, 1]], ANGLES[labels[rows, 2]]
            inside = contains(*_upright(corners[rows] - centres[rows], scales, angles))
            patches[rows, corners[rows, 1], corners[rows, 0]] = inside * np.uint8(255)
    return images[..., None]


def _upright(
    corners: np.ndarray, scales: np.ndarray, angles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's pixel centres with rotation and scale undone; `corners` is from the centre."""
    offsets = (corners[:, :, None] + np.arange(2 * REACH) + 0.5).astype(np.float32)
    x, y = offsets[:, 0, None, :], offsets[:, 1, :, None]
    cos, sin = ([np.cos(angles), np.sin(angles)] / scales).astype(np.float32)[..., None, None]
    return x * cos - y * sin, x * sin + y * cos


def _in_square(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(x), np.abs(y)) < SQUARE_HALF_SIDE


def _in_ellipse(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x / ELLIPSE_SEMI_AXES[0]) ** 2 + (y / ELLIPSE_SEMI_AXES[1]) ** 2 < 1


def _in_heart(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # Each x meets the curve at t and at π − t. A sum of cos kt is a Chebyshev series in cos t.
    sin_squared = np.cbrt((x / HEART_HALF_WIDTH) ** 2)
    cos = np.sqrt(np.maximum(1 - sin_squared, 0))
    height = -(y + HEART_RISE) / HEART_STRETCH
    return (chebval(-cos, HEART_COSINES) < height) & (height < chebval(cos, HEART_COSINES))
