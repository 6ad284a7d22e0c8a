"""Reads a table from a file of any format, and picks the arrays or columns that were named."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cmcs.errors import CmcsError
from cmcs.inputs.archives import ARCHIVE_SUFFIXES, Archive, open_arrays
from cmcs.inputs.columns import choose
from cmcs.inputs.remedies import Remedies
from cmcs.inputs.user_table import UserTable, as_table

# The arrays that are read unasked. dSprites and 3D Shapes call their factors by the later names.
USUAL_ARRAYS = {"codes": ["codes"], "factors": ["factors", "latents_classes", "labels"]}
_DSPRITES_FACTORS = ["shape", "scale", "orientation", "pos_x", "pos_y"]
_UNREAD_SUFFIXES = {".mat", ".pkl", ".pickle", ".xlsx", ".xls", ".ods", ".parquet", ".feather"}
_UNREAD_SUFFIXES |= {".json", ".jsonl", ".safetensors", ".zip", ".bz2", ".xz"}


def read_table_file(path: Path, remedies: Remedies, names: Sequence[str] = ()) -> UserTable:
    """`names` are arrays of the file or columns of the table. By default, the usual array."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise CmcsError(
            f"{path}: the format {suffix} is not read. Save it as npy, npz, HDF5, pt, CSV or TSV."
        )
    if suffix in ARCHIVE_SUFFIXES:
        return archive_table(open_arrays(path), remedies, names)
    from cmcs.inputs.csv_files import read_csv

    return choose(as_table(read_csv(path), remedies, path), names)


def read_code_sd(path: Path) -> np.ndarray | None:
    """The posterior standard deviations that lie beside the codes, if any."""
    if path.suffix.lower() not in ARCHIVE_SUFFIXES:
        return None
    archive = open_arrays(path)
    return archive.read("code_sd") if "code_sd" in archive.keys else None


def archive_table(archive: Archive, remedies: Remedies, names: Sequence[str]) -> UserTable:
    keys = [name for name in names if name in archive.keys]
    columns = [name for name in names if name not in keys]
    keys = keys or [_usual_array(archive, remedies, columns)]
    tables = [_array_table(archive, key, remedies, is_one_of_many=len(keys) > 1) for key in keys]
    if len({table.shape[0] for table in tables}) > 1:
        raise CmcsError(f"the arrays {', '.join(keys)} in {archive.path} differ in their rows.")
    joined = [column for table in tables for column in table.columns]
    joined = [replace(column, position=position) for position, column in enumerate(joined)]
    return choose(replace(tables[0], columns=joined), columns, arrays=archive.keys)


def _usual_array(archive: Archive, remedies: Remedies, unmatched: Sequence[str]) -> str:
    for key in USUAL_ARRAYS[remedies.what]:
        if key in archive.keys:
            return key
    taken = {"images", "imgs", "code_sd", *USUAL_ARRAYS["codes"], *USUAL_ARRAYS["factors"]}
    if len(archive.keys) == 1 and archive.keys[0] not in taken:
        return archive.keys[0]
    raise CmcsError(
        f"{archive.path} has no array named '{unmatched[0] if unmatched else remedies.what}'; it "
        f"holds {', '.join(archive.keys) or 'nothing'}. To use one of these, {remedies.choose}."
    )


def _array_table(
    archive: Archive, key: str, remedies: Remedies, *, is_one_of_many: bool
) -> UserTable:
    array = archive.read(key)
    is_dsprites = key in ("latents_classes", "latents_values") and array.shape[1:] == (6,)
    if is_dsprites and np.all(array[:, 0] == array[:1, 0]):  # its colour, which is always white
        table = as_table(array[:, 1:], remedies, archive.path).renamed(_DSPRITES_FACTORS)
        return replace(table, holds_classes=True)
    table = as_table(array, remedies, archive.path)
    width = len(table.columns)
    if is_one_of_many and table.is_array:
        return table.renamed([key] if width == 1 else [f"{key}_{k}" for k in range(width)])
    if remedies.what == "codes" or "factor_names" not in archive.keys:
        return table
    given = archive.read("factor_names").ravel().tolist()
    if key != "factors" and len(given) != width:  # they are another array's names
        return table
    return table.renamed([n.decode(errors="replace") if isinstance(n, bytes) else n for n in given])
