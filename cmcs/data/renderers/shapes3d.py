"""An imitation of 3D Shapes: one solid in a square room, under a spotlight and a headlight.

Scale, shape and orientation make 480 geometries. Each is ray-traced once, when first needed, into
the light that every material sends to every pixel; the three hues only tint those maps.

The solid stands at the origin, x is right, y is away from the camera at orientation 0°, and z is
up. Vectors are (3, rays) arrays. The lengths and lights are fitted to real images.
"""

from colorsys import hsv_to_rgb
from functools import cache
from typing import NamedTuple

import numpy as np

REVISION: int = 1

SIZE = 64
SUPERSAMPLING = 2
SCALES = np.linspace(0.75, 1.25, 8)
ORIENTATIONS = np.radians(np.linspace(-30, 30, 15))
HUES = np.rint([hsv_to_rgb(tenths / 10, 1, 255) for tenths in range(10)])
SKY_COLOUR = (153, 226, 249)
WHITE = (255, 255, 255)

CAMERA_DISTANCE = 7.401
CAMERA_HEIGHT = 2.012
FOCAL_LENGTH = 76.51
# From the solid to the side walls and to the back wall.
WALL_DISTANCES = (9.656, 10.284)
WALL_HEIGHT = 5.313

CUBE, CYLINDER, SPHERE, CAPSULE = range(4)
# Of each shape at scale 1. The cube's radius is half its side.
RADII = (0.928, 1.0, 1.131, 0.851)
HEIGHTS = (1.86, 2.013, 2.262, 3.475)

SPOTLIGHT_POSITION = (-2.193, 0.356, 12.133)
SPOTLIGHT_DIRECTION = (-0.264, 0.089, -1.0)
SPOTLIGHT_FOCUS = 2.27

FLOOR, WALL, SOLID, SKY, SHEEN = range(5)
# Of the floor, the walls and the solid.
AMBIENT = (0.319, 0.356, 0.39)
HEADLIGHT = (0.0, 0.573, 0.561)
SPOTLIGHT = (1.008, 0.389, 0.999)
# The white that the solid reflects wherever the spotlight reaches it.
SHEEN_STRENGTH = 0.121
# Light comes in whole steps and colours in whole levels, so float32 mixes them with no rounding,
# and the pixels do not depend on the linear algebra library.
LIGHT_STEPS = 256


class _Solid(NamedTuple):
    shape: int
    radius: float
    height: float


def render(labels: np.ndarray) -> np.ndarray:
    """Draw (floor, wall, object hue, scale, shape, orientation) indices as (N, 64, 64, 3) uint8."""
    palettes = np.empty((len(labels), 5, 3), np.float32)
    palettes[:, :SKY] = HUES[labels[:, :3]]
    palettes[:, SKY:] = SKY_COLOUR, WHITE
    images = np.empty((len(labels), SIZE * SIZE, 3), np.uint8)
    for image, palette, geometry in zip(images, palettes, labels[:, 3:].tolist(), strict=True):
        image[:] = (_light_maps(*geometry) @ palette).clip(0, 255)
    return images.reshape(-1, SIZE, SIZE, 3)


@cache
def _light_maps(scale: int, shape: int, orientation: int) -> np.ndarray:
    """How much of each palette colour every pixel shows: (pixels, 5)."""
    eye, rays = _camera(ORIENTATIONS[orientation])
    solid = _Solid(shape, RADII[shape] * SCALES[scale], HEIGHTS[shape] * SCALES[scale])
    material, points, normals = _trace(eye, rays, solid)

    facing, intensity = _spotlight(points, normals)
    intensity[(material != SOLID) & _in_shadow(points, solid)] = 0
    headlight = np.maximum(-_dot(normals, _unit(rays.mean(axis=1, keepdims=True))), 0)

    maps = np.zeros((5, len(material)))
    for surface in FLOOR, WALL, SOLID:
        light = HEADLIGHT[surface] * headlight + SPOTLIGHT[surface] * facing * intensity
        maps[surface] = (material == surface) * (AMBIENT[surface] + light)
    maps[SKY] = material == SKY
    maps[SHEEN] = ((material == SOLID) & (facing > 0)) * SHEEN_STRENGTH
    maps = maps.reshape(5, SIZE, SUPERSAMPLING, SIZE, SUPERSAMPLING).mean(axis=2).mean(axis=3)
    steps = np.rint(maps.reshape(5, -1).T * LIGHT_STEPS)
    return np.ascontiguousarray(steps / LIGHT_STEPS, np.float32)


def _trace(
    eye: np.ndarray, rays: np.ndarray, solid: _Solid
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The material, point and normal that each ray meets first."""
    to_floor = np.where(rays[2] < 0, -eye[2] / rays[2], np.inf)
    walls = np.vstack(WALL_DISTANCES)
    to_wall = ((np.sign(rays[:2]) * walls - eye[:2]) / rays[:2]).min(axis=0)
    distances = np.stack([to_floor, to_wall, _distance_to_solid(eye, rays, solid)])
    material = distances.argmin(axis=0)
    points = eye + rays * distances.min(axis=0)
    material[(material == WALL) & (points[2] > WALL_HEIGHT)] = SKY

    normals = np.zeros_like(points)
    normals[2, material == FLOOR] = 1
    normals[:2, material == WALL] = -_longest_axis(points[:2, material == WALL] / walls)
    normals[:, material == SOLID] = _solid_normals(points[:, material == SOLID], solid)
    return material, points, normals


def _spotlight(points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How squarely each point faces the spotlight, and the strength of its beam there."""
    beams = _unit(points - np.vstack(SPOTLIGHT_POSITION))
    on_axis = np.maximum(_dot(beams, _unit(np.vstack(SPOTLIGHT_DIRECTION))), 0)
    return np.maximum(-_dot(normals, beams), 0), on_axis**SPOTLIGHT_FOCUS


def _in_shadow(points: np.ndarray, solid: _Solid) -> np.ndarray:
    lamp = np.vstack(SPOTLIGHT_POSITION)
    return np.isfinite(_distance_to_solid(lamp, points - lamp, solid))


def _camera(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """The eye and its unit rays, row by row. It circles the solid and faces it."""
    offsets = (np.arange(SIZE * SUPERSAMPLING) + 0.5) / SUPERSAMPLING - SIZE / 2
    right, up = (grid.ravel() for grid in np.meshgrid(offsets, -offsets))
    rays = np.stack([right, np.full_like(right, FOCAL_LENGTH), up])
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return turn @ [[0], [-CAMERA_DISTANCE], [CAMERA_HEIGHT]], turn @ _unit(rays)


def _distance_to_solid(origin: np.ndarray, rays: np.ndarray, solid: _Solid) -> np.ndarray:
    """How far each ray travels before it meets the solid; infinite where it misses."""
    shape, radius, height = solid
    if shape == CUBE:
        sides = _between(origin[:2], rays[:2], -radius, radius)
    else:
        sides = _within(origin[:2], rays[:2], radius)
    # A sphere is a capsule with no straight part.
    cap = radius if shape in (SPHERE, CAPSULE) else 0
    ends = _between(origin[2:], rays[2:], cap, height - cap)
    enter, leave = np.concatenate([sides, ends], axis=1)
    parts = [np.stack([enter.max(axis=0), leave.min(axis=0)])]
    if cap:
        parts += [
            _within(origin - [[0], [0], [z]], rays, radius)[:, 0] for z in (cap, height - cap)
        ]
    return np.min([np.where(enter < leave, enter, np.inf) for enter, leave in parts], axis=0)


def _between(origin: np.ndarray, rays: np.ndarray, low: float, high: float) -> np.ndarray:
    """Where rays enter and leave the range from `low` to `high` of each axis: (2, axes, rays)."""
    at_low, at_high = (low - origin) / rays, (high - origin) / rays
    return np.stack([np.minimum(at_low, at_high), np.maximum(at_low, at_high)])


def _within(origin: np.ndarray, rays: np.ndarray, radius: float) -> np.ndarray:
    """Where rays enter and leave a centred disc or ball: (2, 1, rays), equal where they miss."""
    speed = _dot(rays, rays)
    nearest = -_dot(origin, rays) / speed
    half_chord = np.sqrt(np.maximum(nearest**2 - (_dot(origin, origin) - radius**2) / speed, 0))
    return np.stack([nearest - half_chord, nearest + half_chord])[:, None]


def _solid_normals(points: np.ndarray, solid: _Solid) -> np.ndarray:
    shape, radius, height = solid
    x, y, z = points
    if shape in (SPHERE, CAPSULE):
        return np.stack([x, y, z - np.clip(z, radius, height - radius)]) / radius
    sideways = _longest_axis(points[:2]) if shape == CUBE else points[:2] / radius
    on_top = np.isclose(z, height)
    return np.vstack([sideways * ~on_top, on_top])


def _longest_axis(vectors: np.ndarray) -> np.ndarray:
    return np.sign(vectors) * (np.abs(vectors) == np.abs(vectors).max(axis=0))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors))
