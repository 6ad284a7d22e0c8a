"""Says what is being scored, once the work has taken long enough to wonder."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 10.0


@dataclass
class _Status:
    task: str = ""
    share: str = ""


_status = _Status()


def begin(task: str) -> None:
    _status.task, _status.share = task, ""


def counted(items: Iterable[Item], total: int) -> Iterator[Item]:
    """The items, as the steps of the current task."""
    for done, item in enumerate(items, 1):
        yield item
        _status.share = f", {done / total:.0%} done"


@contextmanager
def shown() -> Iterator[None]:
    """Whole lines on standard error, which read as well in a log as on a terminal."""
    start, finished = time.monotonic(), threading.Event()

    def report() -> None:
        while not finished.wait(SECONDS_BETWEEN_LINES):
            seconds = time.monotonic() - start
            print(f"{seconds:4.0f} s  {_status.task}{_status.share}", file=sys.stderr, flush=True)

    begin("Checking the input")
    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()
