"""The user's own data: an npz, an HDF5 file, or a folder of images with a table of labels."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from cmcs.data.factors import Factor
from cmcs.data.labels import read_labels
from cmcs.data.pixels import Survey, channels_last, resize, survey, to_bytes
from cmcs.data.settings import DataSettings
from cmcs.errors import CmcsError
from cmcs.files import digest, file_sha256, read_json, write_json
from cmcs.inputs.archives import open_arrays

SURVEY_FORMAT = 1


class MissingDataError(CmcsError):
    """The user's file, folder or table of labels is absent."""


class LabelledImages(Protocol):
    files: list[Path]  # those that hold the pixels
    columns: dict[str, np.ndarray]
    row_names: list[str] | None

    def blocks(self) -> Iterator[np.ndarray]:
        """The images in row order, as they are stored but with channels last."""


class ImageArchive:
    """The arrays `images`, `factors` and, optionally, `factor_names` of an npz or HDF5 file."""

    def __init__(self, path: Path) -> None:
        self._file = file = open_arrays(path)
        self.files = [path]
        self.row_names: list[str] | None = None
        shape, labels = file.shape("images"), file.read("factors")
        if len(shape) not in (3, 4) or 0 in shape:
            raise CmcsError(f"`images` has shape {shape}, not (rows, height, width[, channels]).")
        if labels.ndim not in (1, 2) or len(labels) != shape[0]:
            raise CmcsError(
                f"`factors` has shape {labels.shape}, and needs one row for each of the "
                f"{shape[0]:,} images."
            )
        if fields := labels.dtype.names:
            names, columns = list(fields), [labels[field].ravel() for field in fields]
        else:
            columns = list(labels.reshape(shape[0], -1).T)
            names = [f"factor_{index}" for index in range(len(columns))]
        if "factor_names" in file.keys:
            given = file.read("factor_names").ravel().tolist()
            names = [n.decode(errors="replace") if isinstance(n, bytes) else str(n) for n in given]
        if not len(names) == len(set(names)) == len(columns):
            raise CmcsError(f"`factor_names` must be {len(columns)} different names, not {names}.")
        self.columns = dict(zip(names, columns, strict=True))

    def blocks(self) -> Iterator[np.ndarray]:
        return map(channels_last, self._file.blocks("images"))


@dataclass(frozen=True, eq=False)
class OwnData:
    images: LabelledImages
    survey: Survey
    factors: list[Factor]
    notes: list[str]  # how each factor's order was chosen
    ranks: np.ndarray
    side: int
    signature: str
    sha256: str | None  # of the file; None for a folder

    @property
    def identity(self) -> str:
        levels = [[factor.name, factor.stored, factor.level_names] for factor in self.factors]
        ranks = hashlib.sha256(self.ranks.astype("<i2").tobytes()).hexdigest()
        return digest([self.survey.model_dump(mode="json"), levels, ranks, self.side])

    def blocks(self) -> Iterator[np.ndarray]:
        """The images as the store holds them."""
        # Small images can grow a thousandfold, so a block is converted a few rows at a time.
        step = max(1, 2**22 // self.side**2)
        for block in self.images.blocks():
            for start in range(0, len(block), step):
                yield resize(to_bytes(block[start : start + step], self.survey), self.side)
        if _signature(self.images.files) != self.signature:
            raise CmcsError("the images changed while they were being read. Run again.")


def read_own_data(settings: DataSettings, data_dir: Path, where: str) -> OwnData:
    """Read the labels, and survey the images unless these very files were surveyed before."""
    path = settings.path
    assert path
    for key, named in (("path", path), ("labels", settings.labels)):
        if named and not named.exists():
            raise MissingDataError(f"{where}.{key}: {named} does not exist.")

    images: LabelledImages
    if path.is_dir():
        from cmcs.data.own.image_folder import ImageFolder

        with _blaming(f"{where}.labels"):
            images = ImageFolder(path, settings.labels, skip=data_dir)
    elif settings.labels:
        raise CmcsError(f"{where}.labels: only a folder takes a table; a file holds `factors`.")
    else:
        with _blaming(f"{where}.path"):
            images = ImageArchive(path)
    columns = read_labels(images.columns, images.row_names, settings.factors, where)

    signature = _signature(images.files)
    cache = data_dir / "surveys" / f"{signature}.json"
    if not cache.exists():
        with _blaming(f"{where}.path"):
            found = survey(images.blocks()).model_dump(mode="json")
        sha256 = None if path.is_dir() else file_sha256(path)
        write_json(cache, {"survey": found, "sha256": sha256}, version=SURVEY_FORMAT)
    record = read_json(cache, version=SURVEY_FORMAT)
    if settings.sha256 and settings.sha256 != record["sha256"]:
        raise CmcsError(f"{where}.sha256: {path} has sha256 {record['sha256'] or 'none'}.")
    return OwnData(
        images=images,
        survey=Survey.model_validate(record["survey"]),
        factors=[column.factor for column in columns],
        notes=[column.note for column in columns],
        ranks=np.stack([column.ranks for column in columns], axis=1),
        side=settings.size,
        signature=signature,
        sha256=record["sha256"],
    )


def _signature(files: Sequence[Path]) -> str:
    """Changes when any file does: copying tools can keep a file's mtime, but not its ctime."""
    stats = ((str(file), file.stat()) for file in files)
    return digest([[name, s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in stats], 20)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (CmcsError, PermissionError) as error:
        raise CmcsError(f"{key}: {error}") from error
