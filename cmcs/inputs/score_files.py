"""Reads a user's codes and factors from npy, npz, CSV or TSV files."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cmcs.errors import CmcsError
from cmcs.inputs.csv_files import as_numbers, read_table

# In fewer rows, a column of distinct labels could as well be a factor.
_FEWEST_NUMBERED_ROWS = 10


@dataclass
class Table:
    values: np.ndarray
    names: list[str] | None = None
    code_sd: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    row_names: list[str] | None = None


def read_codes(path: Path) -> Table:
    if _is_numpy(path):
        arrays = _arrays(path, "codes", "code_sd")
        return Table(arrays["codes"], code_sd=arrays.get("code_sd"))
    return _text_table(path, allow_words=False)


def read_factors(path: Path) -> Table:
    if _is_numpy(path):
        arrays = _arrays(path, "factors", "factor_names")
        names = arrays.get("factor_names", np.array(arrays["factors"].dtype.names or []))
        return Table(arrays["factors"], list(names.astype(str).flat) or None)
    return _text_table(path, allow_words=True)


def _is_numpy(path: Path) -> bool:
    if path.suffix.lower() in (".pt", ".pth", ".pkl", ".xlsx", ".xls", ".parquet", ".h5", ".json"):
        raise CmcsError(f"{path}: {path.suffix} is not read. Save it as npy, npz, CSV or TSV.")
    return path.suffix.lower() in (".npy", ".npz")


def _arrays(path: Path, key: str, optional: str) -> dict[str, np.ndarray]:
    """The array `key`, or else the file's only one, and `optional` if it is there."""
    try:
        with path.open("rb") as stream:
            stored = np.load(stream, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return {key: stored}
            keys = stored.files
            if key in keys:
                return {name: stored[name] for name in (key, optional) if name in keys}
            if len(keys) == 1:
                return {key: stored[keys[0]]}
    except OSError as error:
        raise CmcsError(f"cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise CmcsError(
            f"{path} is damaged, or holds Python objects, which are never loaded. Save it again "
            "with numpy.save or numpy.savez, using .astype(float) for numbers and .astype(str) "
            "for words."
        ) from None
    raise CmcsError(
        f"{path} has no array named '{key}'; it holds {', '.join(keys) or 'nothing'}. "
        f"Save it with numpy.savez(path, {key}=...)."
    )


def _text_table(path: Path, *, allow_words: bool) -> Table:
    cells = read_table(path)
    has_header = isinstance(cells.columns[0], str)
    columns: list[np.ndarray] = []
    names, notes = [], []
    row_names = [str(name) for name in cells.index]
    for position, name in enumerate(cells.columns):
        text = cells[name].to_numpy()
        where = f"{path}, column " + (f"'{name}'" if has_header else str(position + 1))
        numbers = as_numbers(text)
        if numbers is None:
            _require_only_words(text, where)
        is_all_there_is = not columns and position == cells.shape[1] - 1
        if not is_all_there_is and _only_names_rows(text, numbers, is_first=position == 0):
            row_names = list(text)
            notes.append(f"{where} only names the rows, and was left out.")
            continue
        if numbers is None and not allow_words:
            raise CmcsError(f"{where} holds words, such as '{max(text)}'. Remove that column.")
        columns.append(text if numbers is None else numbers)
        names.append(name)
    values = np.stack(columns, axis=1)
    return Table(values, names if has_header else None, notes=notes, row_names=row_names)


def _require_only_words(text: np.ndarray, where: str) -> None:
    """A column of numbers with a stray word must not pass for a column of labels."""
    odd = {cell for cell in set(text) if cell and as_numbers([cell]) is None}
    is_odd = [cell in odd for cell in text]
    if sum(is_odd) <= np.count_nonzero(text != "") / 2 and odd:
        row = is_odd.index(True)
        raise CmcsError(
            f"{where}: '{text[row]}' in data row {row + 1} is not clearly a number, and most of "
            "the column is. Correct it, or drop that row from both codes and factors."
        )
    if all(cell.lstrip("+-").replace(",", "").replace(".", "").isdigit() for cell in odd):
        raise CmcsError(
            f"{where}: it is unclear whether a comma, as in '{max(text, key=len)}', marks decimals "
            "or thousands. Save the numbers with a decimal point and no thousands separator."
        )


def _only_names_rows(text: np.ndarray, numbers: np.ndarray | None, *, is_first: bool) -> bool:
    """Cells that never repeat: words, a count, or in the first column any whole numbers."""
    if not len(set(text)) == len(text) >= _FEWEST_NUMBERED_ROWS:
        return False
    if numbers is None:
        return True
    return all(cell.isdigit() for cell in text) and (is_first or np.ptp(numbers) == len(text) - 1)
