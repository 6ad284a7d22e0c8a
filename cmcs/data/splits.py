"""The rows that a split trains on and holds out."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cmcs.data.catalogue import Condition
from cmcs.data.damage import checksums
from cmcs.data.disk import sole_writer
from cmcs.data.factors import UNLABELLED
from cmcs.data.info import DatasetInfo
from cmcs.data.store import Dataset, open_checked
from cmcs.errors import CmcsError, warn
from cmcs.files import read_arrays, write_arrays

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted row numbers."""

    train: np.ndarray
    held_out: np.ndarray


def held_out_mask(labels: np.ndarray, names: Sequence[str], condition: Condition) -> np.ndarray:
    """Which rows of stored `labels` meet all of `condition`. None meets an empty one."""
    mask = np.full(len(labels), bool(condition))
    for name, chosen in condition.items():
        mask &= np.isin(labels[:, names.index(name)], chosen)
    return mask


def write_split(info: DatasetInfo, split: str, data_dir: Path) -> None:
    """Write the rows of one split of a prepared set, and a contact sheet of both sides."""
    from cmcs.data.sheets import draw_split

    path, planned = info.split_file(data_dir, split), info.splits[split]
    dataset = open_checked(info, data_dir)
    with sole_writer(path.parent):
        if path.exists():
            return
        held_out = held_out_mask(dataset.factors, dataset.factor_names, planned.condition)
        train = ~held_out
        if planned.dropped_rows:
            train &= dataset.ranks[:, 0] != UNLABELLED
        rows = {"train": np.flatnonzero(train), "held_out": np.flatnonzero(held_out)}
        if (train.sum(), held_out.sum()) != (planned.train_rows, planned.held_out_rows):
            raise CmcsError(
                f"{dataset.folder} does not hold the labels that were planned. "
                "Delete the folder to have it made again."
            )
        draw_split(path.with_suffix(".png"), dataset, rows["train"], rows["held_out"])
        if twins := count_twins(dataset, rows["train"], rows["held_out"]):
            warn(
                f"{info.name} {split}: {twins:,} of {planned.held_out_rows:,} held-out pictures "
                "equal a training picture, so their error is no test of generalisation."
            )
        header = {"condition": planned.condition}
        write_arrays(path, rows, header, version=FORMAT)
    print(f"{info.name} {split}: {_summary(info, split)}")


def count_twins(dataset: Dataset, train: np.ndarray, held_out: np.ndarray) -> int:
    """How many held-out images equal a training image. Only those of equal checksum are read."""
    sums = checksums(dataset.pixels) if dataset.checksums is None else dataset.checksums

    def hashes(rows: np.ndarray, others: np.ndarray) -> Iterator[bytes]:
        # Among dSprites' 10¹¹ pairs, some unequal images share a CRC-32.
        for block in dataset.blocks(rows[np.isin(sums[rows], sums[others])]):
            yield from (hashlib.sha256(image).digest() for image in block)

    seen = set(hashes(train, held_out))
    return sum(each in seen for each in hashes(held_out, train))


def read_split(path: str | Path) -> Split:
    rows, _ = read_arrays(Path(path), version=FORMAT)
    return Split(rows["train"].astype(np.int64), rows["held_out"].astype(np.int64))


def _summary(info: DatasetInfo, split: str) -> str:
    planned = info.splits[split]
    text = f"{planned.train_rows:,} training rows, {planned.held_out_rows:,} held out"
    if planned.dropped_rows:
        return f"{text}, {planned.dropped_rows:,} unlabelled rows dropped"
    if planned.held_out_rows and info.unlabelled_rows:
        return f"{text}; {info.unlabelled_rows:,} unlabelled training rows may show held-out cases"
    return text
