"""What a plan knows about a data set before any of it is on disk."""

import math
from pathlib import Path
from typing import Literal

from cmcs.data.catalogue import CATALOGUE
from cmcs.data.regions import Region
from cmcs.data.settings import DataSettings
from cmcs.settings import Settings

MANIFEST = "dataset.json"


class SplitInfo(Region):
    """The region that is held out, and what else is known of the split."""

    identity: str
    validation: Region | None = None
    train_rows: int
    held_out_rows: int
    validation_rows: int = 0
    dropped_rows: int = 0  # unlabelled rows that are on no side


class DatasetInfo(Settings):
    name: str
    settings: DataSettings
    source: str | None
    identity: str
    kind: Literal["official", "subset", "rendered", "own"]
    stands_for: str | None
    caveat: str
    rows: int
    unlabelled_rows: int
    image_shape: tuple[int, int, int]
    factor_names: tuple[str, ...]
    factor_sizes: tuple[int, ...]
    levels: tuple[tuple[int, ...], ...]  # each factor's stored labels, in order of rank
    level_names: tuple[tuple[str, ...], ...]
    full_grid: bool
    loss: Literal["bce", "mse"]
    latent_dim: int
    splits: dict[str, SplitInfo]

    @property
    def bytes(self) -> int:
        """The size of the prepared set on disk."""
        return self.rows * (math.prod(self.image_shape) + 2 * len(self.factor_names))

    def folder(self, data_dir: Path) -> Path:
        return data_dir / "prepared" / f"{self.source or self.name}-{self.identity}"

    def manifest(self, data_dir: Path) -> Path:
        return self.folder(data_dir) / MANIFEST

    def split_file(self, data_dir: Path, split: str) -> Path:
        return self.folder(data_dir) / "splits" / f"{split}-{self.splits[split].identity}.npz"

    def raw_file(self, data_dir: Path) -> Path | None:
        """The file that `download` provides, or None when nothing is fetched."""
        file = CATALOGUE[self.source].file if self.source else None
        if file is None or self.settings.path:
            return None
        pinned = self.settings.sha256
        if file.sha256 and pinned and pinned != file.sha256:
            return data_dir / "raw" / f"{pinned[:10]}-{file.name}"
        return data_dir / "raw" / file.name
