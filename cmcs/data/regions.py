"""Which rows a split holds out, and which it sets aside for validation, given their labels."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from cmcs.data.factors import UNLABELLED
from cmcs.settings import Settings

# The stored labels that each factor may have. A row meets it if all of its labels match.
Condition = dict[str, tuple[int, ...]]
# Each factor's stored labels: one for each row, or along one axis of a full grid.
Columns = Mapping[str, np.ndarray]


class RandomShare(Settings):
    share: Annotated[float, Field(gt=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def of(self, mask: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(mask)
        # Unlike a Generator's, this stream is the same in every version of numpy.
        order = np.random.RandomState(self.seed).permutation(len(rows))
        drawn = np.zeros(mask.size, bool)
        drawn[rows[order[: round(self.share * len(rows))]]] = True
        return drawn.reshape(mask.shape)


class Region(Settings):
    """The rows that meet `condition` and `at_least` of `any_of`, or a `random` share of those."""

    condition: Condition = {}
    any_of: tuple[Condition, ...] = ()
    at_least: int = 1
    random: RandomShare | None = None

    def mask(self, columns: Columns, free: np.ndarray) -> np.ndarray:
        """Its rows among those that are `free`. A region that states nothing has none."""
        if not (self.condition or self.any_of or self.random):
            return np.zeros_like(free)
        mask = free & _meets(columns, self.condition)
        if self.any_of:
            mask &= sum(_meets(columns, each) for each in self.any_of) >= self.at_least
        return self.random.of(mask) if self.random else mask


def labelled_mask(columns: Columns) -> np.ndarray:
    shape = np.broadcast_shapes(*(column.shape for column in columns.values()))
    return np.broadcast_to(next(iter(columns.values())) != UNLABELLED, shape).copy()


def set_aside(
    columns: Columns, held_out: Region, validation: Region | None
) -> tuple[np.ndarray, np.ndarray]:
    """Both masks. A row in both regions is held out, so validation never changes the test."""
    labelled = labelled_mask(columns)
    tested = held_out.mask(columns, labelled)
    return tested, (validation or Region()).mask(columns, labelled & ~tested)


def _meets(columns: Columns, condition: Condition) -> np.ndarray:
    mask = np.array(True)
    for name, labels in condition.items():
        mask = mask & np.isin(columns[name], labels)
    return mask
