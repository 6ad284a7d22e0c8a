"""Ranks the factors that codes are scored against. Every row needs all of its labels."""

from dataclasses import replace
from typing import get_args

import numpy as np

from cmcs.errors import CmcsError, unknown
from cmcs.inputs import labels
from cmcs.inputs.bins import Binning
from cmcs.inputs.cells import is_blank, is_number, is_whole, without_blanks
from cmcs.inputs.one_hot import one_hot_notes
from cmcs.inputs.remedies import Remedies
from cmcs.inputs.user_table import Column, UserTable

# With more levels than this a factor may be continuous, however many rows there are.
_FINEST_LEVELS = 200


def as_ranks(table: UserTable, bins: int | None, binning: Binning) -> tuple[np.ndarray, list[str]]:
    """Each label's rank (rows × factors), and notes on how they were read."""
    if bins is not None and bins not in range(2, labels.MOST_LEVELS + 1):
        raise CmcsError(f"bins must be from 2 to {labels.MOST_LEVELS:,}, not {bins}.")
    if binning not in get_args(Binning):
        raise CmcsError(unknown("binning", binning, get_args(Binning)))
    columns = [_checked(column, table) for column in table.columns]
    notes = _minus_one_notes(columns)
    ranks = np.empty(table.shape, np.int16)
    for factor, column in enumerate(columns):
        ranks[:, factor], note = _ranked(column, table.remedies, bins, binning)
        if note:
            notes.append(note)
    return ranks, notes + one_hot_notes(ranks, table.names)


def _checked(column: Column, table: UserTable) -> Column:
    values = without_blanks(column.values)
    if values.dtype.kind == "c":
        raise CmcsError(f"{column.where} is complex. Give real numbers or words.")
    missing = is_blank(values) if values.dtype.kind == "U" else ~np.isfinite(values)
    if missing.any():
        raise CmcsError(
            f"{column.where} is NaN, NA, infinite or empty in {missing.sum():,} of {len(values):,} "
            f"rows, first in data row {missing.argmax() + 1}. Fill them in, or drop those rows "
            "from both codes and factors. If it is no factor, "
            f"{table.remedies.leave_out(column.name)}."
        )
    # Half precision has too few digits to name its levels by.
    column = replace(column, values=values.astype("f4") if values.dtype == "f2" else values)
    is_typed_by_hand = table.path is not None and not table.is_array
    if is_typed_by_hand or not _words_are_common(values):
        labels.refuse_spoilt_numbers(column, table.remedies)
    return column


def _words_are_common(values: np.ndarray) -> bool:
    """A caller's 2, 3, 4 and "more" are levels if no word is much rarer than the usual level."""
    if values.dtype.kind != "U":
        return False
    levels, counts = np.unique(values, return_counts=True)
    of_words = [n for level, n in zip(levels, counts, strict=True) if not is_number(level)]
    return min(of_words, default=0) > max(1, np.median(counts) / 2)


def _minus_one_notes(columns: list[Column]) -> list[str]:
    """A data set marks unlabelled rows with −1 throughout. A level would be elsewhere too."""
    marks = labels.minus_one_marks([column.values for column in columns])
    suspects = [repr(c.name) for c, mark in zip(columns, marks, strict=True) if mark.any()]
    if not suspects:
        return []
    marked = np.stack([column.values == -1 for column in columns])
    if len(columns) > 1 and np.all(marked == marked[0]):
        raise CmcsError(
            f"every factor is -1, which marks a row without labels, in {marked[0].sum():,} of "
            f"{marked.shape[1]:,} rows, first in data row {marked[0].argmax() + 1}. Drop those "
            "rows from both codes and factors. If -1 is a level, add 1 to the factors."
        )
    return [
        f"In {labels.brief(suspects, 6)}, -1 was taken as a level. If it means that there is no "
        "label, drop those rows from both codes and factors."
    ]


def _ranked(
    column: Column, remedies: Remedies, bins: int | None, binning: Binning
) -> tuple[np.ndarray, str | None]:
    values, name = column.values, column.name
    no_factor = f"If it is no factor, {remedies.leave_out(name)}."
    if values.dtype.kind == "U":
        levels = labels.rank(column, remedies)
        note = f"The labels of '{name}' are words: {labels.brief(levels.names, 6)}"
        note += f" ({'; '.join(levels.notes)})."
        if labels.is_fine(len(levels.names), len(values)):
            note += f" Few of them repeat. {no_factor}"
        return levels.ranks, note

    count = len(labels.distinct_numbers(values)[0])
    is_fine = count > _FINEST_LEVELS or labels.is_fine(count, len(values))
    if is_fine and bins is not None:
        levels = labels.rank_in_bins(column, remedies, int(bins), binning)
        note = f"'{name}' was cut into {len(levels.names)} bins of about equal {binning}"
        return levels.ranks, f"{note}, {levels.notes[0]}."
    # Whole numbers are labels. Fractions are too, as long as their values repeat.
    if is_fine and not is_whole(values):
        raise labels.too_many_levels(column, count, remedies)
    ranks = labels.rank(column, remedies).ranks
    if is_fine:
        advice = f"If it is continuous, {remedies.bins}. {no_factor}"
        return ranks, f"'{name}' has {count:,} levels. {advice}"
    if bins is not None and count > max(bins, labels.FEW_LEVELS):
        return ranks, f"'{name}' was not cut into bins, as its {count} levels repeat."
    return ranks, None
