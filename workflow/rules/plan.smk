# Resolves the plan, and tells the rules what is missing and how to run a job.

import shlex
import sys
from functools import cache
from pathlib import Path

from snakemake.settings.enums import RerunTrigger
from snakemake.utils import available_cpu_count
from snakemake_interface_executor_plugins.settings import DeploymentMethod

from cmcs.errors import exit_on_error
from cmcs.jobs import launch
from cmcs.study import state
from cmcs.study.paths import RunFolder
from cmcs.study.request import Request
from cmcs.jobs.resources import Sizes

with exit_on_error():
    if workflow.is_main_process:
        PLAN, PLAN_FILE = launch.plan_and_freeze(config)
    else:
        # A cluster job parses this file again, perhaps after the configuration was edited.
        PLAN, PLAN_FILE = launch.frozen_plan()

if workflow.resource_settings.cores is None and workflow.resource_settings.nodes is None:
    # So that plain `snakemake table2` works; Snakemake itself insists on --cores.
    workflow.resource_settings.cores = available_cpu_count()
    workflow.register_resource("_cores", workflow.resource_settings.cores)

ROOT = Path(workflow.basedir)
CONDA = str(ROOT / "envs" / "cmcs.yaml")
STUDY = PLAN.folder.as_posix()
REPORT = f"{STUDY}/report.html"
SIZES, COMPUTE, SLURM = Sizes(PLAN), PLAN.config.compute, PLAN.config.slurm
# Snakemake adds up the `gpu` of grouped jobs, but gives them one `gres` between them.
SHARED_GPU = SLURM.gpus and COMPUTE.runs_per_gpu > 1
TRAINED_ANEW = set()


@cache
def adjust_snakemake():
    """Called from the input functions, as Snakemake learns these settings only after parsing."""
    if not workflow.is_main_process:
        return
    # A file's name holds the hash of all that it depends on, so Snakemake's records add nothing.
    workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])
    if not workflow.execution_settings:  # a graph or a report, and no jobs
        return
    # Every file is written whole or not at all, so a failed job's neighbours keep theirs.
    workflow.execution_settings.keep_incomplete = True
    if workflow.non_local_exec:
        workflow.group_settings.group_components = {"shared_gpu": COMPUTE.runs_per_gpu}
        rules.train.rule.restart_times += SIZES.continuations()
    elif slots := launch.gpu_slots(PLAN):
        workflow.register_resource("local_gpu", slots)


def missing(*paths):
    adjust_snakemake()
    return [path for path in paths if path and not path.exists()]


onstart:
    with exit_on_error():
        launch.take_control(PLAN)


def command(script):
    """Scripts take the frozen plan, a log, and a name: `{params.command} {log:q} NAME`."""
    python = [sys.executable]
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        python = ["env", f"PYTHONPATH={ROOT}", "python"]
    words = [*python, ROOT / "workflow" / "scripts" / f"{script}.py", PLAN_FILE]
    return lambda wildcards: shlex.join(map(str, words))


def cluster_resources(stage, name, gpu=False, shared=False):
    """The resources of a job; `name` finds its run or data set from the wildcards."""
    resources = {
        "mem_mb": lambda wildcards, attempt: SIZES.memory_mb(stage, name(wildcards), attempt),
        "runtime": lambda wildcards, attempt: SIZES.minutes(stage, name(wildcards), attempt),
        "local_gpu": 1 if gpu else None,
        "slurm_account": SLURM.account,
        "slurm_partition": SLURM.gpu_partition if gpu and SLURM.gpus else SLURM.cpu_partition,
    }
    if gpu and shared:
        resources["gres"] = ":".join(filter(None, ["gpu", SLURM.gpu_type, "1"]))
    elif gpu and SLURM.gpus:
        resources |= {"gpu": 1, "gpu_model": SLURM.gpu_type}
    return {key: value for key, value in resources.items() if value is not None}


def run_name(wildcards):
    return wildcards.run


def run_folder(wildcards):
    return RunFolder(PLAN, PLAN.runs[wildcards.run])


def dataset_name(wildcards):
    """Any one of the names under which the study uses a prepared folder."""
    return next(
        name
        for name, info in PLAN.datasets.items()
        if info.folder(PLAN.data_dir).name == wildcards.folder
    )


def download_name(wildcards):
    return next(
        name
        for name, info in PLAN.datasets.items()
        if info.raw_file(PLAN.data_dir) == PLAN.data_dir / "raw" / wildcards.file
    )


def split_name(wildcards):
    wanted = PLAN.data_dir / "prepared" / wildcards.folder / "splits" / f"{wildcards.split}.npz"
    return next(
        f"{name}/{split}"
        for name, info in PLAN.datasets.items()
        for split in info.splits
        if info.split_file(PLAN.data_dir, split) == wanted
    )


def missing_download(wildcards):
    return missing(PLAN.datasets[dataset_name(wildcards)].raw_file(PLAN.data_dir))


def missing_images(wildcards):
    return missing(PLAN.datasets[dataset_name(wildcards)].manifest(PLAN.data_dir))


def missing_data(*runs):
    pairs = dict.fromkeys((run.dataset, run.split) for run in runs)
    return [
        path
        for name, split in pairs
        for info in [PLAN.datasets[name]]
        for path in missing(info.manifest(PLAN.data_dir), info.split_file(PLAN.data_dir, split))
    ]


def inputs_of_train(wildcards):
    return missing_data(PLAN.runs[wildcards.run])


def inputs_of_encode(wildcards):
    return missing(run_folder(wildcards).weights) + inputs_of_train(wildcards)


def inputs_of_metrics(wildcards):
    folder = run_folder(wildcards)
    return [folder.own(folder.codes)] if wildcards.run in TRAINED_ANEW else missing(folder.codes)


def inputs_of_aggregate(wildcards):
    with exit_on_error():
        request = Request.of(PLAN, workflow.dag_settings.targets)
        request.refuse_retraining()
    adjust_snakemake()
    TRAINED_ANEW.update(request.trainings)
    awaited = request.awaited_files()
    if awaited or not state.is_current(PLAN):
        # Snakemake would not look behind a table that exists.
        workflow.dag.forcerules.add(rules.aggregate.rule)
    return awaited


def inputs_of_data(wildcards):
    return missing_data(*PLAN.runs.values())
