"""From a study's files to the plan that its jobs follow. Planning writes nothing."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from cmcs.config.load import binding_lists, config_of
from cmcs.config.overlays import Keys, Overlay, flattened, level_of, stack
from cmcs.config.schema import Config
from cmcs.config.shipped import shipped_studies
from cmcs.errors import CmcsError, warn
from cmcs.results.datasets import stored_dataset
from cmcs.results.earlier_names import with_earlier_names
from cmcs.results.migrations import read_study_file
from cmcs.results.paths import study_folder
from cmcs.schedule.needs import Needs
from cmcs.schedule.stored import with_stored_results
from cmcs.study.plan import RESULTS, Plan
from cmcs.study.resolve import resolve

_CHANGE_NO_RUN = {"extends", "title", "reuse", "data_dir", "compute", "slurm", "partial", "retrain"}


def plan_study(files: Sequence[Path], changes: Keys) -> Plan:
    """`changes` lie on top of `files`. Whatever is wrong with the study is found here."""
    overlays = _with_own_folder(stack(files, changes, read_study_file))
    config = config_of(overlays)
    _check_reuse(config)
    plan = resolve(config, binding_lists(overlays), stored_dataset)
    plan = with_stored_results(with_earlier_names(plan))
    if renamed := [name for name in plan.as_released if _is_standard(plan, name)]:
        warn(
            f"{', '.join(renamed)}: shown under the protocol `reference`, as an earlier release "
            "scored their runs. Scoring them under `standard` needs their codes, or their weights "
            "and the target `data`."
        )
    _try_out(plan)
    return plan


def _is_standard(plan: Plan, target: str) -> bool:
    return (plan.targets[target].protocol or plan.config.metrics.protocol) == "standard"


def _try_out(plan: Plan) -> None:
    from cmcs.study import trials  # it loads torch, which a cluster job's parse must not

    needs = Needs(plan)
    trials.try_methods(plan, untrained={run.name for run in needs.to_train()})
    if unscored := next(filter(needs.missing_scores, plan.runs.values()), None):
        for metric in plan.own_metrics:
            trials.try_metric(plan, metric, unscored)


def _with_own_folder(overlays: list[Overlay]) -> list[Overlay]:
    """A file with no `study:` that adds or changes a run is a study of its own, named after it.

    It reuses the runs of the study below it.
    """
    overlays, parents = list(overlays), []
    for level in range(level_of(overlays, "study") + 1, len(overlays)):
        keys, file = overlays[level]
        if file is None or _only_repeats_runs(overlays[:level], overlays[level]):
            continue
        parents.append(flattened(overlays[:level])["study"])
        name = re.sub(r"[^A-Za-z0-9_]", "_", file.stem)
        if name in [*parents, *shipped_studies()]:
            raise CmcsError(
                f"{file} changes the runs of the study '{parents[-1]}', so it needs a folder of "
                f"its own, and '{name}' is taken. Give it a name, as in `study: mine`."
            )
        overlays[level] = Overlay({**keys, "study": name}, file)
    reused = [str(RESULTS / parent) for parent in parents if _has_runs(str(RESULTS / parent))]
    if reused and isinstance(listed := flattened(overlays).get("reuse", []), list):
        overlays.append(Overlay({"reuse": [*listed, *reversed(reused)]}))
    return overlays


def _only_repeats_runs(below: list[Overlay], overlay: Overlay) -> bool:
    if overlay.keys.keys() <= _CHANGE_NO_RUN:
        return True
    logging.disable(logging.WARNING)  # the study's own plan gives the warnings
    try:
        before, after = (
            resolve(config_of(each), stored=stored_dataset) for each in (below, [*below, overlay])
        )
    except CmcsError:
        return False
    finally:
        logging.disable(logging.NOTSET)
    old, new = before.config, after.config
    is_measured_alike = (old.evaluation, old.metrics) == (new.evaluation, new.metrics)
    return is_measured_alike and after.runs.keys() <= before.runs.keys()


def _check_reuse(config: Config) -> None:
    """A shipped study may not have run yet. Any other name without runs is a slip."""
    for study in config.reuse:
        if study not in shipped_studies() and not _has_runs(study):
            raise CmcsError(f"reuse: '{study}' has no runs, here or under results/.")


def _has_runs(study: str) -> bool:
    try:
        return (study_folder(study) / "runs").is_dir()
    except (OSError, RuntimeError):  # a name that is too long, or the ~ of no user
        return False
