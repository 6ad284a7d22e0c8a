"""Notices a factor that was spread over columns of 0 and 1, which would count as many factors."""

from collections.abc import Sequence

import numpy as np

from cmcs.inputs.labels import brief

# Independent columns that should overlap in this many rows rarely fail to by chance.
_EXPECTED_OVERLAP = 6


def one_hot_notes(ranks: np.ndarray, names: Sequence[str]) -> list[str]:
    """`ranks` is rows × factors. One column of a group may be missing, as with drop_first."""
    groups: list[list[int]] = []
    covered: list[np.ndarray] = []
    for factor in np.flatnonzero(ranks.max(axis=0) == 1).tolist():
        is_hot = ranks[:, factor] == 1
        for group, rows in zip(groups, covered, strict=True):
            if not np.any(rows & is_hot):
                group.append(factor)
                rows |= is_hot
                break
        else:
            groups.append([factor])
            covered.append(is_hot)
    notes = []
    for group in groups:
        counts = (ranks[:, group] == 1).sum(axis=0).astype(float)
        if (counts.sum() ** 2 - (counts**2).sum()) / (2 * len(ranks)) >= _EXPECTED_OVERLAP:
            notes.append(
                f"The columns {brief([repr(names[k]) for k in group], 6)} look one-hot: no row has "
                "two of them. Each counts as a factor, which lowers the scores. If they are the "
                "levels of one factor, give it as one column, as argmax does."
            )
    return notes
