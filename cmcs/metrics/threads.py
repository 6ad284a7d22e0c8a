"""Shares a metric's work among threads. No score depends on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS, which Snakemake sets, if fewer."""
    allowance = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if not allowance.isdecimal():
        return cpu_count()
    return 1 if int(allowance) <= 1 else min(int(allowance), cpu_count())


@contextmanager
def threaded_map() -> Iterator[Callable]:
    """A `map` for repeated use, whose calls run in threads and whose results keep their order."""
    if (count := thread_count()) == 1:
        yield map
    else:
        with ThreadPoolExecutor(count) as pool:
            yield pool.map


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    with threaded_map() as mapped:
        yield from mapped(function, items)
