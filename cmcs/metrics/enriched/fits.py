"""The affine map that best predicts targets, in three senses. Each function returns residuals.

With no inputs the map is a single point, and the three give a centroid, a geometric median and the
centre of the smallest ball. So they serve product approximation as well as the left inverse.
"""

import numpy as np

_ROWS_ADDED = 200


def affine_basis(inputs: np.ndarray) -> np.ndarray:
    """Orthogonal columns, of mean square 1, that span a constant and the inputs (N, D ≥ 0)."""
    varying = inputs[:, np.ptp(inputs, axis=0) > 0]
    design = np.c_[np.ones(len(inputs)), (varying - varying.mean(axis=0)) / varying.std(axis=0)]
    vectors, sizes, _ = np.linalg.svd(design, full_matrices=False)
    # Smaller directions are the rounding errors of 32-bit codes.
    return vectors[:, sizes > 1e-6 * sizes[0]] * np.sqrt(len(inputs))


def least_squares(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return targets - basis @ (basis.T @ targets / len(basis))


def least_mean_distance(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Weiszfeld's reweighting. A shrinking floor under the distances keeps it from sticking."""
    residuals = least_squares(basis, targets)
    distances = lengths(residuals)
    floor = scale = distances.mean()
    if scale == 0:
        return residuals
    for _ in range(500):
        weighted = basis.T / np.maximum(distances, floor)
        residuals = residuals - basis @ np.linalg.solve(weighted @ basis, weighted @ residuals)
        before, distances = distances.mean(), lengths(residuals)
        if floor <= 1e-8 * scale and before - distances.mean() < 1e-9 * scale:
            break
        floor = max(0.7 * floor, 1e-8 * scale)
    return residuals


def least_max_distance(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve on a few rows, add the rows that this leaves worst off, and repeat until none is."""
    start = least_squares(basis, targets)
    scale = lengths(start).max()
    if scale == 0:
        return start
    residuals = start = start / scale
    chosen, bound = np.zeros(len(start), bool), 0.0
    while len(worse := np.flatnonzero(lengths(residuals) > bound + 1e-6)):
        chosen[worse[np.argsort(lengths(residuals[worse]))[-_ROWS_ADDED:]]] = True
        residuals = start - basis @ _minimax_weights(basis[chosen], start[chosen])
        bound = lengths(residuals[chosen]).max()
    return residuals * scale


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("nd,nd->n", vectors, vectors))


def _minimax_weights(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Minimise t subject to ‖y − Wᵀx‖² ≤ t, for ‖y‖ ≤ 1, by a primal-dual interior-point method."""
    rows, shape = len(basis), (basis.shape[1], targets.shape[1])
    weights, duals = np.zeros(shape), np.full(rows, 1 / rows)
    residuals, slack = targets, 2 - lengths(targets) ** 2
    step = 0.0
    for _ in range(300):
        gap = duals @ slack
        if gap < 1e-8:
            break
        # After a short step, return to the central path before closing the gap further.
        aim = gap / rows * max(0.1, 1 - step)
        # Each slack's gradient with respect to (W, t).
        slopes = np.c_[
            2 * (basis[:, :, None] * residuals[:, None]).reshape(rows, -1), np.ones(rows)
        ]
        hessian = (slopes.T * (duals / slack)) @ slopes
        curvature = 2 * (basis.T * duals) @ basis + 1e-9 * np.eye(shape[0])
        hessian[:-1, :-1] += np.kron(curvature, np.eye(shape[1]))
        descent = slopes.T @ (aim / slack)
        descent[-1] -= 1
        move = np.linalg.solve(hessian, descent)
        dual_move = (aim - duals * (slopes @ move)) / slack - duals

        # Along the move each slack is a parabola. Stop short of its root, and of any dual's.
        shift = basis @ move[:-1].reshape(shape)
        rise, bend = slopes @ move, lengths(shift) ** 2
        reach = (np.sqrt(rise**2 + 4 * bend * slack) - rise) / (2 * slack)
        step = 0.9 / max(0.9, reach.max(), (-dual_move / duals).max())
        weights += step * move[:-1].reshape(shape)
        residuals, duals = residuals - step * shift, duals + step * dual_move
        slack = slack + step * rise - step**2 * bend
    return weights
