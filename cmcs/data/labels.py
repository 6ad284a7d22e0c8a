"""From a column of the user's labels, be they integers, floats or words, to ordered levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cmcs.data.factors import UNLABELLED, Factor, as_number, brief, folded
from cmcs.data.settings import MAX_LEVELS, FactorSettings, Label
from cmcs.errors import CmcsError, unknown

# With more levels than this, and most of them on a single row, a column is no factor as it stands.
FEW_LEVELS = 20


@dataclass(frozen=True)
class Column:
    factor: Factor
    ranks: np.ndarray
    note: str = ""


def read_labels(
    columns: Mapping[str, np.ndarray],
    row_names: Sequence[str] | None,
    settings: Mapping[str, FactorSettings],
    where: str,
) -> list[Column]:
    """Rank every column that is not ignored. A row has all of its labels or none."""
    for name in settings:
        if name not in columns:
            raise CmcsError(f"{where}.factors.{name}: {unknown('factor', name, columns)}")
    ranked = [
        _column(name, values, chosen, f"{where}.factors.{name}")
        for name, values in columns.items()
        if not (chosen := settings.get(name, FactorSettings())).ignore
    ]
    if not ranked:
        raise CmcsError(f"{where}.factors: there is no column of labels to use.")
    missing = np.stack([column.ranks == UNLABELLED for column in ranked], axis=1)
    partial = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    if len(partial):
        row = partial[0]
        name = ranked[missing[row].argmax()].factor.name
        raise CmcsError(
            f"{where}.factors.{name}: {row_names[row] if row_names else f'row {row}'} has other "
            f"labels, but '{columns[name][row]}' here, which means no label (such rows: "
            f"{len(partial):,}). Give a row all of its labels or none. If that value is a level, "
            "list it in this factor's `order`; if the column is no factor, set `ignore: true`."
        )
    return ranked


def _column(name: str, values: np.ndarray, settings: FactorSettings, where: str) -> Column:
    order = settings.order or []
    if values.dtype.kind in "US":
        values = _read_text(values, order, where)
    if values.dtype.kind == "U":
        present = values != ""
    elif values.dtype.kind in "buif":
        present = _labelled_numbers(values, settings, where)
    else:
        raise CmcsError(f"{where}: labels must be numbers or text, not {values.dtype}.")
    if not present.any():
        raise CmcsError(f"{where}: no row has a label. Fill the column, or set `ignore: true`.")

    if settings.bins is not None:
        found = _binned(name, values[present], settings.bins, where)
    else:
        found = _levels(name, values[present], bool(order), where)
        found = _ordered(found, order, f"{where}.order") if order else found
    ranks = np.full(len(values), UNLABELLED, dtype=np.int16)
    ranks[present] = found.ranks
    return Column(found.factor, ranks, found.note)


def _read_text(values: np.ndarray, order: Sequence[Label], where: str) -> np.ndarray:
    """Text as numbers, with NaN for no label; failing that as words, with "" for none."""
    from cmcs.inputs.csv_files import BLANKS, as_numbers

    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "replace")
    words = np.char.strip(values)
    listed = {str(label).casefold() for label in order}
    blanks = [blank for blank in BLANKS if blank not in listed]
    words = np.where(np.isin(np.char.lower(words), blanks), "", words)
    numbers = as_numbers(words)
    if numbers is not None:
        return numbers
    distinct = [str(word) for word in np.unique(words) if word]
    numeric = [word for word in distinct if as_number(word.replace(",", ".")) is not None]
    if numeric and not order:
        others = [word for word in distinct if word not in numeric]
        cause = f"both numbers and '{others[0]}'" if others else "commas that may mark thousands"
        raise CmcsError(
            f"{where}: this column has {cause} ({brief(numeric, 5)}). Write plain numbers, or "
            "list every level in this factor's `order`."
        )
    return words


def _labelled_numbers(values: np.ndarray, settings: FactorSettings, where: str) -> np.ndarray:
    if np.isinf(values).any():
        raise CmcsError(f"{where}: a label is infinite.")
    present = ~np.isnan(values)
    is_level = -1 in [as_number(label) for label in settings.order or []]
    if not is_level and np.all(values[values < 0] == -1):
        present &= ~(values < 0)
    return present


def _levels(name: str, values: np.ndarray, has_order: bool, where: str) -> Column:
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) > MAX_LEVELS or (
        not has_order and len(distinct) > max(FEW_LEVELS, len(values) / 2)
    ):
        raise CmcsError(
            f"{where}: {len(distinct):,} different values in {len(values):,} rows. Set `bins` for "
            "a continuous factor, `ignore: true` for a column that is no factor, or `order` if "
            f"each value is a level (at most {MAX_LEVELS:,})."
        )
    if values.dtype.kind != "U":
        return _numeric_levels(name, distinct, ranks)
    from cmcs.inputs.csv_files import reading_order

    words = sorted(map(str, distinct), key=reading_order)
    forms = [folded(word) for word in words]
    if not has_order and len(set(forms)) < len(words):
        shared = max(forms, key=forms.count)
        first, second, *_ = (word for word in words if folded(word) == shared)
        raise CmcsError(
            f"{where}: '{first}' and '{second}' may be two spellings of one level. In this "
            "factor's `order`, list one to merge them or both to keep them apart."
        )
    position = np.array([words.index(word) for word in distinct])
    note = "in alphabetical order; if they have an order of their own, set `order`"
    return Column(Factor(name, tuple(range(len(words))), tuple(words), None), position[ranks], note)


def _numeric_levels(name: str, distinct: np.ndarray, ranks: np.ndarray) -> Column:
    if np.any(distinct % 1):
        # Rounding error must not make levels: 0.1 + 0.2 and 0.3 are one, and so are 1e-17 and 0.
        digits = min(12, np.finfo(distinct.dtype).precision)
        noise = np.abs(distinct).max() * np.finfo(distinct.dtype).eps
        rounded = [float(f"{value:.{digits}g}") if abs(value) > noise else 0 for value in distinct]
        distinct, merged = np.unique(rounded, return_inverse=True)
        ranks = merged[ranks]
    numbers = tuple(int(value) if value % 1 == 0 else float(value) for value in distinct.tolist())
    are_indices = all(isinstance(number, int) and 0 <= number < 2**63 for number in numbers)
    stored = tuple(map(int, numbers if are_indices else range(len(numbers))))
    return Column(Factor(name, stored, tuple(map(str, numbers)), numbers), ranks)


def _ordered(column: Column, order: Sequence[Label], where: str) -> Column:
    """Put the levels in the user's order. A listed level that no row has takes no rank."""
    factor = column.factor
    numbers = tuple(as_number(label) for label in order) if factor.numbers else None
    if numbers is not None and None in numbers:
        raise CmcsError(f"{where}: the labels are numbers ({brief(factor.level_names)}).")
    if len(set(numbers or map(str, order))) < len(order):
        raise CmcsError(f"{where}: a level is listed twice.")
    listed = Factor(factor.name, (), tuple(map(str, order)), numbers)  # type: ignore[arg-type]
    places = [listed.find(level) for level in factor.level_names]
    if None in places:
        absent = [n for n, place in zip(factor.level_names, places, strict=True) if place is None]
        raise CmcsError(f"{where}: the data also has {brief(absent)}. List every level.")
    used, first, ranks = np.unique(np.array(places), return_index=True, return_inverse=True)
    if factor.numbers is None:
        names = tuple(listed.level_names[place] for place in used)
        factor = Factor(factor.name, tuple(range(len(used))), names, None)
    else:
        keeps_labels = factor.stored == factor.numbers
        factor = Factor(
            factor.name,
            tuple(factor.stored[i] for i in first) if keeps_labels else tuple(range(len(used))),
            tuple(factor.level_names[i] for i in first),
            tuple(factor.numbers[i] for i in first),
        )
    return Column(factor, ranks[column.ranks], "in the order given")


def _binned(name: str, values: np.ndarray, bins: int | list[float], where: str) -> Column:
    if values.dtype.kind == "U":
        raise CmcsError(f"{where}.bins: only numbers can be binned, not '{values[0]}'.")
    # In the labels' own precision, so that a float32 0.7 lies on an edge of 0.7.
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    edges = np.histogram_bin_edges(values, bins).astype(values.dtype)
    if values.min() < edges[0] or values.max() > edges[-1]:
        raise CmcsError(
            f"{where}.bins: the edges must span the labels, {values.min():g} to {values.max():g}."
        )
    ranks = np.searchsorted(edges[1:-1], values, side="right")
    empty = np.setdiff1d(np.arange(len(edges) - 1), ranks)
    if len(empty):
        raise CmcsError(
            f"{where}.bins: no row falls between {edges[empty[0]]:g} and {edges[empty[0] + 1]:g}. "
            "Use fewer bins, or list their edges."
        )
    stored = tuple(range(len(edges) - 1))
    factor = Factor(name, stored, tuple(f"bin{index}" for index in stored), None)
    return Column(factor, ranks, f"with edges {brief([f'{edge:.4g}' for edge in edges])}")
