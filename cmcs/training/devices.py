"""Claim a device for a job, and tune the process for it."""

import ctypes
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import torch
from filelock import FileLock, Timeout

from cmcs.errors import CmcsError
from cmcs.provenance import processor

DeviceChoice = Literal["auto", "cpu", "cuda"]
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def set_up(device: torch.device) -> torch.device:
    """Tune this process for `device`. Jobs, timings and the GPU tests all start here."""
    tune_cpu()
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    return device


def tune_cpu() -> None:
    # Adam's moments for dead units decay into denormals, which are slow on many processors.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # By default every large activation goes back to the system and is faulted in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 1 << 30)
        mallopt(M_TRIM_THRESHOLD, 1 << 30)


def count_cards(choice: DeviceChoice) -> int:
    return torch.cuda.device_count() if choice != "cpu" and torch.cuda.is_available() else 0


def first(choice: DeviceChoice, threads: int) -> torch.device:
    """For a short timing, which does not wait its turn."""
    torch.set_num_threads(threads)
    return set_up(torch.device("cuda:0" if count_cards(choice) else "cpu"))


@contextmanager
def claim(choice: DeviceChoice, locks: Path, runs_per_gpu: int = 1) -> Iterator[torch.device]:
    """The CPU, or a GPU that fewer than `runs_per_gpu` of this machine's jobs are using."""
    cards = count_cards(choice)
    if choice == "cuda" and not cards:
        raise CmcsError(
            f"this job was told to use a GPU, and torch {torch.__version__} finds none on "
            f"{platform.node()}. Check the GPU partition and that torch is a CUDA build, "
            "or set compute.device to cpu."
        )
    if not cards:
        yield set_up(torch.device("cpu"))
        return
    with free_card(cards, locks, runs_per_gpu) as index:
        yield set_up(torch.device("cuda", index))


@contextmanager
def free_card(cards: int, locks: Path, runs_per_gpu: int) -> Iterator[int]:
    """Hold one of a card's slots, spreading jobs over the cards first. Waits if all are taken."""
    # Under Slurm the cards are the job's own, and every job calls its first one 0.
    owner = os.environ.get("SLURM_JOB_ID", "local")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.replace("/", "_").split(",") if visible else list(map(str, range(cards)))
    locks.mkdir(parents=True, exist_ok=True)
    while True:
        for slot in range(runs_per_gpu):
            for index in range(cards):
                lock = FileLock(locks / f"{platform.node()}-{owner}-{names[index]}-{slot}.lock")
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                try:
                    yield index
                    return
                finally:
                    lock.release()
        time.sleep(1)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{processor()}, {torch.get_num_threads()} thread(s)"
