"""A factor's levels, and which of them a selection in the configuration means."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmcs.data.settings import Label, LabelRange, Selection
from cmcs.errors import CmcsError, unknown
from cmcs.inputs.labels import UNLABELLED, as_number, brief, find_level, snap

_RANGE_IN_TEXT = re.compile(r"[<>≤≥]|\d+ *(-|–|\.\.|to)")


@dataclass(frozen=True)
class Factor:
    """Each tuple has one entry a level, in order of rank."""

    name: str
    stored: tuple[int, ...]
    level_names: tuple[str, ...]
    numbers: tuple[float, ...] | None  # None when the levels are only words

    def select(self, selection: Selection, where: str) -> list[int]:
        """The ranks that `selection` names, in increasing order."""
        if not isinstance(selection, LabelRange):
            labels = selection if isinstance(selection, list) else [selection]
            ranks = sorted({self._rank(label, where) for label in dict.fromkeys(labels)})
        else:
            places = self.numbers or range(len(self.stored))
            low = -math.inf if selection.first is None else self._bound(selection.first, where)
            high = math.inf if selection.last is None else self._bound(selection.last, where)
            ranks = [rank for rank, place in enumerate(places) if low <= place <= high]
        if not ranks:
            raise CmcsError(f"{where}: selects no level. Levels: {brief(self.level_names)}.")
        return ranks

    def _rank(self, label: Label, where: str) -> int:
        if self.numbers is None and not isinstance(label, str):
            # YAML hands over 1.10 as 1.1, and 007 as 7.
            alike = [name for name in self.level_names if as_number(name) == label]
            if alike and alike != [str(label)]:
                raise CmcsError(
                    f"{where}: the levels are names, and this one was read as the number {label}. "
                    f"Quote it: {' or '.join(map(repr, alike))}."
                )
        rank = find_level(label, self.level_names, self.numbers)
        if rank is None and self.numbers is not None and as_number(label) is not None:
            valid = brief([f"{number:.12g}" for number in self.numbers])
            raise CmcsError(f"{where}: unknown level '{label}'. Valid: {valid}.")
        if rank is None and self.numbers is not None and _RANGE_IN_TEXT.match(str(label)):
            raise CmcsError(
                f"{where}: unknown level '{label}'. Write a range as {{from: a, to: b}}."
            )
        if rank is None:
            raise CmcsError(f"{where}: {unknown('level', label, self.level_names)}")
        return rank

    def _bound(self, label: Label, where: str) -> float:
        """A range may end between two levels, but a fraction among whole numbers is a slip."""
        if self.numbers is None:
            return self._rank(label, where)
        number = as_number(label)
        if number is None:
            return self.numbers[self._rank(label, where)]
        if number % 1 > 0 and not any(level % 1 for level in self.numbers):
            raise CmcsError(
                f"{where}: the labels are whole numbers, from {min(self.numbers):g} to "
                f"{max(self.numbers):g}, so a range cannot end at {label}. Give it in those labels."
            )
        return snap(number, self.numbers)


def grid(levels: Sequence[Sequence[int]]) -> np.ndarray:
    """Every combination of `levels`, (rows, factors), with the last factor changing fastest."""
    axes = [np.asarray(labels, dtype=np.int16) for labels in levels]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(levels))


def stored_labels(ranks: np.ndarray, levels: Sequence[Sequence[int]]) -> np.ndarray:
    # Rank -1 indexes the last entry, so unlabelled rows stay marked.
    tables = [np.array([*labels, UNLABELLED], dtype=np.int64) for labels in levels]
    return np.stack([table[column] for table, column in zip(tables, ranks.T, strict=True)], axis=1)
