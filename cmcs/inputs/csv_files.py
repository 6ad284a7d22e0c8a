"""Tables as spreadsheets, pandas and NumPy save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cmcs.errors import CmcsError

Row = tuple[int, list[str]]  # a line number and its cells

# How tables say that a cell has no value, in lower case.
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null")
# What pandas calls an index column that it has read back as data.
INDEX_HEADING = re.compile(r"Unnamed: 0(\.\d+)?")

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_table(path: str | Path) -> pd.DataFrame:
    """The cells of a CSV or TSV file as stripped strings, with "" for an empty one.

    Empty rows and a title are dropped, and an unnamed first column becomes the index. Without a
    header, the columns are the integers from 0.
    """
    try:
        text = unicodedata.normalize("NFC", Path(path).read_text(encoding="utf-8-sig"))
        rows = _split(text)
    except (UnicodeDecodeError, csv.Error) as error:
        raise CmcsError(f"{path} is not a UTF-8 table ({error}). Save it as CSV UTF-8.") from error
    except OSError as error:
        raise CmcsError(f"cannot read {path}: {error.strerror}.") from error
    if not rows:
        raise CmcsError(f"{path} is empty.")
    width = _usual_width(rows)[0]
    while not any(any(cells[width - 1 :]) for _, cells in rows):  # separators that end a line
        width -= 1
    start = _first_row(rows, width)
    title, rows = rows[:start], rows[start:]
    for line, cells in rows:
        if any(cells[width:]):
            raise CmcsError(
                f"{path}, line {line}: {len(cells)} cells, where other rows have {width}. "
                "Put quotes round a cell that holds the separator."
            )
    table = pd.DataFrame([(cells + [""] * width)[:width] for _, cells in rows], dtype=object)
    filled = np.flatnonzero((table != "").any())
    table = table.loc[:, filled]
    table.columns = pd.RangeIndex(table.shape[1])
    if _has_header(table):
        return _with_header(table, path)
    if len(gaps := np.flatnonzero(np.diff(filled) > 1)):
        raise CmcsError(
            f"{path}: column {filled[gaps[0]] + 2} is empty, which is how pandas saves NaN. "
            "Fill it, or remove it."
        )
    if title and width == 2 and all(map(_DECIMAL_COMMA.fullmatch, text.splitlines()[-2:])):
        raise CmcsError(
            f"{path} could hold two columns, or one with decimal commas. "
            "Name both columns, or write decimal points."
        )
    return table


def as_numbers(column: Iterable[str]) -> np.ndarray | None:
    """The cells as floats, with NaN for an empty one; None unless all are clearly numbers.

    0,5 is a half. 1,234 could be either of two numbers, unless another cell settles it.
    """
    cells = [cell.replace("−", "-") for cell in column]
    commas = [cell for cell in cells if "," in cell]
    if commas:
        if (
            not all(map(_DECIMAL_COMMA.fullmatch, commas))
            or all(map(_MAYBE_THOUSANDS.fullmatch, commas))
            or any("." in cell for cell in cells)
        ):
            return None
        cells = [cell.replace(",", ".") for cell in cells]
    if any("_" in cell for cell in cells):  # Python would read 1_2 as twelve
        return None
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None


def reading_order(word: str) -> list[str]:
    """A key that sorts alphabetically, but with step2 before step10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), word.casefold()), word]


def _split(text: str) -> list[Row]:
    """Split at the separator that gives the most rows of one width. A comma loses a tie."""
    sample = "\n".join(text.split("\n", 200)[:200])
    fits = {mark: _usual_width(_rows(sample, mark))[1] for mark in "\t;,"}
    separator = max(fits, key=lambda mark: fits[mark])
    last_line = sample.rstrip().rpartition("\n")[2].split()
    if not fits[separator] and len(last_line) > 1 and all(map(_is_number, last_line)):
        separator = " "  # as numpy.savetxt writes
    return _rows(text, separator)


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest width above one, and how many rows have it."""
    widths = Counter(len(cells) for _, cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _is_number(cell: str) -> bool:
    return bool(cell) and (as_numbers([cell]) is not None or bool(_DECIMAL_COMMA.fullmatch(cell)))


def _first_row(rows: list[Row], width: int) -> int:
    """Where the table begins, below any title."""
    for start, ((_, cells), (_, below)) in enumerate(pairwise(rows)):
        if len(cells) == width - 1 > 1 and _counts_from_one(rows[start + 1 :]):
            cells.insert(0, "")  # R leaves out the heading of its row numbers
        if not _is_title(cells, below, width):
            return start
    return len(rows) - 1


def _counts_from_one(rows: list[Row]) -> bool:
    return all(cells[0] == str(number) for number, (_, cells) in enumerate(rows, start=1))


def _is_title(cells: list[str], below: list[str], width: int) -> bool:
    if not cells[0] or _is_number(cells[0]):
        return False
    # A spreadsheet pads a title to the table's width; in a typed file it has a width of its own.
    filled = sum(map(bool, cells))
    if len(cells) < width or filled > width:
        return True
    return 2 * filled <= sum(map(bool, below)) or (filled == 1 and width > 2)


def _has_header(table: pd.DataFrame) -> bool:
    first, body = list(table.iloc[0]), table.iloc[1:]
    if body.empty:
        return not any(map(_is_number, first))
    recurs = [bool((body[column] == first[column]).any()) for column in table]
    counting = [str(number) for number in range(len(first))]
    index_has_a_name = not _is_number(first[0]) and as_numbers(body[0]) is not None
    if first[1:] == counting[:-1] and (index_has_a_name or not first[0]):
        return True  # pandas' default names, after its index
    if first == counting:  # pandas' default names, unless they could be a row of labels
        return not all(recurs) and (len(first) > 1 or not body[0].str.isdigit().any())
    return not any(map(_is_number, first)) and not all(recurs)


def _with_header(table: pd.DataFrame, path: str | Path) -> pd.DataFrame:
    names = [name.removeprefix("# ") for name in table.iloc[0]]
    table = table.iloc[1:].reset_index(drop=True)
    while len(names) > 1 and (not names[0] or INDEX_HEADING.fullmatch(names[0])):
        names, table = names[1:], table.iloc[:, 1:].set_axis(list(table.iloc[:, 0]))
    if "" in names:
        raise CmcsError(f"{path}: the column after '{names[names.index('') - 1]}' has no name.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise CmcsError(f"{path}: two columns are named '{repeated[0]}'. Rename one.")
    if table.empty:
        raise CmcsError(f"{path} has a header and no rows.")
    return table.set_axis(names, axis="columns")
