"""Distances over pairs of rows, without ever holding all the pairs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from cmcs.metrics.enriched.fits import lengths

# The period of a coordinate that lies on a line. The compiled code does not allow infinity.
NO_PERIOD = 1e300
MEDIAN_PAIRS = 500_000
_ROWS_A_CALL = 256


class Points(NamedTuple):
    """Values (N, D) and each coordinate's period (D,). A coordinate spans at most one period."""

    values: np.ndarray
    periods: np.ndarray

    def columns(self, block: Sequence[int]) -> "Points":
        return Points(self.values[:, block], self.periods[list(block)])

    def rows(self, rows: np.ndarray) -> "Points":
        return Points(self.values[rows], self.periods)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        result = np.empty(len(first))
        for start in range(0, len(first), 2**13):
            part = slice(start, start + 2**13)
            apart = np.abs(self.values[first[part]] - self.values[second[part]])
            result[part] = lengths(np.minimum(apart, self.periods - apart))
        return result


def excess(
    wide: Points, narrow: Points | None = None, mapped: Callable = map
) -> tuple[float, float]:
    """The max and the mean of max(0, wide distance − narrow distance), over all ordered pairs.

    `mapped` is the `map` that works through the rows.
    """
    if narrow is None:
        narrow = wide.columns([])
    arrays = wide.values.T.copy(), wide.periods, narrow.values.T.copy(), narrow.periods
    starts = range(0, len(wide.values), _ROWS_A_CALL)
    largest, totals = np.array(list(mapped(lambda start: _excess(*arrays, start), starts))).T
    return largest.max(), 2 * totals.sum() / len(wide.values) ** 2


def median_pairs(
    groups: Sequence[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ordered pairs within each group, and weights that make a group count by its rows.

    A group with more pairs than its share of `MEDIAN_PAIRS` is sampled.
    """
    firsts, seconds, weights = [], [], []
    for rows in groups:
        share = max(1, MEDIAN_PAIRS * len(rows) // sum(map(len, groups)))
        every = len(rows) ** 2
        pairs = np.arange(every) if every <= share else rng.integers(every, size=share)
        firsts.append(rows[pairs // len(rows)])
        seconds.append(rows[pairs % len(rows)])
        weights.append(np.full(len(pairs), len(rows) / len(pairs)))
    return np.concatenate(firsts), np.concatenate(seconds), np.concatenate(weights)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Midway between two values where the weight divides evenly, like the ordinary median."""
    order = np.argsort(values)
    below = np.cumsum(weights[order]) / weights.sum()
    return float(values[order[below.searchsorted([0.5 - 1e-9, 0.5 + 1e-9])]].mean())


@njit(cache=True, fastmath=True, nogil=True)
def _excess(
    wide: np.ndarray,
    wide_periods: np.ndarray,
    narrow: np.ndarray,
    narrow_periods: np.ndarray,
    start: int,
) -> tuple[float, float]:
    """The max and the sum, over the pairs of some rows from `start` on with every earlier row."""
    rows = min(wide.shape[1], start + _ROWS_A_CALL)
    outer, inner, largest, total = np.empty(rows), np.empty(rows), np.zeros(rows), np.zeros(rows)
    for row in range(start, rows):
        _squared_distances(wide, wide_periods, row, outer)
        _squared_distances(narrow, narrow_periods, row, inner)
        for other in range(row):
            lost = max(0.0, np.sqrt(outer[other]) - np.sqrt(inner[other]))
            largest[other] = max(largest[other], lost)
            total[other] += lost
    return largest.max(), total.sum()


@njit(cache=True, fastmath=True)
def _squared_distances(columns: np.ndarray, periods: np.ndarray, row: int, out: np.ndarray) -> None:
    """From `row` to every earlier row."""
    for other in range(row):
        out[other] = 0.0
    for d in range(len(columns)):
        column, value, period = columns[d], columns[d, row], periods[d]
        for other in range(row):
            apart = abs(column[other] - value)
            out[other] += min(apart, period - apart) ** 2
