"""Fetching an official file: mirrors in order, retries, and nothing kept until it is verified."""

import sys
import time
from pathlib import Path

from cmcs.data.catalogue import CATALOGUE, Source
from cmcs.data.disk import require_space, sole_writer
from cmcs.data.info import DatasetInfo
from cmcs.data.official.files import verify
from cmcs.errors import CmcsError
from cmcs.files import atomic
from cmcs.inputs.archives import open_arrays

RETRY_PAUSES = (2.0, 10.0)  # seconds before each further attempt at one address
TIMEOUT = 60  # seconds of silence from the server


def download(info: DatasetInfo, data_dir: Path) -> None:
    """Provide `info.raw_file`. A file that is already there is checked, not fetched."""
    target = info.raw_file(data_dir)
    if target is None or info.source is None:
        return
    source, pinned = CATALOGUE[info.source], info.settings.sha256
    assert source.file
    with sole_writer(target.parent):
        if target.exists():
            try:
                verify(target, source, pinned)
            except CmcsError as error:
                raise CmcsError(f"{error} Delete it to have it fetched again.") from error
            return
        require_space(target.parent, source.file.size, f"downloading {info.name}")
        failures = []
        for url in info.settings.urls or source.file.urls:
            print(f"{info.name}: downloading {url}", flush=True)
            try:
                seen = _fetch_with_retries(url, target, source, pinned)
            except (OSError, CmcsError) as error:
                failures.append(f"  {url}\n    {error}\n")
                print(f"{info.name}: failed: {error}", flush=True)
            else:
                print(f"{info.name}: saved {target}, sha256 {seen}")
                return
    raise CmcsError(
        f"could not download {info.name}:\n{''.join(failures)}"
        f"Fetch the file by hand and save it as {target}, or name it in data.{info.name}.path."
    )


def _fetch_with_retries(url: str, target: Path, source: Source, pinned: str | None) -> str:
    for pause in RETRY_PAUSES:
        try:
            return _fetch(url, target, source, pinned)
        except OSError as error:
            if not _may_pass(error):
                raise
            print(f"{error}; trying again in {pause:g} s", flush=True)
            time.sleep(pause)
    return _fetch(url, target, source, pinned)


def _may_pass(error: OSError) -> bool:
    """Whether the same request might succeed later. A 404, a full disk or a typo will not."""
    response = getattr(error, "response", None)
    if response is not None:
        return response.status_code >= 500 or response.status_code in (408, 429)
    return hasattr(error, "request") and not isinstance(error, ValueError)


def _fetch(url: str, target: Path, source: Source, pinned: str | None) -> str:
    from pooch import HTTPDownloader

    assert source.file
    fetch = HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=2**20, timeout=TIMEOUT)
    with atomic(target) as temporary:
        fetch(url, str(temporary), None)
        try:
            seen = verify(temporary, source, pinned)
            if not (pinned or source.file.sha256):
                # With no hash to compare, only the archive's own checksum can reveal damage.
                for _ in open_arrays(temporary).blocks("images"):
                    pass
        except CmcsError as error:
            # The advice to save a file again is for the user's own.
            reason = str(error).replace(str(temporary), "the reply").partition(" Save it")[0]
            raise CmcsError(reason) from error
    return seen
