"""How far the points of one fibre lie from their best centre."""

from typing import NamedTuple

import numpy as np

from cmcs.metrics.enriched.fits import least_max_distance, least_mean_distance, lengths
from cmcs.metrics.enriched.pairs import NO_PERIOD, Points


class Spread(NamedTuple):
    radius: float  # of the smallest ball
    deviations: np.ndarray  # each point's distance to the geometric median
    variance: float


def spread(fibre: Points) -> Spread:
    values, periods = fibre
    on_circle = (periods < NO_PERIOD).any()
    if len(periods) == 1:
        line = values[:, 0]
        return _on_circle(line, periods[0]) if on_circle else _on_line(line)
    if on_circle:
        values = embedded(fibre)
    constant = np.ones((len(values), 1))
    return Spread(
        lengths(least_max_distance(constant, values)).max(),
        lengths(least_mean_distance(constant, values)),
        values.var(axis=0).sum(),
    )


def embedded(points: Points) -> np.ndarray:
    """Each periodic coordinate as a point on a circle whose circumference is its period."""
    periodic = points.periods < NO_PERIOD
    radii = points.periods[periodic] / (2 * np.pi)
    angles = points.values[:, periodic] / radii
    return np.c_[points.values[:, ~periodic], radii * np.cos(angles), radii * np.sin(angles)]


def _on_line(values: np.ndarray) -> Spread:
    return Spread(np.ptp(values) / 2, np.abs(values - np.median(values)), values.var())


def _on_circle(values: np.ndarray, period: float) -> Spread:
    """Each of the n cuts unrolls the circle onto a line, and the best cut gives the answer."""
    count = len(values)
    twice = np.sort(values) - values.mean()
    twice = np.r_[twice, twice + period]
    sums, squares = np.cumsum(np.r_[0, twice]), np.cumsum(np.r_[0, twice**2])
    start = np.arange(count)
    end, half = start + count, count // 2

    ranges = twice[end - 1] - twice[start]
    deviations = (sums[end] - sums[end - half]) - (sums[start + half] - sums[start])
    variances = squares[end] - squares[start] - (sums[end] - sums[start]) ** 2 / count
    return Spread(
        ranges.min() / 2,
        _on_line(twice[deviations.argmin() :][:count]).deviations,
        twice[variances.argmin() :][:count].var(),
    )
