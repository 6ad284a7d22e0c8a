"""Named arrays inside npz, HDF5 and torch files, read block by block and never unpickled."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from cmcs.errors import CmcsError
from cmcs.files import DAMAGE
from cmcs.inputs.user_table import as_array

_TORCH_SUFFIXES = (".pt", ".pth", ".ckpt")
ARCHIVE_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".hdf", *_TORCH_SUFFIXES)
_SOLE_ARRAY = "arr_0"  # NumPy's name for an array that was given none

BLOCK_BYTES = 16 * 2**20
# Blocks follow an HDF5 file's chunks, so that each chunk is inflated once, up to this size.
MAX_BLOCK_BYTES = 256 * 2**20


def open_arrays(path: Path) -> "Archive":
    try:
        with path.open("rb") as stream:
            start = stream.read(6)
    except OSError as error:
        raise CmcsError(f"cannot read {path}: {error.strerror}.") from error
    if path.suffix.lower() in _TORCH_SUFFIXES:
        return WholeFile(path, _load_tensors(path))
    if start == np.lib.format.MAGIC_PREFIX:
        with _reading(path), path.open("rb") as stream:
            return WholeFile(path, {_SOLE_ARRAY: _read_npy(stream, str(path))})
    return NpzFile(path) if start.startswith(b"PK") else Hdf5File(path)


class NpzFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path), zipfile.ZipFile(path) as archive:
            self.keys = [name.removesuffix(".npy") for name in archive.namelist()]

    def shape(self, key: str) -> tuple[int, ...]:
        with self._member(key) as stream:
            return _npy_header(stream, f"'{key}' in {self.path}")[0]

    def read(self, key: str) -> np.ndarray:
        with self._member(key) as stream:
            return _read_npy(stream, f"'{key}' in {self.path}")

    def blocks(self, key: str) -> Iterator[np.ndarray]:
        with self._member(key) as stream:
            (rows, *shape), column_major, dtype = _npy_header(stream, f"'{key}' in {self.path}")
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


class Hdf5File:
    def __init__(self, path: Path) -> None:
        import h5py

        self.path = path
        if not h5py.is_hdf5(path):
            raise CmcsError(f"{path} is no npy, npz or HDF5 file. Save it again as one of these.")
        with _reading(path), h5py.File(path) as file:
            names = list(file)
            file.visit(names.append)  # also what lies in groups, as `test/codes`
            self.keys = [key for key in dict.fromkeys(names) if isinstance(file[key], h5py.Dataset)]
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


class WholeFile:
    """A file that is loaded at once: one NumPy array, or tensors."""

    def __init__(self, path: Path, arrays: Mapping[str, Any]) -> None:
        self.path, self.keys, self._arrays = path, list(arrays), arrays

    def shape(self, key: str) -> tuple[int, ...]:
        return self.read(key).shape

    def read(self, key: str) -> np.ndarray:
        _require(key, self.keys, self.path)
        return as_array(self._arrays[key], f"array '{key}' in {self.path}")

    def blocks(self, key: str) -> Iterator[np.ndarray]:
        array = self.read(key)
        step = max(1, BLOCK_BYTES // array[0].nbytes)
        return (array[start : start + step] for start in range(0, len(array), step))


Archive = NpzFile | Hdf5File | WholeFile


def _load_tensors(path: Path) -> dict[str, Any]:
    import torch

    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch passes on whatever a damaged file makes its parser raise
        raise CmcsError(
            f"{path} is damaged, or holds Python objects, which are never loaded. Save a tensor, "
            "or a dict of tensors, with torch.save."
        ) from None
    if isinstance(stored, dict):
        return {str(key): value for key, value in stored.items()}
    if isinstance(stored, tuple):  # such as (codes, factors)
        return {f"arr_{position}": value for position, value in enumerate(stored)}
    return {_SOLE_ARRAY: stored}


def _npy_header(stream: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        header = np.lib.format.read_array_header_1_0(stream)
    else:
        header = np.lib.format.read_array_header_2_0(stream)
    if header[2].hasobject:
        raise CmcsError(
            f"{name} holds pickled Python objects, which are never loaded. "
            "Save numbers or text, as with `array.astype(str)`."
        )
    return header


def _read_npy(stream: IO[bytes], name: str) -> np.ndarray:
    _npy_header(stream, name)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def _require(key: str, keys: list[str], path: Path) -> None:
    if key not in keys:
        raise CmcsError(f"{path} has no array '{key}'. It holds: {', '.join(keys) or 'nothing'}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except CmcsError:
        raise
    except DAMAGE as error:
        raise CmcsError(
            f"{path} is truncated or damaged ({error}). Copy or save it again."
        ) from error
