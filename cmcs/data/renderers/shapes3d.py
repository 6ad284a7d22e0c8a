"""An imitation of 3D Shapes: one solid in a square room, under a spotlight and a headlight.

Scale, shape and orientation make 480 geometries. Each is ray-traced once, when first needed, into
the light that every material sends to every pixel; the three hues only tint those maps.

The solid stands at the origin, x is right, y is away from the camera at orientation 0°, and z is
up. Vectors are (3, rays) arrays. The lengths and lights are fitted to real images.
"""

from colorsys import hsv_to_rgb
from functools import cache

import numpy as np

REVISION: int = 1

SIZE = 64
SUPERSAMPLING = 2
SCALES = np.linspace(0.75, 1.25, 8)
ORIENTATIONS = np.radians(np.linspace(-30, 30, 15))
HUES = np.array([hsv_to_rgb(tenths / 10, 1, 1) for tenths in range(10)])
SKY_COLOUR = np.array([153, 226, 249]) / 255

CAMERA_DISTANCE = 7.4
CAMERA_HEIGHT = 2.0
CAMERA_PITCH = 0.0
FOCAL_LENGTH = 77.25
ROOM_HALF_WIDTH = 10.0
WALL_HEIGHT = 5.4

CUBE, CYLINDER, SPHERE, CAPSULE = range(4)
RADII = (0.9, 1.0, 1.12, 0.86)
HEIGHTS = (2.0, 2.0, 2.24, 3.45)

LAMP = (-3.0, -1.0, 12.0)
LAMP_FOCUS = 1.0
FLOOR, WALL, SOLID, SKY = range(4)
LIGHTING = ((0.25, 0.3, 0.8, 0.0), (0.2, 0.85, 0.1, 0.0), (0.3, 0.6, 0.6, 0.0))


def render(labels: np.ndarray) -> np.ndarray:
    """Draw (floor, wall, object hue, scale, shape, orientation) indices as (N, 64, 64, 3) uint8."""
    images = np.empty((len(labels), SIZE * SIZE, 3), np.uint8)
    palettes = np.empty((len(labels), 4, 3), np.float32)
    palettes[:, :SKY] = HUES[labels[:, :3]]
    palettes[:, SKY] = SKY_COLOUR
    for image, palette, geometry in zip(images, palettes, labels[:, 3:].tolist(), strict=True):
        image[:] = np.minimum(_light_maps(*geometry) @ palette + 0.5, 255)
    return images.reshape(-1, SIZE, SIZE, 3)


@cache
def _light_maps(scale: int, shape: int, orientation: int) -> np.ndarray:
    """How brightly each material shows in each pixel: (pixels, materials), 255 for full colour."""
    eye, rays = _camera(ORIENTATIONS[orientation])
    solid = shape, RADII[shape] * SCALES[scale], HEIGHTS[shape] * SCALES[scale]

    to_floor = np.where(rays[2] < 0, -eye[2] / rays[2], np.inf)
    to_wall = _between(eye[:2], rays[:2], -ROOM_HALF_WIDTH, ROOM_HALF_WIDTH)[1].min(axis=0)
    distances = np.stack([to_floor, to_wall, _distance_to_solid(eye, rays, *solid)])
    material = distances.argmin(axis=0)
    points = eye + rays * distances.min(axis=0)

    normals = np.zeros_like(points)
    normals[2, material == FLOOR] = 1
    normals[:2, material == WALL] = -_longest_axis(points[:2, material == WALL])
    normals[:, material == SOLID] = _solid_normals(points[:, material == SOLID], *solid)

    lamp = np.array(LAMP)[:, None]
    beams = _unit(points - lamp)
    lit = (material == SOLID) | np.isinf(_distance_to_solid(lamp, beams, *solid))
    spotlight = lit * np.maximum(-_dot(normals, beams), 0) * np.abs(_dot(beams, _unit(-lamp))) ** LAMP_FOCUS
    headlight = np.maximum(-_dot(normals, _unit(rays.mean(axis=1, keepdims=True))), 0)
    ambient, head, spot, ray = np.array(LIGHTING)[material].T
    light = ambient + head * headlight + spot * spotlight - ray * _dot(normals, rays)

    sky = (material == WALL) & (points[2] > WALL_HEIGHT)
    maps = np.zeros((len(light), 4))
    maps[np.arange(len(light)), np.where(sky, SKY, material)] = np.where(sky, 1, light)
    maps = maps.reshape(SIZE, SUPERSAMPLING, SIZE, SUPERSAMPLING, 4).sum(axis=1).sum(axis=2)
    return (255 / SUPERSAMPLING**2 * maps).reshape(-1, 4).astype(np.float32)


def _camera(angle: float) -> tuple[np.ndarray, np.ndarray]:
    """The eye and its unit rays, row by row. It circles the solid and faces it."""
    offsets = (np.arange(SIZE * SUPERSAMPLING) + 0.5) / SUPERSAMPLING - SIZE / 2
    right, up = (grid.ravel() for grid in np.meshgrid(offsets, -offsets))
    rays = np.stack([right, np.full_like(right, FOCAL_LENGTH), up + CAMERA_PITCH])
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return turn @ [[0], [-CAMERA_DISTANCE], [CAMERA_HEIGHT]], turn @ _unit(rays)


def _distance_to_solid(
    origin: np.ndarray, rays: np.ndarray, shape: int, radius: float, height: float
) -> np.ndarray:
    """How far each ray travels before it meets the solid; infinite where it misses."""
    if shape == CUBE:
        sides = _between(origin[:2], rays[:2], -radius, radius)
    else:
        sides = _within(origin[:2], rays[:2], radius)
    # A sphere is a capsule with no straight part.
    cap = radius if shape in (SPHERE, CAPSULE) else 0
    ends = _between(origin[2:], rays[2:], cap, height - cap)
    enter, leave = np.concatenate([sides, ends], axis=1)
    parts = [(enter.max(axis=0), leave.min(axis=0))]
    if cap:
        parts += [_within(origin - [[0], [0], [z]], rays, radius)[:, 0] for z in (cap, height - cap)]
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


def _solid_normals(points: np.ndarray, shape: int, radius: float, height: float) -> np.ndarray:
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
