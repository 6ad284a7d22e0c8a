"""Codes sorted once and cut into bins, for all the trees that DCI grows on them."""

from typing import NamedTuple

import numpy as np

# Closer values are equal, as in scikit-learn.
RESOLUTION = np.float32(1e-7)


class SortedCodes(NamedTuple):
    """D dimensions of N rows, in at most B bins each. Unused bins are empty."""

    order: np.ndarray  # (D, N) the rows, by ascending value
    values: np.ndarray  # (D, N) their values, as float32
    edges: np.ndarray  # (D, B + 1) the position in `order` at which each bin starts
    divisible: np.ndarray  # (D, B) whether a threshold fits inside the bin
    bins: np.ndarray  # (N, D) each row's bin


def sort_codes(codes: np.ndarray) -> SortedCodes:
    columns = np.ascontiguousarray(codes.T, dtype=np.float32)
    dimensions, rows = columns.shape
    order = np.argsort(columns, axis=1, kind="stable")
    values = np.take_along_axis(columns, order, axis=1)
    # Small bins tighten the bounds and large ones shorten the histograms. Only speed depends on it.
    size = max(16, int(0.4 * np.sqrt(rows)))
    starts = [_bin_starts(column, size) for column in values]

    edges = np.full((dimensions, max(map(len, starts)) + 1), rows)
    bins = np.empty((rows, dimensions), np.uint16)
    for dimension, start in enumerate(starts):
        edges[dimension, : len(start)] = start
        bins[order[dimension], dimension] = start.searchsorted(np.arange(rows), "right") - 1
    lowest = np.take_along_axis(values, np.minimum(edges[:, :-1], rows - 1), axis=1)
    highest = np.take_along_axis(values, edges[:, 1:] - 1, axis=1)
    divisible = highest > lowest + RESOLUTION
    return SortedCodes(order.astype(np.uint32), values, edges.astype(np.uint32), divisible, bins)


def _bin_starts(values: np.ndarray, size: int) -> np.ndarray:
    """Bins of about `size` rows that never part equal values. A long run gets its own bin."""
    runs = np.flatnonzero(np.r_[True, values[1:] > values[:-1] + RESOLUTION])
    is_long = np.diff(runs, append=len(values)) >= size
    return runs[is_long | (np.diff(runs // size, prepend=-1) > 0)]
