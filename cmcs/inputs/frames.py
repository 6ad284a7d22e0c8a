"""What a table says beyond its values: the names of its rows, and the order of its categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmcs.errors import CmcsError


def unpack(table: Any) -> tuple[Any, list[str] | None]:
    """A DataFrame or structured array as plain columns, and its rows' names. Others pass as is."""
    is_structured = isinstance(table, np.ndarray) and table.dtype.names and table.ndim == 1
    if not (is_structured or hasattr(table, "iloc")):
        return table, None
    import pandas as pd

    from cmcs.inputs.csv_files import INDEX_HEADING

    frame = pd.DataFrame(table).copy()
    while frame.shape[1] > 1 and INDEX_HEADING.fullmatch(str(frame.columns[0])):
        frame = frame.set_index(frame.columns[0])
    for position, (_, column) in enumerate(list(frame.items())):
        if getattr(column.dtype, "ordered", False):
            frame.isetitem(position, np.where(column.isna(), np.nan, column.cat.codes))
    return frame, [str(name) for name in frame.index]


def row_order_notes(codes: Sequence[str] | None, factors: Sequence[str] | None) -> list[str]:
    """Refuse tables that name the same rows in different orders, or warn if that may be so."""
    if codes is None or factors is None or sorted(codes) != sorted(factors):
        return []
    row = next((i for i in range(len(codes)) if codes[i] != factors[i]), None)
    if row is None:
        return []
    fact = f"data row {row + 1} is '{codes[row]}' in the codes and '{factors[row]}' in the factors"
    # A count may be a fresh index, given to codes that were computed in the factors' order.
    if _is_a_count(codes) or _is_a_count(factors):
        return [f"Rows were paired by position, though {fact}. If those are names, sort by them."]
    raise CmcsError(f"the rows are in different orders: {fact}. Sort both tables by that name.")


def _is_a_count(names: Sequence[str]) -> bool:
    return any(all(name == str(i) for i, name in enumerate(names, start)) for start in (0, 1))
