"""Checks that a table of codes and a table of factors describe the same examples, row by row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from cmcs.errors import CmcsError, unknown
from cmcs.inputs.cells import is_whole, names_an_image
from cmcs.inputs.columns import matching, refuse_unclear_columns, without, without_row_names
from cmcs.inputs.user_table import UNNAMED_INDEX, UserTable


def pair(
    codes: UserTable, factors: UserTable, ignore: Sequence[str] = (), *, bins: int | None = None
) -> tuple[UserTable, UserTable]:
    """Both tables, with only their columns of data."""
    _check_shapes(codes, factors)
    for name in ignore:
        if not any(matching(table, name) or name in table.row_names for table in (codes, factors)):
            raise CmcsError(unknown("column to ignore", name, [*codes.names, *factors.names]))
    codes, factors = without(codes, ignore), without(factors, ignore)
    numeric = [column.values for column in codes.columns if column.values.dtype.kind != "U"]
    codes = _data_columns(codes, has_measurements=all(map(is_whole, numeric)))
    factors = _data_columns(factors, has_measurements=bins is not None)
    return codes, replace(factors, notes=[*factors.notes, *_row_order_notes(codes, factors)])


def _data_columns(table: UserTable, *, has_measurements: bool) -> UserTable:
    refuse_unclear_columns(table, has_measurements=has_measurements)
    return without_row_names(table, has_measurements=has_measurements)


def _check_shapes(codes: UserTable, factors: UserTable) -> None:
    def fits(examples: int, table: UserTable) -> bool:
        """A transposed text table has one column more if it names its rows."""
        return table.shape[0] < examples and table.shape[1] - examples in (0, 1)

    first = factors.columns[0]
    has_named_factors = first.chosen or (factors.is_array and first.has_heading)
    examples = min(codes.shape[1], factors.shape[1])
    if codes.shape[0] != factors.shape[0] and fits(factors.shape[0], codes):
        transposed = "the codes"
    elif codes.shape[0] != factors.shape[0] and fits(codes.shape[0], factors):
        transposed = "the factors"
    elif fits(examples, codes) and fits(examples, factors) and not has_named_factors:
        transposed = "both"
    else:
        transposed = None
    shapes = "the codes are {:,} × {:,} and the factors {:,} × {:,}".format(
        *codes.shape, *factors.shape
    )
    if transposed:
        may_be_right = codes.shape[0] == factors.shape[0]
        raise CmcsError(
            f"{shapes}, and each example needs a row, not a column: transpose {transposed}."
            + (
                f" If they are right as they are, {factors.remedies.choose}."
                if may_be_right
                else ""
            )
        )
    if codes.shape[0] != factors.shape[0]:
        raise CmcsError(
            f"the codes have {codes.shape[0]:,} rows and the factors have {factors.shape[0]:,}. "
            f"Give both one row for each example, in the same order.{_likely_cause(codes, factors)}"
        )
    if codes.shape[0] < 2:
        raise CmcsError(f"{shapes}. Give one row for each example, and at least two rows.")


def _likely_cause(codes: UserTable, factors: UserTable) -> str:
    shorter, longer = sorted((codes, factors), key=lambda table: table.shape[0])
    if shorter.shape[0] < shorter.shape[1]:
        return " If a table has a column for each, transpose it."
    if longer.is_array or longer.shape[0] > shorter.shape[0] + 2:
        return ""
    first, last = (", ".join(str(c.values[row]) for c in longer.columns[:3]) for row in (0, -1))
    return (
        f" The rows of the {longer.remedies.what} run from '{first}' to '{last}': remove any that "
        "holds headings, units or totals."
    )


def _row_order_notes(codes: UserTable, factors: UserTable) -> list[str]:
    """Refuse tables that name the same rows in different orders, or warn if that may be so."""
    if not (codes.row_names or factors.row_names):
        return []
    notes = []
    for ours, theirs in product(_row_names(codes), _row_names(factors)):
        if ours.keys == theirs.keys or sorted(ours.keys) != sorted(theirs.keys):
            continue
        row = next(row for row, key in enumerate(ours.keys) if key != theirs.keys[row])
        fact = (
            f"data row {row + 1} is '{ours.names[row]}' in the codes and '{theirs.names[row]}' in "
            "the factors"
        )
        if not (ours.is_fresh_index() or theirs.is_fresh_index()):
            named = ours.heading or theirs.heading
            other_way = f" To pair them by position, {codes.remedies.leave_out(named)}."
            raise CmcsError(
                f"the rows are in different orders: {fact}. Sort both tables by that name."
                + (other_way if named else "")
            )
        notes.append(
            f"Rows were paired by position, though {fact}. If those are names, sort by them."
        )
    return notes[:1]


class _RowNames:
    def __init__(self, heading: str, column: np.ndarray) -> None:
        self.heading = heading
        self.names = [str(name).removesuffix(".0") for name in column.tolist()]
        keys = [_key(name) for name in self.names]
        self.keys = keys if len(set(keys)) == len(set(self.names)) else self.names

    def is_fresh_index(self) -> bool:
        """An unnamed count, which codes may have been given after they were put in order."""
        counts = (all(key == str(i) for i, key in enumerate(self.keys, start)) for start in (0, 1))
        return self.heading == UNNAMED_INDEX and any(counts)


def _row_names(table: UserTable) -> list[_RowNames]:
    columns = table.row_names or {UNNAMED_INDEX: np.arange(table.shape[0])}
    return [_RowNames(heading, column) for heading, column in columns.items()]


def _key(name: str) -> str:
    """So that data/000012.png, 12.png and 12 are one name."""
    if names_an_image(name):
        name = re.split(r"[/\\]", name)[-1].rpartition(".")[0]
    return name.lstrip("0") or "0"
