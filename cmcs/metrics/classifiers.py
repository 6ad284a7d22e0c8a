"""The two linear classifiers that the reference implementations take from scikit-learn.

They are written out so that no score moves with that library's defaults, and no job waits for it
to load. Labels are 0, 1, ..., each present. The tests compare both with scikit-learn.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

_SVM_C = 0.01


def logistic_regression(
    inputs: np.ndarray, labels: np.ndarray, *, penalty: float, balanced: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """Minimise the summed log-loss + penalty · ‖W‖² / 2, stopping where scikit-learn does.

    Returns a function from rows to log-probabilities, classes × rows.
    """
    counts, rows = np.bincount(labels), np.arange(len(labels))
    shares = 1 / (len(counts) * counts[labels]) if balanced else np.full(len(rows), 1 / len(rows))
    # With two classes, only the second has weights.
    free = 1 if len(counts) == 2 else len(counts)
    decay = np.r_[np.full(inputs.shape[1], penalty / len(rows)), 0]
    design = _with_ones(inputs)

    def log_probabilities(weights: np.ndarray, design: np.ndarray) -> np.ndarray:
        logits = np.zeros((len(counts), len(design)))
        np.matmul(weights.reshape(free, -1), design.T, out=logits[-free:])
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        return logits

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, logs = flat.reshape(free, -1), log_probabilities(flat, design)
        loss = (decay * weights**2).sum() / 2 - shares @ logs[labels, rows]
        errors = np.exp(logs, out=logs)
        errors[labels, rows] -= 1
        return loss, (errors[-free:] @ (design * shares[:, None]) + decay * weights).ravel()

    limits = {"maxiter": 100, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
    start = np.zeros(free * design.shape[1])
    best = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=limits).x
    return lambda unseen: log_probabilities(best, _with_ones(unseen))


def svm_predictions(values: np.ndarray, labels: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """Classify by one number, as LinearSVC(C=0.01, class_weight="balanced") does."""
    counts = np.bincount(labels)
    costs = _SVM_C * len(labels) / (len(counts) * counts[labels])
    if len(counts) == 2:
        intercept, slope = _svm_line(values, labels == 1, costs)
        return (intercept + slope * unseen > 0).astype(int)
    # One class against the rest, where only that class's rows are reweighted.
    sides = (labels == c for c in range(len(counts)))
    lines = [_svm_line(values, side, np.where(side, costs, _SVM_C)) for side in sides]
    return (np.c_[np.ones(len(unseen)), unseen] @ np.transpose(lines)).argmax(axis=1)


def _svm_line(values: np.ndarray, positive: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Minimise ‖w‖² / 2 + Σ cost · max(0, 1 − sign · (w₀ + w₁ x))² by damped Newton steps."""
    signs = np.where(positive, 1.0, -1.0)
    signed = np.array([signs, signs * values])

    def objective(line: np.ndarray) -> float:
        return line @ line / 2 + costs @ np.maximum(0, 1 - line @ signed) ** 2

    line = np.zeros(2)
    for _ in range(50):
        inside = line @ signed < 1
        weighted = signed * (2 * costs * inside)
        hessian = weighted @ signed.T
        # The diagonal must outweigh rounding, even for a huge constant input.
        hessian += np.diag(1 + 1e-14 * hessian.diagonal())
        target = np.linalg.solve(hessian, weighted.sum(axis=1))
        if np.array_equal(target @ signed < 1, inside):
            return target
        before = objective(line)
        while objective(target) > before and not np.allclose(target, line, atol=0):
            target = (target + line) / 2
        line = target
    return line


def _with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.c_[inputs, np.ones(len(inputs))]
