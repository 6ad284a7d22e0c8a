"""scikit-learn's GradientBoostingClassifier at its defaults, compiled for DCI.

One difference is deliberate. Where dimensions tie for a split, scikit-learn credits one of them at
random. Here they share the credit, which is the average over its seeds.
"""

import numpy as np

from cmcs.metrics.splits import COUNT, SQUARES, SUM, TIE, SortedCodes, compiled, search, sort_codes

ROUNDS, DEPTH, RATE = 100, 3, 0.1
LEAVES = 2**DEPTH
# How far scores may move before their exponentials are taken afresh, well short of overflow.
_SAFE_DRIFT = 100.0


def boost(
    codes: np.ndarray, factors: np.ndarray, test_codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit one classifier a factor. Returns importance (D, K) and predictions (test rows, K)."""
    ordered = sort_codes(codes)
    test_columns = np.ascontiguousarray(test_codes.T, dtype=np.float32)
    importance = np.zeros((codes.shape[1], factors.shape[1]))
    predicted = np.empty((len(test_codes), factors.shape[1]), factors.dtype)
    for factor, levels in enumerate(factors.T):
        classes, labels = np.unique(levels, return_inverse=True)
        credit, test_scores = _fit(ordered, labels, test_columns)
        importance[:, factor] = credit / (credit.sum() or 1)
        predicted[:, factor] = classes[test_scores.argmax(axis=0)]
    return importance, predicted


def _fit(
    codes: SortedCodes, labels: np.ndarray, test_columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    prior = np.log(np.bincount(labels) / len(labels))[:, None]
    classes, (dimensions, bins) = len(prior), codes.divisible.shape
    scores = prior.repeat(len(labels), axis=1)
    test_scores = prior.repeat(test_columns.shape[1], axis=1)
    members = labels == np.arange(classes)[:, None]
    # Two classes need one tree a round: the first one's score stays put, and the other's is a logit.
    grown, rate = ([1], RATE) if classes == 2 else (range(classes), RATE * (1 - 1 / classes))

    credit = np.zeros(dimensions)
    histograms = np.empty((LEAVES // 2, 3, dimensions, bins))
    tie_breaks = np.random.default_rng(0).random((ROUNDS, classes, LEAVES))
    drift = np.inf
    for round_ in range(ROUNDS):
        # Between these refreshes each leaf multiplies its rows' odds, which saves nearly every exp.
        if drift > _SAFE_DRIFT:
            odds, drift = np.exp(scores - scores.max(axis=0)), 0.0
        scale, largest = 1 / odds.sum(axis=0), 0.0
        for c in grown:
            residuals = members[c] - odds[c] * scale
            leaves, test_leaves = _grow(
                codes, residuals, test_columns, tie_breaks[round_, c], histograms, credit
            )
            steps = rate * _newton_steps(leaves, residuals)
            _move(steps, leaves, scores[c], odds[c], test_leaves, test_scores[c])
            largest = max(largest, np.abs(steps).max())
        drift += largest
    return credit, test_scores


@compiled
def _grow(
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
    work = np.zeros((3, dimensions, codes.edges.shape[1]))
    gains, cuts = np.empty(dimensions), np.empty(dimensions, np.int64)
    moved = np.empty(rows, np.uint32)
    is_open = np.zeros(LEAVES, np.bool_)
    is_open[0] = True
    _count_all(codes, residuals, histograms[0])

    for depth in range(DEPTH):
        for node in range(2**depth):
            if not is_open[node]:
                continue
            best = search(codes, histograms[node], residuals, nodes, node, work, gains, cuts)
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
def _newton_steps(leaves: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Σ r / Σ p (1 − p) for each leaf. Whatever a row's class, p (1 − p) = |r| (1 − |r|)."""
    slope, curvature = np.zeros(LEAVES), np.zeros(LEAVES)
    for row in range(len(leaves)):
        size = abs(residuals[row])
        slope[leaves[row]] += residuals[row]
        curvature[leaves[row]] += size * (1 - size)
    for leaf in range(LEAVES):
        slope[leaf] = slope[leaf] / curvature[leaf] if curvature[leaf] > 1e-150 else 0.0
    return slope


@compiled
def _move(
    steps: np.ndarray,
    leaves: np.ndarray,
    scores: np.ndarray,
    odds: np.ndarray,
    test_leaves: np.ndarray,
    test_scores: np.ndarray,
) -> None:
    # A step beyond the safe drift forces a refresh, so its ratio is never used.
    ratios = np.exp(np.minimum(steps, _SAFE_DRIFT))
    for row in range(len(leaves)):
        scores[row] += steps[leaves[row]]
        odds[row] *= ratios[leaves[row]]
    for row in range(len(test_leaves)):
        test_scores[row] += steps[test_leaves[row]]
