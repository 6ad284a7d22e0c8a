"""What every job shares: the frozen plan, a log, and the lock on its run."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from cmcs.errors import CmcsError, StoppedError, exit_on_error
from cmcs.files import remove_partial_files
from cmcs.study.paths import RunFolder
from cmcs.study.plan import REVISIONS, Plan, require_revision

log = logging.getLogger("cmcs")

FAILED = "The job failed"


@contextmanager
def job() -> Iterator[tuple[Plan, str]]:
    """For a script that is called as `script PLAN LOG [NAME]`: yields the plan and the name."""
    plan_file, log_file, name = [*sys.argv[1:], ""][:3]
    to_file = logging.FileHandler(log_file, mode="w", encoding="utf-8")
    to_terminal = logging.StreamHandler()
    to_terminal.addFilter(lambda record: record.levelno == logging.WARNING)
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[to_file, to_terminal])
    log.setLevel(logging.INFO)
    with exit_on_error():
        try:
            yield Plan.read(Path(plan_file)), name
        except StoppedError as stop:
            log.info("%s", stop)
            raise
        except Exception as error:
            log.error("%s: %s", FAILED, error, exc_info=not isinstance(error, CmcsError))
            raise


@contextmanager
def locked(plan: Plan, name: str) -> Iterator[RunFolder]:
    """A duplicate job waits here."""
    require_revision(plan.revisions, REVISIONS)
    folder = RunFolder(plan, plan.runs[name])
    folder.path.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.lock):
        remove_partial_files(folder.path)
        yield folder
