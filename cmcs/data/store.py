"""The one layout of a prepared data set: images, checksums, ranks and, last, dataset.json."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmcs.data.damage import CheckedPixels, checksums, count_blank, damaged_store
from cmcs.data.disk import sole_writer
from cmcs.data.factors import stored_labels
from cmcs.data.info import MANIFEST, DatasetInfo
from cmcs.errors import CmcsError, warn
from cmcs.files import DAMAGE, atomic, read_arrays, read_json, write_arrays, write_json

FORMAT = 1
IMAGES = "images.npy"
CHECKSUMS = "checksums.npz"
RANKS = "ranks.npz"
BLOCK_BYTES = 2**25


class Dataset:
    """A prepared data set. Its images are memory-mapped, so concurrent jobs share one copy."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        manifest = read_manifest(self.folder)
        self.factor_names: tuple[str, ...] = tuple(manifest["factor_names"])
        self.level_names: tuple[tuple[str, ...], ...] = tuple(map(tuple, manifest["level_names"]))
        self.factor_sizes: tuple[int, ...] = tuple(map(len, self.level_names))
        self.source_sha256: str | None = manifest["source_sha256"]
        self._levels = manifest["levels"]
        self.checksums: np.ndarray | None = None  # a store may have none; see `open_checked`
        try:
            self.pixels: np.ndarray = np.load(self.folder / IMAGES, mmap_mode="r")
            self._ranks = read_arrays(self.folder / RANKS, version=FORMAT)[0]["ranks"]
            if (self.folder / CHECKSUMS).exists():
                self.checksums = read_arrays(self.folder / CHECKSUMS, version=FORMAT)[0]["crc32"]
        except PermissionError as error:
            raise CmcsError(f"cannot read {error.filename}: {error.strerror}.") from error
        except DAMAGE as error:
            raise damaged_store(self.folder, error) from error
        layout = (self.pixels.shape, self.pixels.dtype, self.pixels.flags.c_contiguous)
        if layout != ((manifest["rows"], *manifest["image_shape"]), np.uint8, True):
            raise damaged_store(self.folder, f"the header of {IMAGES} has changed")
        self.pixels = np.asarray(self.pixels)
        if self.checksums is not None:
            self.pixels = CheckedPixels.of(self.pixels, self.checksums, self.folder / IMAGES)

    def __len__(self) -> int:
        return len(self.pixels)

    def __repr__(self) -> str:
        factors = dict(zip(self.factor_names, self.factor_sizes, strict=True))
        return f"<Dataset {self.folder.name}: images {self.pixels.shape}, factors {factors}>"

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each label's position among its factor's levels, (rows, factors); -1 if unlabelled."""
        return self._ranks.astype(np.int64)

    @cached_property
    def factors(self) -> np.ndarray:
        """The stored labels, (rows, factors); -1 if unlabelled."""
        return stored_labels(self._ranks, self._levels)

    def images(self, rows: ArrayLike | slice) -> np.ndarray:
        """A copy of the images at `rows`: uint8 from 0 to 255, (rows, height, width, channels)."""
        index: Any = rows
        images = self.pixels[index]
        return images if images.flags.writeable else images.copy()

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The images at `rows`, a few at a time."""
        step = max(1, BLOCK_BYTES // math.prod(self.pixels.shape[1:]))
        for start in range(0, len(rows), step):
            yield self.pixels[rows[start : start + step]]


def open_checked(info: DatasetInfo, data_dir: Path) -> Dataset:
    """For a job: a store that has no checksums gains them, which takes one pass over it."""
    folder = info.folder(data_dir)
    if not (folder / CHECKSUMS).exists():
        dataset = Dataset(folder)
        try:
            with sole_writer(folder):
                if not (folder / CHECKSUMS).exists():
                    _add_checksums(dataset, may_be_blank=info.kind == "own")
        except OSError as error:
            warn(f"cannot add checksums to {folder} ({error.strerror}), so damage may go unseen.")
    return Dataset(folder)


def _add_checksums(dataset: Dataset, may_be_blank: bool) -> None:
    """Earlier damage can show only where it has left images blank."""
    sums, blank = [], 0
    for block in dataset.blocks(np.arange(len(dataset))):
        sums.append(checksums(block))
        blank += count_blank(block)
    if blank and not may_be_blank:
        raise damaged_store(dataset.folder, f"{blank:,} images of {IMAGES} are blank")
    _write_checksums(dataset.folder, sums)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).exists():
        raise CmcsError(f"{folder} is not a prepared data set: it has no {MANIFEST}.")
    return read_json(folder / MANIFEST, version=FORMAT)


def write_images(folder: Path, info: DatasetInfo, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Stream `blocks` to disk, and map the result."""
    from tqdm import tqdm

    header = {"descr": "|u1", "fortran_order": False, "shape": (info.rows, *info.image_shape)}
    progress = tqdm(total=info.rows, desc=info.name, unit=" images", disable=None, leave=False)
    with atomic(folder / IMAGES) as temporary, temporary.open("wb") as stream, progress:
        np.lib.format.write_array_header_1_0(stream, header)
        sums = []
        for block in blocks:
            assert block.dtype == np.uint8 and block.shape[1:] == info.image_shape
            stream.write(np.ascontiguousarray(block).data)
            sums.append(checksums(block))
            progress.update(len(block))
        assert sum(map(len, sums)) == info.rows
    _write_checksums(folder, sums)
    return np.load(folder / IMAGES, mmap_mode="r")


def _write_checksums(folder: Path, parts: list[np.ndarray]) -> None:
    write_arrays(folder / CHECKSUMS, {"crc32": np.concatenate(parts)}, version=FORMAT)


def write_labels(
    folder: Path, info: DatasetInfo, ranks: np.ndarray, source_sha256: str | None
) -> None:
    """Complete the folder. Entries that differ only in name, loss or splits share it."""
    write_arrays(folder / RANKS, {"ranks": ranks.astype(np.int16)}, version=FORMAT)
    shared = {"source", "identity", "kind", "rows", "image_shape"}
    shared |= {"factor_names", "levels", "level_names"}
    manifest = info.model_dump(mode="json", include=shared) | {"source_sha256": source_sha256}
    write_json(folder / MANIFEST, manifest, version=FORMAT)
