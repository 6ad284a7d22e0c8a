"""Noticing damaged images: blank ones, and stored ones that fail their checksum."""

import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np

from cmcs.files import DamagedFileError


def checksums(images: np.ndarray) -> np.ndarray:
    """The CRC-32 of each image (rows, H, W, C)."""
    return np.fromiter(map(zlib.crc32, np.ascontiguousarray(images)), np.uint32, len(images))


def count_blank(images: np.ndarray) -> int:
    """How many images (rows, H, W, C) are of one colour all over."""
    flat, channels = images.reshape(len(images), -1), images.shape[-1]
    return int((flat[:, channels:] == flat[:, :-channels]).all(axis=1).sum())


def damaged_store(folder: Path, cause: object) -> DamagedFileError:
    return DamagedFileError(
        f"{folder} is damaged ({cause}). Delete the folder to have it made again."
    )


class CheckedPixels(np.ndarray):
    """A store's images. `pixels[rows]` checks each row the first time that it is read.

    So no damaged image reaches a checkpoint or a code, and file times play no part.
    """

    _expected: np.ndarray | None = None  # None in an array that was derived from the store's
    _rows: np.ndarray
    _checked: np.ndarray
    _file: Path

    @classmethod
    def of(cls, pixels: np.ndarray, expected: np.ndarray, file: Path) -> Self:
        self = pixels.view(cls)
        self._expected, self._file = expected, file
        self._rows, self._checked = np.arange(len(pixels)), np.zeros(len(pixels), bool)
        return self

    def __getitem__(self, index: Any) -> Any:
        pixels = np.asarray(self)
        selected = pixels[index]
        if self._expected is None or isinstance(index, tuple):
            return selected
        rows = np.ravel(self._rows[index])
        for row in rows[~self._checked[rows]].tolist():
            if zlib.crc32(pixels[row]) != self._expected[row]:
                cause = f"row {row:,} of {self._file.name} has changed since it was prepared"
                raise damaged_store(self._file.parent, cause)
            self._checked[row] = True
        return selected
