"""Samplers of images whose labels are close: Ada-GVAE's pairs, and sequences of displacements.

Both propose a move on the grid of labels, and propose again while it lands on no training row.
The first image is never redrawn, so it is uniform over the training rows, as for every method.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cmcs.data.samplers import HIDDEN, Draw, Drawer, Pool, Sampler, missing_labels
from cmcs.errors import CmcsError

if TYPE_CHECKING:
    from cmcs.data import DatasetInfo

# The share of all label combinations that the data must have, and that its training rows must.
LEAST_FILL_OF_DATA = 0.05
LEAST_FILL_OF_POOL = 0.01
MOST_PROPOSALS = 1000


class Grid:
    """The rows of a pool, by their labels. A combination may have no row, one, or several."""

    def __init__(self, pool: Pool) -> None:
        self.ranks, self.sizes = pool.ranks, pool.factor_sizes
        # Rows bound the combinations from above: refuse before allocating a vast table.
        self._require(len(pool.ranks))
        cells = np.ravel_multi_index(tuple(pool.ranks.T), self.sizes)
        self._counts = np.bincount(cells, minlength=math.prod(self.sizes))
        self._require(int(np.count_nonzero(self._counts)))
        self._starts = np.cumsum(self._counts) - self._counts
        self._by_cell = np.argsort(cells, kind="stable")

    def move(
        self,
        rng: np.random.Generator,
        positions: np.ndarray,
        propose: Callable[[np.ndarray], np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows reached from `positions`, and the displacements (count, K) that lead there.

        `propose` gives displacements for the examples whose indices it is handed. Labels wrap.
        An example whose proposals all fail stays where it is, with a displacement of zero.
        """
        ranks = self.ranks[positions]
        reached, displacements = positions.copy(), np.zeros(ranks.shape, np.int64)
        waiting = np.arange(len(positions))
        for _ in range(MOST_PROPOSALS):
            proposed = propose(waiting)
            targets = ranks[waiting] + proposed
            cells = np.ravel_multi_index(tuple(targets.T), self.sizes, mode="wrap")
            landed = self._counts[cells] > 0
            cells, done, waiting = cells[landed], waiting[landed], waiting[~landed]
            reached[done] = self._by_cell[self._starts[cells] + rng.integers(self._counts[cells])]
            displacements[done] = proposed[landed]
            if not len(waiting):
                break
        return reached, displacements

    def _require(self, combinations: int) -> None:
        if reason := _too_sparse("training rows", combinations, self.sizes, LEAST_FILL_OF_POOL):
            raise CmcsError(f"this method cannot train here: {reason}. Leave it out of the study.")


class Neighbours(Sampler):
    def refusal(self, data: "DatasetInfo") -> str | None:
        sparse = _too_sparse("data", data.rows, tuple(data.factor_sizes), LEAST_FILL_OF_DATA)
        fewest = min(split.train_rows for split in data.splits.values())
        thin = _too_sparse("training rows", fewest, tuple(data.factor_sizes), LEAST_FILL_OF_POOL)
        return missing_labels(data) or sparse or thin


@dataclass(frozen=True)
class Pairs(Neighbours):
    """Two images that differ in few factors, and no labels (Locatello et al., 2020).

    One factor or k, equally often, is redrawn from its whole range. k is `changed`, or else
    uniform from 1 to one less than the number of factors. Factors with one level do not count.
    """

    changed: int | None = None

    def over(self, pool: Pool) -> Drawer:
        grid, sizes = Grid(pool), np.array(pool.factor_sizes)
        most = max(1, sum(size > 1 for size in pool.factor_sizes) - 1)

        def draw(rng: np.random.Generator, count: int) -> Draw:
            first = rng.integers(len(pool.ranks), size=count)
            k = self.changed or rng.integers(1, most + 1, size=(count, 1))
            changes = np.where(rng.random((count, 1)) < 0.5, 1, k)
            lots = rng.random((count, len(sizes))) + (sizes == 1)
            ranges = np.where(lots.argsort(1).argsort(1) < changes, sizes, 1)
            second, _ = grid.move(rng, first, lambda waiting: rng.integers(ranges[waiting]))
            return Draw(np.stack([first, second], axis=1), np.full(ranges.shape, HIDDEN))

        return draw


@dataclass(frozen=True)
class Sequences(Neighbours):
    """`moves` + 1 images, and the displacements between them, (count, moves, K).

    A factor with F levels moves by up to min(`reach`, F // 2) labels either way, and wraps, so
    that a displacement says nothing of where it started (Keurti et al., 2023).
    """

    moves: int = 2
    reach: int = 10

    def over(self, pool: Pool) -> Drawer:
        grid, limits = Grid(pool), np.minimum(self.reach, np.array(pool.factor_sizes) // 2)

        def draw(rng: np.random.Generator, count: int) -> Draw:
            def propose(waiting: np.ndarray) -> np.ndarray:
                return rng.integers(-limits, limits + 1, size=(len(waiting), len(limits)))

            positions, displacements = [rng.integers(len(pool.ranks), size=count)], []
            for _ in range(self.moves):
                reached, displacement = grid.move(rng, positions[-1], propose)
                positions.append(reached)
                displacements.append(displacement)
            return Draw(np.stack(positions, axis=1), np.stack(displacements, axis=1))

        return draw


def _too_sparse(owner: str, combinations: int, sizes: tuple[int, ...], least: float) -> str | None:
    if combinations / math.prod(sizes) >= least:
        return None
    return (
        f"it needs images with neighbouring labels, so the {owner} must have {least:.0%} of the "
        f"{math.prod(sizes):,} combinations of labels, and there are at most {combinations:,}"
    )
