"""The file that lets a run resume where it was stopped."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cmcs.files import DamagedFileError, read_arrays, write_arrays

log = logging.getLogger(__name__)

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    """`stamp` identifies the run's settings; a file with another stamp is never used."""

    path: Path
    stamp: str
    every_seconds: float = 300

    def save(self, state: dict[str, Tensor], progress: dict[str, Any]) -> None:
        arrays = {name: tensor.numpy() for name, tensor in state.items()}
        try:
            write_arrays(self.path, arrays, {"stamp": self.stamp, **progress}, version=FORMAT)
        except OSError as error:
            # A disk that is full now may not be by the end, so the work goes on.
            log.warning("Could not save %s (%s). The last checkpoint stays.", self.path, error)

    def load(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        if not self.path.exists():
            return None
        try:
            arrays, progress = read_arrays(self.path, version=FORMAT)
        except DamagedFileError:
            log.warning("%s is damaged. Starting from the first step.", self.path)
            return None
        if progress.pop("stamp", None) != self.stamp:
            log.warning("%s is from other settings. Starting from the first step.", self.path)
            return None
        return {name: torch.from_numpy(array) for name, array in arrays.items()}, progress
