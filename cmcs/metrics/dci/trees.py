"""A regression tree with exact splits, grown without trying most thresholds.

Each dimension is sorted once and cut into bins. A node's histogram holds, for each bin, the count,
sum and sum of squares of its residuals. That gives the gain of every split between bins, and an
upper bound on the gain of any split inside one. Only bins whose bound reaches the best gain so far
are searched row by row, so the result is that of trying every threshold.

The bound: the root of a split's gain is |⟨r, u⟩|, for the unit vector u that contrasts the two
sides. Write r as its bin means plus deviations. The means' share is largest at one of the bin's two
edges. By Cauchy–Schwarz the deviations add at most √(W · min(1, c n / (4 n_L n_R))), where W is
their sum of squares in the bin, c the bin's count and n = n_L + n_R the node's.

Compiled functions that call each other stay in this one file: numba's cache watches no other.
"""

import numpy as np
from numba import njit

from cmcs.metrics.dci.sorted_codes import RESOLUTION, SortedCodes

compiled = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "nnan"}
)

DEPTH = 3
LEAVES = 2**DEPTH
COUNT, SUM, SQUARES = 0, 1, 2
# Gains that differ by a smaller share are tied.
TIE = 1e-9


@compiled
def grow(
    codes: SortedCodes,
    residuals: np.ndarray,
    test_columns: np.ndarray,
    tie_breaks: np.ndarray,
    histograms: np.ndarray,
    credit: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Grow one tree, add its gains to `credit`, and return each training and test row's leaf.

    A split gives one side a new number and leaves the other its parent's, so only the shorter side
    is visited, and the other's histogram follows by subtraction.
    """
    dimensions, rows = codes.order.shape
    nodes, test_nodes = np.zeros(rows, np.uint8), np.zeros(test_columns.shape[1], np.uint8)
    work = np.zeros((4, dimensions, codes.edges.shape[1]))
    gains, cuts = np.empty(dimensions), np.empty(dimensions, np.int64)
    moved = np.empty(rows, np.uint32)
    is_open = np.zeros(LEAVES, np.bool_)
    is_open[0] = True
    _count_all(codes, residuals, histograms[0])

    for depth in range(DEPTH):
        for node in range(2**depth):
            if not is_open[node]:
                continue
            best = _search(codes, histograms[node], residuals, nodes, node, work, gains, cuts)
            child = node + 2**depth
            is_open[node] = is_open[child] = best > 0
            if best <= 0:
                continue
            tied = np.flatnonzero(gains >= best * (1 - TIE))
            for d in tied:
                credit[d] += best / len(tied)
            d = tied[int(tie_breaks[child] * len(tied))]

            threshold = _threshold(codes.order[d], codes.values[d], cuts[d], nodes, node)
            moves_left = cuts[d] < rows // 2
            side = codes.order[d, : cuts[d]] if moves_left else codes.order[d, cuts[d] :]
            count = _relabel(side, nodes, node, child, moved)
            column = test_columns[d]
            for row in range(len(column)):
                moves = (test_nodes[row] == node) & ((column[row] <= threshold) == moves_left)
                test_nodes[row] = child if moves else test_nodes[row]
            if depth + 1 < DEPTH:
                _hand_over(codes, residuals, moved[:count], histograms[node], histograms[child])
    return nodes, test_nodes


@compiled
def _count_all(codes: SortedCodes, residuals: np.ndarray, histogram: np.ndarray) -> None:
    for d in range(histogram.shape[1]):
        order, edges = codes.order[d], codes.edges[d]
        for b in range(histogram.shape[2]):
            total, squares = 0.0, 0.0
            for position in range(edges[b], edges[b + 1]):
                residual = residuals[order[position]]
                total += residual
                squares += residual * residual
            histogram[COUNT, d, b] = edges[b + 1] - edges[b]
            histogram[SUM, d, b], histogram[SQUARES, d, b] = total, squares


@compiled
def _threshold(
    order: np.ndarray, values: np.ndarray, cut: int, nodes: np.ndarray, node: int
) -> float:
    """Midway between the node's own rows on either side of the cut."""
    below, above = cut - 1, cut
    while nodes[order[below]] != node:
        below -= 1
    while nodes[order[above]] != node:
        above += 1
    return values[below] / 2.0 + values[above] / 2.0


@compiled
def _relabel(side: np.ndarray, nodes: np.ndarray, node: int, child: int, moved: np.ndarray) -> int:
    """Move the node's rows in `side` to the child, list them in `moved`, and count them."""
    count = 0
    for row in side:
        moved[count] = row
        count += nodes[row] == node
    for row in moved[:count]:
        nodes[row] = child
    return count


@compiled
def _hand_over(
    codes: SortedCodes,
    residuals: np.ndarray,
    rows: np.ndarray,
    parent: np.ndarray,
    child: np.ndarray,
) -> None:
    """Take `rows` out of the parent's histogram, and make the child's from them."""
    child.fill(0.0)
    for row in rows:
        residual = residuals[row]
        for d in range(child.shape[1]):
            b = codes.bins[row, d]
            child[COUNT, d, b] += 1
            child[SUM, d, b] += residual
            child[SQUARES, d, b] += residual * residual
    remaining, taken = parent.ravel(), child.ravel()
    for entry in range(len(taken)):
        remaining[entry] -= taken[entry]


@compiled
def _search(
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

    `histogram` is (3, D, B) and `work` is scratch space (4, D, B + 1). Each dimension that attains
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

    left, excess, edge_gain, bounds = work[0], work[1], work[2], work[3, 0]
    for d in range(dimensions):
        edge = _best_edge(counts[d], sums[d], size, mean, left[d], excess[d], edge_gain[d])
        gains[d], cuts[d] = edge_gain[d, edge], codes.edges[d, edge]
    best = gains.max()

    for d in range(dimensions):
        _bound(counts[d], sums[d], squares[d], size, left[d], edge_gain[d], bounds)
        order, values, edges = codes.order[d], codes.values[d], codes.edges[d]
        for b in range(bins):
            if bounds[b] < best * (1 - TIE) or not codes.divisible[d, b]:
                continue
            rows, total, previous, gain = left[d, b], excess[d, b], np.float32(3e38), gains[d]
            for position in range(edges[b], edges[b + 1]):
                row = order[position]
                if nodes[row] != node:
                    continue
                scaled, balance = total * total * size, rows * (size - rows)
                if scaled > gain * balance and values[position] > previous + RESOLUTION:
                    gain, cuts[d] = scaled / balance, position
                rows, total, previous = rows + 1, total + (residuals[row] - mean), values[position]
            gains[d], best = gain, max(best, gain)
    return best


@compiled
def _best_edge(
    counts: np.ndarray,
    sums: np.ndarray,
    size: float,
    mean: float,
    left: np.ndarray,
    excess: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Fill in, for each edge, the rows to its left, their centred residuals' sum, and the gain."""
    rows, total = 0.0, 0.0
    for b in range(len(counts)):
        rows += counts[b]
        total += sums[b] - mean * counts[b]
        left[b + 1], excess[b + 1] = rows, total
    for b in range(len(gains)):
        balance = left[b] * (size - left[b])
        gains[b] = excess[b] ** 2 * size * min(balance, 1.0) / max(balance, 1.0)
    top, edge = 0.0, 0
    for b in range(len(gains)):
        if gains[b] > top:
            top, edge = gains[b], b
    return edge


@compiled
def _bound(
    counts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    size: float,
    left: np.ndarray,
    edge_gains: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill in the most that a split inside each bin can gain."""
    for b in range(len(counts)):
        balance = min(left[b] * (size - left[b]), left[b + 1] * (size - left[b + 1]))
        leverage = size / max(4 * balance, counts[b] * size, 1.0)
        deviations = max(0.0, squares[b] * counts[b] - sums[b] ** 2) * leverage
        means = max(edge_gains[b], edge_gains[b + 1])
        bounds[b] = (means + deviations + 2 * np.sqrt(means * deviations)) * (counts[b] > 1)
