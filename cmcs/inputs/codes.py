"""Checks a caller's codes, factors and blocks, and brings them to one form."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmcs.errors import CmcsError

MOST_LEVELS = 1000
# With more levels than this, or than half the rows, a factor may be continuous.
_FINEST_LEVELS = 200
MOST_DIMENSIONS = 1024
LARGEST_CODE = 1e12


def as_codes(values: Any, what: str = "codes") -> np.ndarray:
    """Finite float64 values, rows × dimensions."""
    table = _as_table(values, what)
    if table.shape[1] > MOST_DIMENSIONS:
        raise CmcsError(
            f"the {what} have {table.shape[1]:,} dimensions, and the limit is {MOST_DIMENSIONS:,}. "
            "Give one row for each example; if the table is the other way round, transpose it."
        )
    if table.dtype.kind == "c":
        raise CmcsError(f"the {what} are complex. Give their angles, or their two real parts.")
    try:
        codes = np.ascontiguousarray(table, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise CmcsError(f"the {what} must all be numbers ({error}). Remove that column.") from None
    if not (finite := np.isfinite(codes)).all():
        row, column = np.argwhere(~finite)[0]
        raise CmcsError(
            f"the {what} hold NaN, infinite or empty values in {(~finite).any(axis=1).sum():,} of "
            f"{len(codes):,} rows, first in data row {row + 1}, column {column + 1}. Drop those "
            "rows from both codes and factors, or check whether training diverged."
        )
    if max(codes.max(), -codes.min()) > LARGEST_CODE:
        raise CmcsError(
            f"the {what} reach {np.abs(codes).max():.3g}, and the limit is {LARGEST_CODE:g}. "
            "Rescale them, or check whether training diverged."
        )
    return codes


def require_categories(codes: np.ndarray) -> None:
    categories = sum(len(np.unique(column)) for column in codes.T)
    if categories > MOST_DIMENSIONS:
        raise CmcsError(
            f"the discrete codes take {categories:,} values over all dimensions, and the limit is "
            f"{MOST_DIMENSIONS:,}. Score them as continuous codes, which is the default."
        )


def as_factors(
    values: Any, names: Sequence[str] | None, bins: int | None
) -> tuple[np.ndarray, list[str], list[str]]:
    """Each level's rank (rows × factors), the factors' names, and notes on how they were read."""
    table = _as_table(values, "factors")
    if names is None:
        names = getattr(values, "columns", [f"factor {k}" for k in range(table.shape[1])])
    if len(names) != table.shape[1]:
        raise CmcsError(
            f"there are {len(names)} factor names for {table.shape[1]} factors. Name each once."
        )
    if bins is not None and not 2 <= bins <= MOST_LEVELS:
        raise CmcsError(f"bins must be from 2 to {MOST_LEVELS:,}, not {bins}.")
    _refuse_unlabelled_rows(table)
    labels = [str(name) for name in names]
    ranks, notes = np.empty(table.shape, np.int16), []
    for k, name in enumerate(labels):
        ranks[:, k], note = _ranks(table[:, k], name, bins)
        notes += [note] if note else []
    return ranks, labels, notes


def as_blocks(blocks: Sequence[Sequence[int]], factors: int, dimensions: int) -> list[list[int]]:
    if len(blocks) != factors:
        raise CmcsError(f"there are {len(blocks)} blocks for {factors} factors. Give one for each.")
    for block in blocks:
        if np.ndim(block) != 1 or any(owned not in range(dimensions) for owned in block):
            raise CmcsError(
                f"each block must be a list of dimensions from 0 to {dimensions - 1}, not {block}."
            )
    return [sorted({int(owned) for owned in block}) for block in blocks]


def _as_table(values: Any, what: str) -> np.ndarray:
    try:
        table = np.asarray(values)
    except ValueError:
        raise CmcsError(f"the rows of the {what} differ in length. Give a full table.") from None
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or len(table) < 2 or not table.size:
        raise CmcsError(
            f"the {what} have shape {table.shape}. Give a table with one row for each example, "
            "at least two rows, and at least one column."
        )
    return table


def _refuse_unlabelled_rows(table: np.ndarray) -> None:
    """A data set marks them with −1 throughout. As a level, −1 would occur in other rows too."""
    marked = table == -1 if table.dtype.kind in "if" else np.zeros(table.shape, bool)
    whole = marked.all(axis=1)
    if table.shape[1] > 1 and whole.any() and not marked[~whole].any():
        raise CmcsError(
            f"every factor is -1, which marks a row without labels, in {whole.sum():,} of "
            f"{len(table):,} rows, first in data row {whole.argmax() + 1}. Drop those rows from "
            "both codes and factors. If -1 is a level, add 1 to the factors."
        )


def _distinct_numbers(column: np.ndarray, stored: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Levels and ranks. Rounding error must not make levels: 3 × 0.1 and 0.3 are one."""
    levels, ranks = np.unique(column, return_inverse=True)
    if (levels == np.round(levels)).all():
        return levels, ranks
    error = min(1e-6, 8 * float(np.finfo(stored if stored.kind == "f" else np.float64).eps))
    is_new = np.diff(levels, prepend=-np.inf) > error * np.abs(levels).max()
    return levels[is_new], (np.cumsum(is_new) - 1)[ranks]


def _distinct_words(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from cmcs.inputs.csv_files import reading_order

    levels, ranks = np.unique(column, return_inverse=True)
    order = sorted(range(len(levels)), key=lambda level: reading_order(levels[level]))
    return levels[order], np.argsort(order)[ranks]


def _ranks(column: np.ndarray, name: str, bins: int | None) -> tuple[np.ndarray, str | None]:
    stored = column.dtype
    try:
        column = column.astype(np.float64)
        missing = ~np.isfinite(column)
    except (TypeError, ValueError):
        from cmcs.inputs.csv_files import BLANKS

        missing = np.array([cell is None for cell in column])
        column = np.char.strip(column.astype(str))
        missing |= np.isin(np.char.lower(column), [*BLANKS, "<na>"])
        # "Square" is "square", but the letter "A" may well be another class than "a".
        column = np.where(np.char.str_len(column) > 1, np.char.lower(column), column)
    if missing.any():
        raise CmcsError(
            f"factor '{name}' is NaN, NA, infinite or empty in {missing.sum():,} of "
            f"{len(column):,} rows, first in data row {missing.argmax() + 1}. Fill them in, or "
            "drop those rows from both codes and factors."
        )
    if column.dtype.kind == "U":
        levels, ranks = _distinct_words(column)
        if len(levels) > MOST_LEVELS:
            raise CmcsError(
                f"factor '{name}' has {len(levels):,} different labels, and the limit is "
                f"{MOST_LEVELS:,}. If it only names the rows, remove that column."
            )
        shown = ", ".join([*levels[:5], *["…"] * (len(levels) > 5)])
        note = f"The labels of '{name}' are words, taken in alphabetical order: {shown}."
        if (counts := np.bincount(ranks)).min() == 1 and np.median(counts) > 2:
            note += f" '{levels[counts.argmin()]}' occurs only once: is it a typo?"
        if len(levels) == len(column):
            note += " None repeats: if they only name the rows, remove that column."
        return ranks, note

    levels, ranks = _distinct_numbers(column, stored)
    # Whole numbers are labels. Fractions are too, as long as their values repeat.
    is_whole = (levels == np.round(levels)).all()
    is_fine = len(levels) > min(_FINEST_LEVELS, max(20, len(column) / 2))
    is_continuous = len(levels) > MOST_LEVELS or (is_fine and not is_whole)
    if bins is not None and is_fine:
        edges = np.quantile(column, np.arange(1, bins) / bins)
        ranks = np.unique(np.digitize(column, edges), return_inverse=True)[1]
        return ranks, f"'{name}' was cut into {ranks.max() + 1} bins of about equal counts."
    if is_continuous:
        raise CmcsError(
            f"factor '{name}' looks continuous: it has {len(levels):,} different values in "
            f"{len(column):,} rows, and the metrics need discrete levels. Cut it into bins "
            "(--bins 10, or bins=10 in Python), or remove the column if it only numbers the rows."
        )
    if is_fine:
        return ranks, f"'{name}' has {len(levels):,} levels. If it is continuous, cut it into bins."
    return ranks, None
