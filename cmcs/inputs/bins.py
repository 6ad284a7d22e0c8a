"""The two rules that cut a continuous factor into levels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Binning = Literal["counts", "widths"]


def bin_edges(values: np.ndarray, bins: int | Sequence[float], binning: Binning) -> np.ndarray:
    """Increasing edges, the outer ones included. A value on an inner edge lies in the upper bin."""
    if isinstance(bins, int) and binning == "counts":
        return _equal_counts(np.sort(values), bins)
    # In the labels' own precision, so that a float32 0.7 lies on an edge of 0.7.
    return np.histogram_bin_edges(values, bins).astype(values.dtype)


def _equal_counts(ordered: np.ndarray, bins: int) -> np.ndarray:
    """Equal values share a bin. Where they would fill one, a cut moves to their nearer end."""
    shares, rows = np.arange(1, bins) / bins, len(ordered)
    quantiles = np.quantile(ordered.astype(np.float64), shares)
    start, end = (np.searchsorted(ordered, quantiles, side) for side in ("left", "right"))
    fills_a_bin = end - start > max(1, rows / bins - 1)
    end_is_nearer = (start == 0) | (start + end < 2 * rows * shares)
    cuts = np.unique(np.where(fills_a_bin & end_is_nearer & (end < rows), end, start))
    return ordered[[0, *cuts[cuts > 0], rows - 1]]
