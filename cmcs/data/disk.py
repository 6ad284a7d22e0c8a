"""Writing into a data folder that many jobs share."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cmcs.errors import CmcsError
from cmcs.files import remove_partial_files


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait for any other job that writes in `folder`, then clear what a killed one left."""
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CmcsError(
            f"cannot create {folder}: {error.strerror}. Choose another data folder."
        ) from error
    with FileLock(folder / ".lock"):
        remove_partial_files(folder)
        yield


def require_space(folder: Path, needed: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise CmcsError(
            f"{purpose} needs {needed / 1e6:,.0f} MB in {folder}, where {free / 1e6:,.0f} MB are "
            "free. Make room, or move the data folder to a larger disk."
        )
