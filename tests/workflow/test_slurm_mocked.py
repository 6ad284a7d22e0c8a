"""Snakemake's Slurm plugin, where no cluster is needed to test it."""

import importlib.util
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit "
    "limit, user's size and/or time limits)"
)


@pytest.mark.parametrize(
    ("reason", "queue", "waits"),
    [
        ("AssocMaxSubmitJobLimit", "echo 7", True),
        ("AssocMaxSubmitJobLimit", "true", False),
        ("QOSGrpSubmitJobsLimit", "true", True),
        ("QOSMaxWallDurationPerJobLimit", "echo 7", False),
    ],
)
def test_only_a_refusal_that_will_pass_is_waited_out(
    mock_command, monkeypatch, reason, queue, waits
):
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    monkeypatch.setenv("SQUEUE_PARTITION", "elsewhere")
    mock_command("squeue", f'[ -n "$SQUEUE_PARTITION" ] || {queue}')
    spec = importlib.util.spec_from_file_location("executor", ROOT / "workflow/slurm_executor.py")
    executor = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(executor)
    refusal = executor.passing_refusal(f"sbatch: error: {reason}\n{POLICY}")
    assert refusal == (reason if waits else None)


def test_a_local_run_needs_no_which(workspace):
    (workspace.folder / "bash").symlink_to(shutil.which("bash"))
    workspace.environment["PATH"] = str(workspace.folder)
    workspace.configure(extends="smoke", targets=["table2"], methods=["beta_vae"])
    assert "The check passed." in workspace.cmcs("run", "overlay.yaml", "check")
