"""Arrays inside npz and HDF5 files, read block by block and never unpickled."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from cmcs.errors import CmcsError

BLOCK_BYTES = 16 * 2**20
# Blocks follow an HDF5 file's chunks, so that each chunk is inflated once, up to this size.
MAX_BLOCK_BYTES = 256 * 2**20


def open_arrays(path: Path) -> "NpzFile | Hdf5File":
    with path.open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
    return NpzFile(path) if is_zip else Hdf5File(path)


class NpzFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path), zipfile.ZipFile(path) as archive:
            self.keys = [name.removesuffix(".npy") for name in archive.namelist()]

    def shape(self, key: str) -> tuple[int, ...]:
        with self._member(key) as stream:
            return self._header(stream, key)[0]

    def read(self, key: str) -> np.ndarray:
        with self._member(key) as stream:
            self._header(stream, key)
            stream.seek(0)
            return np.lib.format.read_array(stream, allow_pickle=False)

    def blocks(self, key: str) -> Iterator[np.ndarray]:
        with self._member(key) as stream:
            (rows, *shape), column_major, dtype = self._header(stream, key)
            row_bytes = math.prod(shape) * dtype.itemsize
            step = max(1, BLOCK_BYTES // row_bytes)
            # No row of a column-major array is contiguous, so it cannot be streamed.
            whole = self.read(key) if column_major else None
            for start in range(0, rows, step):
                count = min(step, rows - start)
                if whole is None:
                    yield np.frombuffer(stream.read(count * row_bytes), dtype).reshape(
                        count, *shape
                    )
                else:
                    yield whole[start : start + count]

    @contextmanager
    def _member(self, key: str) -> Iterator[IO[bytes]]:
        _require(key, self.keys, self.path)
        with (
            _reading(self.path),
            zipfile.ZipFile(self.path) as archive,
            archive.open(f"{key}.npy") as stream,
        ):
            yield stream

    def _header(self, stream: IO[bytes], key: str) -> tuple[tuple[int, ...], bool, np.dtype]:
        if np.lib.format.read_magic(stream) == (1, 0):
            header = np.lib.format.read_array_header_1_0(stream)
        else:
            header = np.lib.format.read_array_header_2_0(stream)
        if header[2].hasobject:
            raise CmcsError(
                f"'{key}' in {self.path} holds pickled Python objects, which are never loaded. "
                "Save numbers or text, as with `array.astype(str)`."
            )
        return header


class Hdf5File:
    def __init__(self, path: Path) -> None:
        import h5py

        self.path = path
        if not h5py.is_hdf5(path):
            raise CmcsError(f"{path} is neither an npz nor an HDF5 file.")
        with _reading(path), h5py.File(path) as file:
            self.keys = [key for key in file if isinstance(file[key], h5py.Dataset)]
            self.keys += list(file.attrs)

    def shape(self, key: str) -> tuple[int, ...]:
        with self._member(key) as array:
            return array.shape

    def read(self, key: str) -> np.ndarray:
        with self._member(key) as array:
            values = np.asarray(array)
        if values.dtype.hasobject:  # strings of varying length
            return np.array(values.tolist())
        return values

    def blocks(self, key: str) -> Iterator[np.ndarray]:
        with self._member(key) as array:
            row_bytes = math.prod(array.shape[1:]) * array.dtype.itemsize
            chunk_rows = (getattr(array, "chunks", None) or [1])[0]
            step = chunk_rows * max(1, BLOCK_BYTES // (chunk_rows * row_bytes))
            step = max(1, min(step, MAX_BLOCK_BYTES // row_bytes))
            for start in range(0, len(array), step):
                yield array[start : start + step]

    @contextmanager
    def _member(self, key: str) -> Iterator[np.ndarray]:
        import h5py

        _require(key, self.keys, self.path)
        with _reading(self.path), h5py.File(self.path) as file:
            yield file[key] if key in file else np.asarray(file.attrs[key])


def _require(key: str, keys: list[str], path: Path) -> None:
    if key not in keys:
        raise CmcsError(f"{path} has no array '{key}'. It holds: {', '.join(keys) or 'nothing'}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except CmcsError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, ValueError) as error:
        raise CmcsError(f"{path} is truncated or damaged ({error}).") from error
