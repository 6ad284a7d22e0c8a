"""Codes with the faults of trained ones, for the metrics' benchmarks."""

import numpy as np

DSPRITES = (3, 6, 40, 32, 32)


def grid(levels: tuple[int, ...]) -> np.ndarray:
    return np.indices(levels, dtype=np.int16).reshape(len(levels), -1).T


def trained_looking_codes(factors: np.ndarray) -> np.ndarray:
    """Ten dimensions for five factors: bent, mixed, periodic, nearly duplicated, and unused."""
    shape, size, turn, x, y = (2 * factors / factors.max(axis=0) - 1).T
    signal = [
        np.tanh(1.5 * x) + 0.1 * y,
        y + 0.2 * y**3 - 0.1 * x * size,
        size + 0.4 * shape,
        0.6 * shape**2 - 0.3 * size,
        np.sin(np.pi * turn * (2 + shape)) * (0.6 + 0.2 * size),
        np.cos(np.pi * turn * (2 + shape)) * (0.6 + 0.2 * size),
        0.9 * x + 0.1 * np.sin(3 * y),
    ]
    codes = np.random.default_rng(0).standard_normal((len(factors), 10), np.float32)
    codes *= np.float32([0.03, 0.03, 0.1, 0.2, 0.1, 0.1, 0.05, 0.01, 0.01, 0.01])
    codes[:, :7] += np.stack(signal, axis=1)
    return codes
