"""The checked rows that every metric works from, and seeded draws from them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cmcs.metrics.scores import UndefinedError
from cmcs.metrics.settings import MetricSettings

# A dimension whose standard deviation is below this counts as unused.
ACTIVE_SD = 0.05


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

    def rng(self, purpose: str) -> np.random.Generator:
        """One stream a purpose, so that a score never depends on which others were asked for."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])

    def encode(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        codes = self.codes[rows]
        if self.code_sd is not None:
            codes += self.code_sd[rows] * rng.standard_normal(codes.shape)
        return codes

    def training_draws(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes and factors of uniform rows, drawn with replacement."""
        codes, factors = self._draws("training", self.settings.sizes().draws[0])
        self._require_variation(factors, "train_draws")
        return codes, factors

    def test_draws(self) -> tuple[np.ndarray, np.ndarray]:
        return self._draws("test", self.settings.sizes().draws[1])

    def subset(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes and factors of at most `sample_rows` distinct rows, without posterior noise."""
        if len(self.codes) <= self.settings.sample_rows:
            return self.codes, self.factors
        rows = self.rng("subset").choice(len(self.codes), self.settings.sample_rows, replace=False)
        self._require_variation(self.factors[rows], "sample_rows")
        return self.codes[rows], self.factors[rows]

    def subset_notes(self) -> list[str]:
        if len(self.codes) <= self.settings.sample_rows:
            return []
        return [
            f"InfoMEC and the enriched metrics use a seeded sample of {self.settings.sample_rows:,}"
            " rows, which can miss the worst case."
        ]

    def require_two_factors(self) -> None:
        if len(self.names) < 2:
            raise UndefinedError(ONE_FACTOR)

    def require_two_dimensions(self) -> None:
        if self.codes.shape[1] < 2:
            raise UndefinedError(ONE_DIMENSION)

    def _draws(self, purpose: str, count: int) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng(purpose)
        rows = rng.integers(len(self.codes), size=count)
        return self.encode(rows, rng), self.factors[rows]

    def _require_variation(self, factors: np.ndarray, setting: str) -> None:
        for name, levels in zip(self.names, factors.T, strict=True):
            if levels.min() == levels.max():
                raise UndefinedError(f"the sample holds one level of '{name}'; raise {setting}")


ONE_FACTOR = "it compares factors, and only one factor varies"
ONE_DIMENSION = "it compares dimensions, and the code has only one"
