"""The checked rows that every metric works from, and seeded draws from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cmcs.metrics.scores import RareLevelError, UndefinedError
from cmcs.metrics.settings import MetricSettings

# A dimension whose standard deviation is below this counts as unused.
ACTIVE_SD = 0.05
_VALUES_PER_CHUNK = 2**18
_ON_THE_SUBSET = "IRS, modularity, InfoMEC and the enriched metrics"

ONE_FACTOR = "it compares factors, and only one factor varies"
ONE_DIMENSION = "it compares dimensions, and the code has only one"


class Fibres:
    """The rows that share each level of one factor."""

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = levels
        self.order = np.argsort(levels, kind="stable")
        self.counts = np.bincount(levels)
        self.starts = np.cumsum(self.counts) - self.counts

    def members(self) -> list[np.ndarray]:
        return [rows for rows in np.split(self.order, self.starts[1:]) if len(rows)]

    def partners(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, a uniform draw among the rows with the same level."""
        levels = self.levels[rows]
        return self.order[self.starts[levels] + rng.integers(self.counts[levels])]


@dataclass(frozen=True)
class Sample:
    """codes (N, D) and factors (N, K), as ranks; every factor has at least two levels.

    `circular` asks for distances on the circle. With `code_sd`, draws get posterior noise.
    """

    codes: np.ndarray
    factors: np.ndarray
    names: list[str]
    settings: MetricSettings
    blocks: list[list[int]] | None = None
    code_sd: np.ndarray | None = None
    discrete: bool = False
    circular: bool = False
    cyclic: Sequence[str] = ()

    @cached_property
    def fibres(self) -> list[Fibres]:
        return [Fibres(levels) for levels in self.factors.T]

    @cached_property
    def is_grid(self) -> bool:
        """Whether all combinations of levels occur equally often: no factor tells of another."""
        if not self.names:
            return True
        cells = math.prod(self._shape)
        return len(self.codes) % cells == 0 and not np.ptp(
            np.bincount(self._cells(), minlength=cells)
        )

    def without(self, factor: int) -> "Sample":
        kept = [k for k in range(len(self.names)) if k != factor]
        return replace(
            self,
            factors=self.factors[:, kept],
            names=[self.names[k] for k in kept],
            blocks=None if self.blocks is None else [self.blocks[k] for k in kept],
        )

    def rng(self, purpose: str) -> np.random.Generator:
        return self.settings.rng(purpose)

    def encode(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        codes = self.codes[rows]
        if self.code_sd is not None:
            codes += self.code_sd[rows] * rng.standard_normal(codes.shape)
        return codes

    def chunks(self, fixed: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The positions in `fixed` that name each factor, few enough at a time to fit the cache."""
        size = max(1, _VALUES_PER_CHUNK // (64 * self.codes.shape[1]))
        for factor in range(len(self.names)):
            positions = np.flatnonzero(fixed == factor)
            for start in range(0, len(positions), size):
                yield factor, positions[start : start + size]

    def training_draws(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes and factors of uniform rows, drawn with replacement."""
        rows = self._drawn_rows[0]
        self._require_variation(self.factors[rows], "MIG, SAP and DCI")
        return self.encode(rows, self.rng("training noise")), self.factors[rows]

    def test_draws(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self._drawn_rows[1]
        return self.encode(rows, self.rng("test noise")), self.factors[rows]

    def repeated_share(self) -> float:
        """The share of test draws that are also training draws."""
        training, test = self._drawn_rows
        return float(np.isin(test, training).mean())

    def subset(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes and factors of at most `sample_rows` distinct rows, without posterior noise."""
        if len(self.codes) <= self.settings.sample_rows:
            return self.codes, self.factors
        rows = self.rng("subset").choice(len(self.codes), self.settings.sample_rows, replace=False)
        self._require_variation(self.factors[rows], _ON_THE_SUBSET)
        return self.codes[rows], self.factors[rows]

    def subset_notes(self) -> list[str]:
        if len(self.codes) <= self.settings.sample_rows:
            return []
        return [
            f"{_ON_THE_SUBSET} use a seeded sample of {self.settings.sample_rows:,} rows, "
            "which can miss the worst case."
        ]

    def require_two_factors(self) -> None:
        if len(self.names) < 2:
            raise UndefinedError(ONE_FACTOR)

    def require_two_dimensions(self) -> None:
        if self.codes.shape[1] < 2:
            raise UndefinedError(ONE_DIMENSION)

    @cached_property
    def _drawn_rows(self) -> list[np.ndarray]:
        """On a grid, the very rows that disentanglement_lib draws with the same seed.

        SAP varies by up to 0.015 (sd) with the draw, so only equal rows allow a close comparison.
        """
        counts, shape = self.settings.sizes().draws, self._shape
        if len(self.codes) != math.prod(shape) or not self.is_grid:
            rng = self.rng("draws")
            return [rng.integers(len(self.codes), size=count) for count in counts]
        state = np.random.RandomState(self.settings.seed)
        row_of = np.argsort(self._cells())

        def batch(size: int) -> np.ndarray:
            return row_of[np.ravel_multi_index([state.randint(n, size=size) for n in shape], shape)]

        return [np.concatenate([batch(min(16, n - i)) for i in range(0, n, 16)]) for n in counts]

    @cached_property
    def _shape(self) -> list[int]:
        return [int(levels.max()) + 1 for levels in self.factors.T]

    def _cells(self) -> np.ndarray:
        return np.ravel_multi_index(tuple(self.factors.T), self._shape)

    def _require_variation(self, factors: np.ndarray, metrics: str) -> None:
        for factor, levels in enumerate(factors.T):
            if levels.min() == levels.max():
                raise RareLevelError(
                    factor,
                    f"'{self.names[factor]}' has one level in all {len(levels):,} rows drawn for "
                    f"{metrics}, which leave it out. To score it, keep fewer rows of that level.",
                )
