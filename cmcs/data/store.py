"""The one layout of a prepared data set: images.npy, ranks.npz and, last, dataset.json."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cmcs.data.factors import stored_labels
from cmcs.data.info import MANIFEST, DatasetInfo
from cmcs.errors import CmcsError
from cmcs.files import DamagedFileError, atomic, read_arrays, read_json, write_arrays, write_json

FORMAT = 1
IMAGES = "images.npy"
RANKS = "ranks.npz"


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
        try:
            self.pixels: np.ndarray = np.load(self.folder / IMAGES, mmap_mode="r")
            self._ranks = read_arrays(self.folder / RANKS, version=FORMAT)[0]["ranks"]
        except (FileNotFoundError, EOFError, ValueError) as error:
            raise DamagedFileError(
                f"{self.folder} is damaged ({error}). Delete the folder to have it made again."
            ) from error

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
        images = np.asarray(self.pixels)[index]
        return images if images.flags.writeable else images.copy()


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
        rows = 0
        for block in blocks:
            assert block.dtype == np.uint8 and block.shape[1:] == info.image_shape
            stream.write(np.ascontiguousarray(block).data)
            rows += len(block)
            progress.update(len(block))
        assert rows == info.rows
    return np.load(folder / IMAGES, mmap_mode="r")


def write_labels(
    folder: Path, info: DatasetInfo, ranks: np.ndarray, source_sha256: str | None
) -> None:
    """Complete the folder. Entries that differ only in name, loss or splits share it."""
    write_arrays(folder / RANKS, {"ranks": ranks.astype(np.int16)}, version=FORMAT)
    shared = {"source", "identity", "kind", "rows", "image_shape"}
    shared |= {"factor_names", "levels", "level_names"}
    manifest = info.model_dump(mode="json", include=shared) | {"source_sha256": source_sha256}
    write_json(folder / MANIFEST, manifest, version=FORMAT)
