"""What a study's tables and figures can show from its stored files, without a training."""

from cmcs.report.figures.best_setting import each_pick, picks_of
from cmcs.results.paths import RunFolder, has_data
from cmcs.results.records import read_results
from cmcs.study.plan import Plan


def with_stored_results(plan: Plan) -> Plan:
    """The plan, set to show what is stored wherever making it anew would take a training."""
    if plan.config.retrain:
        return plan
    as_released = [target for target in plan.selected if _has_only_released_scores(plan, target)]
    plan = plan.model_copy(update={"as_released": as_released})
    kept = [figure for figure in plan.figures if _has_lost_its_pictures(plan, figure)]
    return plan.model_copy(update={"kept_figures": kept})


def unshown_runs(plan: Plan, figure: str) -> set[str]:
    """The finished runs whose pictures a figure can do without, as it draws one run a panel."""
    plan = plan.narrowed(figure).allowing_gaps()
    results = read_results(plan)
    unshown = set(results.of(figure))
    for pick in each_pick(picks_of(plan, results, figure)):
        if pick.variant.finished:
            unshown.remove((pick.shown or pick.variant.finished[0]).run.name)
    return unshown


def _has_only_released_scores(plan: Plan, target: str) -> bool:
    """Whether one of its runs has an earlier release's scores, and cannot be scored again."""
    present = plan.main_scoring(target)
    released = plan.model_copy(update={"as_released": [target]}).main_scoring(target)
    for run in plan.runs_of(target):
        folder = RunFolder(plan, run)
        if not folder.released_scores(released) or folder.scores(present).exists():
            continue
        can_encode = folder.has_model and has_data(plan, run.dataset, run.split)
        if plan.config.partial or not (folder.codes.exists() or can_encode):
            return True
    return False


def _has_lost_its_pictures(plan: Plan, figure: str) -> bool:
    """A partial request makes no pictures, so it keeps a figure that it cannot draw again."""
    is_drawn = (plan.folder / "figures" / f"{figure}.png").exists()
    if not (plan.config.partial and plan.figures[figure].needs_pictures and is_drawn):
        return False
    folders = [RunFolder(plan, run) for run in plan.runs_of(figure)]
    without = [each for each in folders if not each.pictures(figure in plan.as_released).exists()]
    if len(without) == len(folders):
        return True
    lost = {each.run.name for each in without if each.was_encoded()}
    return bool(lost and lost - unshown_runs(plan, figure))
