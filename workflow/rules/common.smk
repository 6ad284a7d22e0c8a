# The plan, and the functions that give the rules their files and resources.

import re
import shlex
import sys
from functools import partial
from pathlib import Path

from cmcs.config.shipped import ROOT
from cmcs.errors import exit_on_error
from cmcs.results import outputs, paths
from cmcs.schedule import launch, shims
from cmcs.schedule.needs import Needs
from cmcs.schedule.remaking import Remaking
from cmcs.schedule.resources import Sizes

default_to_all_cores()
OUR_SNAKEFILES = [ROOT / "Snakefile", ROOT / "workflow" / "Snakefile"]
IMPORTED = main_snakefile() not in map(Path.resolve, OUR_SNAKEFILES)
IN_CONTROLLER = is_controller()
with exit_on_error():
    if IN_CONTROLLER:
        use_for_slurm(UnattendedExecutor)
        PLAN, PLAN_FILE = launch.new_plan(*(([], config) if IMPORTED else given_config()))
    else:
        shims.keep_slurm_conf()
        PLAN, PLAN_FILE = launch.frozen_plan()

DATA, STUDY = PLAN.data_dir.as_posix(), PLAN.folder.as_posix()
RUN = f"{STUDY}/runs/{{run}}"
CONDA = str(ROOT / "envs" / "cmcs.yaml")
COMPUTE, SLURM, SIZES = PLAN.config.compute, PLAN.config.slurm, Sizes(PLAN)
# Snakemake adds up the `gpu` of grouped jobs, but gives them one `gres` between them.
SHARED_GPU = SLURM.gpus and COMPUTE.runs_per_gpu > 1
DATA_FILES = {pair: list(map(str, paths.data_files(PLAN, *pair))) for pair in PLAN.splits()}
ONE_RUN_A_SPLIT = {(run.dataset, run.split): run for run in PLAN.runs.values()}.values()
RUNS_CSV = f"{STUDY}/runs.csv"
NEEDS = Needs(PLAN)
REMAKING = Remaking(NEEDS, *forcing(), imported=IMPORTED)
TARGETS = NEEDS.targets


@before_building_the_graph
def begin():
    """All the effects of a request, but for its jobs. The functions below only return values."""
    adjust_execution(COMPUTE.runs_per_gpu, partial(launch.gpu_slots, PLAN))
    if not IN_CONTROLLER:
        return
    with exit_on_error():
        for notice in REMAKING.notices():
            print(notice, file=sys.stderr)
        for name in sorted(requested() & TARGETS.keys()):
            NEEDS.require_target(name)
        NEEDS.refuse_emptying(*requested_outputs())
        if runs_jobs():
            train_in_turn(NEEDS.turns)
            launch.take_control(PLAN)
            if any(name.endswith("check") for name in requested() - TARGETS.keys()):
                from cmcs.jobs.check import begin_check

                begin_check(PLAN, most_cluster_jobs(), has_slurm_requests())
        remake_if_needed(NEEDS.outdated())
        if NEEDS.is_runs_csv_outdated(*requested_outputs()):
            remake_if_needed([RUNS_CSV])


def script(name, *arguments):
    """A param function that takes `input` is no reason for a rerun, as a new plan would be."""
    python = ["env", f"PYTHONPATH={ROOT}", "python"] if uses_conda() else [sys.executable]
    words = [*python, ROOT / "workflow" / "scripts" / f"{name}.py", *arguments]
    command = shlex.join(map(str, words))
    return lambda wildcards, input: command


def one_of(names):
    return "|".join(sorted(names)) or "(?!)"  # which matches nothing


def runs_left_to(stage):
    """A product that `stage` must not make again matches no rule, and so is a source file."""
    kept = REMAKING.hidden_from(stage) if IN_CONTROLLER else []
    hashes = "|".join(name.rpartition("-")[2] for name in kept)
    return f"[^/]+-(?!{hashes})[^/-]+" if kept else "[^/]+"


def codes_left_to_make():
    return one_of({PLAN.codes_hash(run) for run in ONE_RUN_A_SPLIT})


def scores_left_to_make():
    """Only today's names. An earlier release's files match no rule, and so are source files."""
    scorings = [scoring for target in PLAN.selected for scoring in PLAN.scorings(target)]
    return one_of({PLAN.scores_name(run, each) for run in ONE_RUN_A_SPLIT for each in scorings})


def data_left_to_make(pattern, name_of):
    """No flag remakes or deletes the data that is there, as other studies share it."""
    there = PLAN.data_dir.glob(pattern) if REMAKING.hides_data else []
    return "".join(rf"(?!{re.escape(name_of(path))}\b)" for path in there) + "[^/]+"


def planned(things, name, kind):
    if name not in things:
        sys.exit(f"Error: the study '{PLAN.config.study}' has no {kind} '{name}'.")
    return things[name]


def run_name(wildcards):
    return planned(PLAN.runs, wildcards.run, "run").name


def run_of(wildcards):
    return PLAN.runs[run_name(wildcards)]


def dataset_name(wildcards):
    """Any one of the names under which the study uses a prepared folder."""
    names = {info.folder(PLAN.data_dir).name: name for name, info in PLAN.datasets.items()}
    return planned(names, wildcards.folder, "prepared data set")


def download_name(wildcards):
    names = {info.raw_file(PLAN.data_dir): name for name, info in PLAN.datasets.items()}
    return planned(names, PLAN.data_dir / "raw" / wildcards.file, "download")


def split_name(wildcards):
    names = {
        info.split_file(PLAN.data_dir, split): f"{name}/{split}"
        for name, info in PLAN.datasets.items()
        for split in info.splits
    }
    path = PLAN.data_dir / "prepared" / wildcards.folder / "splits" / f"{wildcards.split}.npz"
    return planned(names, path, "split")


def blind_name(wildcards):
    names = {paths.blind_file(PLAN, *pair).stem: "/".join(pair) for pair in PLAN.splits()}
    return planned(names, wildcards.name, "split")


def downloaded_file(wildcards):
    return PLAN.datasets[dataset_name(wildcards)].raw_file(PLAN.data_dir) or []


def data_of_run(wildcards):
    run = run_of(wildcards)
    return DATA_FILES[run.dataset, run.split]


def weights_and_data_of_run(wildcards):
    run = run_of(wildcards)
    weights = [] if PLAN.is_an_encoder(run) else [str(paths.RunFolder(PLAN, run).weights)]
    return [*weights, *data_of_run(wildcards)]


def data_of_split(wildcards):
    return DATA_FILES[tuple(blind_name(wildcards).split("/"))]


def data_of_study(wildcards):
    return [path for files in DATA_FILES.values() for path in files]


def codes_of_run(wildcards):
    return codes_of(run_of(wildcards))


def seeds_compared(wildcards):
    return planned(PLAN.udr_jobs(), wildcards.name, "UDR")[0]


def codes_of_seeds(wildcards):
    return list(map(codes_of, seeds_compared(wildcards)))


def codes_of(run):
    """Not `ancient` where they may be replaced, as new codes need new scores."""
    folder = paths.RunFolder(PLAN, run)
    return folder.here(folder.codes) if REMAKING.replaces_codes(run) else ancient(folder.codes)


def figures_to_draw(animated):
    names = [name for name, figure in PLAN.figures.items() if figure.animated == animated]
    return [name for name in names if name not in PLAN.kept_figures]


def results_of(*names):
    with exit_on_error():
        return NEEDS.inputs(*names)


def requested_outputs():
    """Those whose runs the request makes. Asking for runs.csv by name makes them all."""
    asked = requested()
    if asked & {"all", "report", RUNS_CSV} or not asked & TARGETS.keys():
        return ["report"]
    return [name for target in asked & TARGETS.keys() for name in TARGETS[target]]


def requested_scores(wildcards):
    return [path for path in results_of(*requested_outputs()) if path.name.startswith("scores-")]


def files_of(target):
    """A target that is asked for by name also brings runs.csv up to date."""
    with exit_on_error():
        NEEDS.require_target(target)
    if target in NEEDS.claims:
        files = results_of(target)
    else:
        files = [path for name in TARGETS[target] for path in outputs.files(PLAN, name)]
    return [*files, RUNS_CSV] if target in requested() else files


def everything(wildcards):
    return [RUNS_CSV, *(path for name in outputs.names(PLAN) for path in outputs.files(PLAN, name))]
