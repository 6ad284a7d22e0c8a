"""A claim as a target, the order of a sweep, and the summary of a dry run."""

import re

import pytest


@pytest.mark.xdist_group("small")
def test_a_claim_needs_only_its_own_runs_and_prints_its_verdict(small, small_overlay, tmp_path):
    methods = ["beta_vae", "cmcs_semi", "cmcs_gt"]  # the claim is not about the second
    tables = small_overlay["tables"] | {"table2": {"methods": methods, "metrics": ["mig"]}}
    workspace = small.copy(tmp_path / "copy").configure(**small_overlay | {"tables": tables})
    output = workspace.cmcs("run", "overlay.yaml", "disentangles")
    trained = {path.name.split("-")[2] for path in workspace.folder.glob("results/small/runs/*")}
    assert trained == {"beta_vae", "cmcs_gt"}
    assert re.search(r"^3D Shapes.*: not tested", output, re.M)
    assert "Not the paper's experiment" in output
    assert "Incomplete" not in output


def test_a_dry_run_of_a_claim_fits_on_a_screen(workspace):
    output = workspace.cmcs("run", "paper", "circle_methods", "-n")
    jobs = workspace.jobs_in(output)
    assert (jobs["download"], jobs["train"]) == (1, 70)
    assert len(output.splitlines()) < 24


def test_every_row_gets_its_first_seed_before_any_gets_its_second(workspace):
    workspace.configure(extends="smoke", targets=["table2"], seeds=[3, 1, 2])
    # --touch schedules the jobs as a sweep does, and runs none.
    output = workspace.snakemake("table2", "--touch", "--forceall", "--cores", "1")
    assert re.findall(r"wildcards: run=\S+-seed(\d)-\w+$", output, re.M) == sorted(
        "312" * 8, key="312".index
    )
