"""The rows that a split trains on, holds out, and sets aside for validation."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from cmcs.data.damage import checksums
from cmcs.data.disk import sole_writer
from cmcs.data.factors import UNLABELLED
from cmcs.data.info import DatasetInfo
from cmcs.data.regions import Region, set_aside
from cmcs.data.store import Dataset, open_checked
from cmcs.errors import CmcsError, warn
from cmcs.files import read_arrays, write_arrays

FORMAT = 1
_SIDES = {"train": "training", "held_out": "held-out", "validation": "validation"}


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted row numbers. `validation` is neither trained on nor tested, and is often empty."""

    train: np.ndarray
    held_out: np.ndarray
    validation: np.ndarray = field(default_factory=lambda: np.arange(0))


def write_split(info: DatasetInfo, split: str, data_dir: Path) -> None:
    """Write the rows of one split of a prepared set, and a contact sheet of its sides."""
    from cmcs.data.sheets import draw_split

    path, planned = info.split_file(data_dir, split), info.splits[split]
    dataset = open_checked(info, data_dir)
    with sole_writer(path.parent):
        if path.exists():
            return
        columns = dict(zip(dataset.factor_names, dataset.factors.T, strict=True))
        held_out, validation = set_aside(columns, planned, planned.validation)
        train = ~(held_out | validation)
        if planned.dropped_rows:
            train &= dataset.ranks[:, 0] != UNLABELLED
        counts = (planned.train_rows, planned.held_out_rows, planned.validation_rows)
        if (train.sum(), held_out.sum(), validation.sum()) != counts:
            raise CmcsError(
                f"{dataset.folder} does not hold the labels that were planned. "
                "Delete the folder to have it made again."
            )
        rows = vars(Split(*map(np.flatnonzero, (train, held_out, validation))))
        sides = {_SIDES[side]: each for side, each in rows.items() if len(each)}
        draw_split(path.with_suffix(".png"), dataset, sides)
        for first, second in combinations(sides, 2):
            if twins := count_twins(dataset, sides[first], sides[second]):
                warn(
                    f"{info.name} {split}: {twins:,} of {len(sides[second]):,} {second} pictures "
                    f"equal a {first} picture, so their error is no independent test."
                )
        header = planned.model_dump(mode="json", include={*Region.model_fields, "validation"})
        write_arrays(path, rows, header, version=FORMAT)
    print(f"{info.name} {split}: {_summary(info, split)}")


def count_twins(dataset: Dataset, first: np.ndarray, second: np.ndarray) -> int:
    """How many images of `second` equal one of `first`. Only those of equal checksum are read."""
    sums = checksums(dataset.pixels) if dataset.checksums is None else dataset.checksums

    def hashes(rows: np.ndarray, others: np.ndarray) -> Iterator[bytes]:
        # Among dSprites' 10¹¹ pairs, some unequal images share a CRC-32.
        for block in dataset.blocks(rows[np.isin(sums[rows], sums[others])]):
            yield from (hashlib.sha256(image).digest() for image in block)

    seen = set(hashes(first, second))
    return sum(each in seen for each in hashes(second, first))


def read_split(path: str | Path) -> Split:
    rows, _ = read_arrays(Path(path), version=FORMAT)
    return Split(**{side: rows[side].astype(np.int64) for side in _SIDES if side in rows})


def _summary(info: DatasetInfo, split: str) -> str:
    planned = info.splits[split]
    text = f"{planned.train_rows:,} training rows, {planned.held_out_rows:,} held out"
    if planned.validation_rows:
        text += f", {planned.validation_rows:,} for validation"
    if planned.dropped_rows:
        return f"{text}, {planned.dropped_rows:,} unlabelled rows dropped"
    if planned.held_out_rows and info.unlabelled_rows:
        return f"{text}; {info.unlabelled_rows:,} unlabelled training rows may show held-out cases"
    return text
