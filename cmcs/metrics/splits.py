"""The exact best split of a tree node, found without trying most thresholds.

Each dimension is sorted once and cut into bins. A node's histogram holds, for each bin, the count,
sum and sum of squares of its residuals. That gives the gain of every split between bins, and an
upper bound on the gain of any split inside one. Only bins whose bound reaches the best gain so far
are searched row by row, so the result is that of trying every threshold.

The bound: the root of a split's gain is |⟨r, u⟩|, for the unit vector u that contrasts the two
sides. Write r as its bin means plus deviations. The means' share is largest at one of the bin's two
edges. By Cauchy–Schwarz the deviations add at most √(W · min(1, c n / (4 n_L n_R))), where W is
their sum of squares in the bin, c the bin's count and n = n_L + n_R the node's.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "nnan"})

COUNT, SUM, SQUARES = 0, 1, 2
# Closer values are equal, as in scikit-learn.
RESOLUTION = np.float32(1e-7)
# Gains that differ by a smaller share are tied.
TIE = 1e-9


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
    starts = [_bin_starts(column, size=int(np.sqrt(rows)) + 1) for column in values]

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


@compiled
def search(
    codes: SortedCodes,
    histogram: np.ndarray,
    residuals: np.ndarray,
    nodes: np.ndarray,
    node: int,
    work: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> float:
    """The largest drop in squared error among the rows with `nodes == node`; 0 if there is none.

    `histogram` is (3, D, B) and `work` is scratch space (3, D, B + 1). Each dimension that attains
    the drop gets it in `gains`, and in `cuts` the position in `order` where the right side starts.
    """
    counts, sums, squares = histogram[COUNT], histogram[SUM], histogram[SQUARES]
    dimensions, bins = counts.shape
    size = counts[0].sum()
    if size < 2:
        return 0.0
    mean = sums[0].sum() / size
    if squares[0].sum() / size - mean * mean <= 2.3e-16:
        return 0.0

    # At each edge: the rows to its left, the sum of their centred residuals, and the gain.
    left, excess, edge_gain = work[0], work[1], work[2]
    for d in range(dimensions):
        rows, total = 0.0, 0.0
        for b in range(bins):
            rows += counts[d, b]
            total += sums[d, b] - mean * counts[d, b]
            left[d, b + 1], excess[d, b + 1] = rows, total
        for b in range(bins + 1):
            balance = left[d, b] * (size - left[d, b])
            edge_gain[d, b] = excess[d, b] ** 2 * size / balance if balance > 0 else 0.0
        top, where = 0.0, 0
        for b in range(bins):
            if edge_gain[d, b] > top:
                top, where = edge_gain[d, b], b
        gains[d], cuts[d] = top, codes.edges[d, where]
    best = gains.max()

    for d in range(dimensions):
        for b in range(bins):
            count = counts[d, b]
            if count < 2 or not codes.divisible[d, b]:
                continue
            balance = min(
                left[d, b] * (size - left[d, b]), left[d, b + 1] * (size - left[d, b + 1])
            )
            leverage = size / max(4 * balance, count * size)
            deviations = (squares[d, b] * count - sums[d, b] ** 2) * leverage
            means = max(edge_gain[d, b], edge_gain[d, b + 1])
            # √means + √deviations < √best, without the roots.
            room = best * (1 - TIE) - means - deviations
            if room > 0 and room * room > 4 * means * deviations:
                continue

            rows, total, previous = left[d, b], excess[d, b], np.float32(3e38)
            for position in range(codes.edges[d, b], codes.edges[d, b + 1]):
                row = codes.order[d, position]
                if nodes[row] != node:
                    continue
                value = codes.values[d, position]
                scaled, balance = total * total * size, rows * (size - rows)
                if scaled > gains[d] * balance and value > previous + RESOLUTION:
                    gains[d], cuts[d] = scaled / balance, position
                rows, total, previous = rows + 1, total + (residuals[row] - mean), value
            best = max(best, gains[d])
    return best
