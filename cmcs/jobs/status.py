"""Where each run stands, read from its folder alone, so that it works from any machine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from cmcs.jobs.job import FAILED
from cmcs.study.paths import RunFolder
from cmcs.study.plan import Plan
from cmcs.study.results import read_results

Phase = Literal["done", "diverged", "running", "failed", "interrupted", "waiting"]


@dataclass(frozen=True)
class Status:
    phase: Phase
    detail: str = ""
    log: Path | None = None


def status_of(folder: RunFolder) -> Status:
    for result in read_results(folder.plan, [folder.run]):
        if result.divergence:
            return Status("diverged", result.divergence, folder.log("train"))
        return Status("done")
    stage = folder.missing_stages()[0]
    log = folder.log(stage)
    lines = _lines(log)
    if _is_locked(folder.lock):
        return Status("running", f"{stage}: {lines[-1] if lines else 'starting'}", log)
    if failure := _failure(lines):
        return Status("failed", f"{stage}: {failure}", log)
    if lines:
        return Status("interrupted", f"{stage} stopped after: {lines[-1]}", log)
    return Status("waiting")


def failed_logs(plan: Plan) -> dict[Path, str]:
    """The logs, with their reasons, of failed jobs that belong to no run."""
    logs = sorted([*plan.data_dir.glob("logs/*.log"), *plan.folder.glob("logs/*.log")])
    return {log: failure for log in logs if (failure := _failure(_lines(log)))}


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines() if log.exists() else []


def _failure(lines: list[str]) -> str | None:
    return next((line.partition(f"{FAILED}: ")[2] for line in lines if FAILED in line), None)


def _is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
