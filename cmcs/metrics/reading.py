"""Reads a user's codes and factors from npy, npz, CSV or TSV files."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cmcs.errors import CmcsError
from cmcs.tabular import as_numbers, read_table

# In fewer rows, a column of distinct labels could as well be a factor.
_FEWEST_NUMBERED_ROWS = 10


@dataclass
class Table:
    values: np.ndarray
    names: list[str] | None = None
    code_sd: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


def read_codes(path: Path) -> Table:
    if _is_numpy(path):
        arrays = _arrays(path, "codes", "code_sd")
        return Table(arrays["codes"], code_sd=arrays.get("code_sd"))
    return _text_table(path, allow_words=False)


def read_factors(path: Path) -> Table:
    if _is_numpy(path):
        arrays = _arrays(path, "factors", "factor_names")
        names = arrays.get("factor_names")
        return Table(arrays["factors"], None if names is None else list(names.astype(str).flat))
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
    columns, names, notes = [], [], []
    for position, name in enumerate(cells.columns):
        text = cells[name].to_numpy()
        where = f"{path}, column " + (f"'{name}'" if has_header else str(position + 1))
        numbers = as_numbers(text)
        if numbers is None:
            _require_only_words(text, where)
        if position == 0 and cells.shape[1] > 1 and _only_names_rows(text, numbers):
            notes.append(f"{where} only names the rows, and was left out.")
            continue
        if numbers is None and not allow_words:
            raise CmcsError(f"{where} holds words, such as '{max(text)}'. Remove that column.")
        columns.append(text if numbers is None else numbers)
        names.append(name)
    return Table(np.stack(columns, axis=1), names if has_header else None, notes=notes)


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


def _only_names_rows(text: np.ndarray, numbers: np.ndarray | None) -> bool:
    is_labels = numbers is None or all(cell.isdigit() for cell in text)
    return is_labels and len(set(text)) == len(text) >= _FEWEST_NUMBERED_ROWS
