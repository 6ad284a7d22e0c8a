"""Angles: differences on the circle, and moving the cut to where no code lies."""

import numpy as np

TURN = 2 * np.pi


def wrap(angles: np.ndarray) -> np.ndarray:
    """Reduce to [−π, π)."""
    return angles - TURN * np.floor(angles / TURN + 0.5)


def recut(angles: np.ndarray) -> np.ndarray:
    """Rotate each column so that the middle of its widest empty arc lies at ±π."""
    rotated = np.empty_like(angles)
    for dimension, column in enumerate(angles.T):
        ordered = np.sort(wrap(column - column.min() - np.pi)) + column.min() + np.pi
        arcs = np.diff(ordered, append=ordered[0] + TURN)
        # Evenly spaced levels tie up to rounding. The last arc is the caller's own cut: keep it.
        widest = np.flatnonzero(arcs >= arcs.max() - 1e-6)[-1]
        rotated[:, dimension] = wrap(column - (ordered[widest] + arcs[widest] / 2 - np.pi))
    return rotated


def only_shifted(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether `recut` carried no code across the cut."""
    return bool(np.ptp(after - before, axis=0).max() < np.pi)
