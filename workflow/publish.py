"""Copy a shipped study's finished runs from the clone that trained them, small enough to commit.

    python workflow/publish.py desktop ../training/results/desktop

It keeps the scores, and of rendered data the arrays that the figures now draw. Other pictures are
deleted from this clone, but for those of a run whose weights are here.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from cmcs.config.targets import FIGURE_KINDS
from cmcs.files import read_arrays, write_arrays, write_text
from cmcs.report.figures.best_setting import each_pick, picks_of
from cmcs.results.paths import RunFolder, study_folder
from cmcs.results.records import PICTURES_FORMAT, files_of, read_results
from cmcs.schedule.planning import plan_study
from cmcs.study.plan import Plan

LOSS_DIGITS = 4  # of the training log, which is most of a file and enters no table


def original(plan: Plan, copy: Path) -> Path:
    """The file where it was made, if that is at hand, as an earlier copy may be trimmed or old."""
    inside = copy.relative_to(plan.folder)
    originals = (study_folder(source) / inside for source in plan.config.reuse)
    return next(filter(Path.exists, originals), copy)


def copy_records(plan: Plan) -> None:
    paths = {path for target in plan.selected for path in files_of(plan, target) if path.exists()}
    for path in paths:
        is_of_a_run = path.parent.name in plan.runs
        copy = plan.folder.joinpath(*path.parts[-3 if is_of_a_run else -2 :])
        record = json.loads(original(plan, copy).read_bytes())
        for terms in record.get("history", {}).get("terms", []):
            losses = {name: mean for name, mean in terms.items() if name != "step"}
            terms |= {name: float(f"{mean:.{LOSS_DIGITS}g}") for name, mean in losses.items()}
        write_text(copy, json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n")


def drawn_arrays(plan: Plan) -> dict[str, tuple[str, ...]]:
    """For each run that a figure shows, how the names of the arrays drawn begin."""
    results = read_results(plan)
    drawn: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for name, figure in plan.figures.items():
        for pick in each_pick(picks_of(plan, results, name)):
            if pick.shown and plan.datasets[pick.shown.run.dataset].kind == "rendered":
                drawn[pick.shown.run.name] += FIGURE_KINDS[figure.kind].pictures
    return drawn


def copy_pictures(plan: Plan) -> None:
    drawn = drawn_arrays(plan)
    for run in plan.runs.values():
        folder = RunFolder(plan, run)
        if folder.here(folder.weights).exists():
            continue
        copy = folder.here(folder.pictures())
        if stems := drawn[run.name]:
            arrays = read_arrays(original(plan, copy), version=PICTURES_FORMAT)[0]
            kept = {name: array for name, array in arrays.items() if name.startswith(stems)}
            write_arrays(copy, kept, version=PICTURES_FORMAT, compress=True)
        else:
            copy.unlink(missing_ok=True)


if __name__ == "__main__":
    study, *sources = sys.argv[1:]
    plan = plan_study([], {"extends": study, "reuse": sources, "partial": True})
    copy_records(plan)
    copy_pictures(plan)
