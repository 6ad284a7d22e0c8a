"""One short job that tries all that a training needs: the device, the folders and their locks."""

from filelock import FileLock

from cmcs.errors import CmcsError
from cmcs.files import write_text
from cmcs.jobs.job import log
from cmcs.jobs.train import claim_device
from cmcs.study.estimate import time_steps
from cmcs.study.plan import Plan, trained_here
from cmcs.training import devices


def check_cluster(plan: Plan) -> None:
    for folder in (plan.data_dir, plan.folder):
        probe = folder / ".check"
        try:
            write_text(probe, "")
            with FileLock(probe, timeout=10):
                probe.unlink()
        except (OSError, NotImplementedError) as error:
            raise CmcsError(
                f"a job cannot write and lock files in {folder.absolute()} ({error}). "
                "Use a folder that the compute nodes share, on a file system with locks."
            ) from error
    if not (runs := trained_here(plan.runs.values())):
        log.warning("The check passed. The study trains nothing.")
        return
    run = runs[0]
    with claim_device(plan) as device:
        seconds = time_steps(plan, run, device)
    log.warning(
        "The check passed: %s takes %.2f ms a step on %s.",
        run.method,
        1000 * seconds,
        devices.describe(device),
    )
