"""Gives dimensions to factors, and brings both to a common scale."""

from typing import NamedTuple

import numpy as np

from cmcs.metrics.circle import TURN
from cmcs.metrics.enriched.pairs import NO_PERIOD, Points
from cmcs.metrics.sample import ACTIVE_SD, Sample


class Aligned(NamedTuple):
    """The sampled rows, as Zhang and Sugiyama's metrics measure them."""

    codes: Points
    factors: Points  # from 0 to 1
    ranks: np.ndarray
    blocks: list[list[int]]
    active: np.ndarray  # whether each dimension is in use
    notes: list[str]


def align(sample: Sample) -> Aligned:
    codes, ranks = sample.subset()
    top = sample.factors.max(axis=0)
    factors = ranks / top
    active = codes.std(axis=0) >= ACTIVE_SD

    owners = _explained_variance(codes, ranks).argmax(axis=1)
    if (blocks := sample.blocks) is None:
        blocks = [np.flatnonzero(active & (owners == k)).tolist() for k in range(len(top))]
    for factor, block in enumerate(blocks):
        owners[block] = factor

    scales, notes = np.ones(codes.shape[1]), sample.subset_notes()
    if sample.settings.rescale:
        scales[active] = factors.std(axis=0)[owners[active]] / codes.std(axis=0)[active]
        notes.append("The enriched metrics give each active dimension the spread of its factor.")
    code_periods = TURN * scales if sample.circular else np.full(len(scales), NO_PERIOD)
    is_cyclic = [sample.circular and name in sample.cyclic for name in sample.names]
    # In a cycle, the last level is one step short of the first.
    factor_periods = np.where(is_cyclic, 1 + 1 / top, NO_PERIOD)
    scaled = Points(codes * scales, code_periods)
    return Aligned(scaled, Points(factors, factor_periods), ranks, blocks, active, notes)


def _explained_variance(codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The variance of each dimension's per-level means, dimensions × factors."""
    explained = np.empty((codes.shape[1], ranks.shape[1]))
    for j, k in np.ndindex(explained.shape):
        counts = np.maximum(np.bincount(ranks[:, k]), 1)
        explained[j, k] = (np.bincount(ranks[:, k], codes[:, j]) / counts)[ranks[:, k]].var()
    # Rounded, so that the lowest index wins a tie whatever the rounding errors.
    return np.round(explained / np.maximum(codes.var(axis=0), 1e-300)[:, None], 12)
