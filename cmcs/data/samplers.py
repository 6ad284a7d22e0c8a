"""Samplers: which training rows make a batch, and what a method is told about their labels.

A sampler is handed the training rows alone and answers with positions among them, so it has no
way to name a held-out row. It is also a method's only source of labels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cmcs.data.factors import UNLABELLED

if TYPE_CHECKING:
    from cmcs.data import DatasetInfo

HIDDEN = UNLABELLED


@dataclass(frozen=True)
class Pool:
    """The training rows of a run: their label ranks (rows, K), `HIDDEN` where a row has none."""

    ranks: np.ndarray
    factor_sizes: tuple[int, ...]
    seed: int


class Draw(NamedTuple):
    """Positions in the pool, (count,) or (count, views), and what is revealed, (count, ...)."""

    positions: np.ndarray
    labels: np.ndarray


Drawer = Callable[[np.random.Generator, int], Draw]


class Sampler(ABC):
    @abstractmethod
    def over(self, pool: Pool) -> Drawer:
        """A function that draws `count` examples. It keeps no state, so that a run can resume."""

    def refusal(self, data: "DatasetInfo") -> str | None:
        """Why this sampler cannot serve `data`, if it cannot."""
        return None


@dataclass(frozen=True)
class Singles(Sampler):
    """Single images, uniformly and with replacement.

    `labels=True` reveals every row's ranks. A number reveals those of a fixed, seeded share of
    the rows that have labels, and accepts rows that have none.
    """

    labels: bool | float = False

    def revealed(self, pool: Pool) -> np.ndarray:
        """The pool's ranks as the method sees them."""
        labelled = np.flatnonzero(pool.ranks[:, 0] != HIDDEN)
        order = np.random.default_rng([pool.seed, 0]).permutation(labelled)
        shown = order[: round(self.labels * len(labelled))]
        ranks = np.full_like(pool.ranks, HIDDEN)
        ranks[shown] = pool.ranks[shown]
        return ranks

    def over(self, pool: Pool) -> Drawer:
        ranks = self.revealed(pool)

        def draw(rng: np.random.Generator, count: int) -> Draw:
            positions = rng.integers(len(ranks), size=count)
            return Draw(positions, ranks[positions])

        return draw

    def refusal(self, data: "DatasetInfo") -> str | None:
        if self.labels is True:
            return missing_labels(data)
        labelled = data.rows - data.unlabelled_rows
        if self.labels and not round(self.labels * labelled):
            return f"a share of {self.labels:g} of {labelled:,} labelled rows is no row at all"
        return None


def missing_labels(data: "DatasetInfo") -> str | None:
    """The refusal of a sampler that reads the labels of every row."""
    if data.unlabelled_rows:
        return f"it needs every row's labels, and {data.unlabelled_rows:,} rows have none"
    return None
