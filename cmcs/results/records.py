"""What a study's runs have scored, read once into a value."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from cmcs.config.targets import UDR
from cmcs.errors import CmcsError
from cmcs.evaluation.blind import BlindErrors
from cmcs.files import DamagedFileError, read_arrays, read_json
from cmcs.results import migrations
from cmcs.results.paths import SCORES_FORMAT, RunFolder, blind_file, udr_file
from cmcs.settings import Settings
from cmcs.study.plan import Plan, Run
from cmcs.study.scorings import Scoring
from cmcs.training.recipe import SETTINGS_FORMAT

BLIND_FORMAT = 1
CODES_FORMAT = 1
PICTURES_FORMAT = 1

_NOT_SCORED = (
    "the run has not been scored by this metric. If its codes and weights have been removed, "
    "`--config retrain=true` makes them again"
)
_NOT_COMPARED = "the seeds of this setting are not compared yet"


class _Pictures(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> np.ndarray:
        raise CmcsError(
            f"a run of this figure has no stored array '{name}'. A published run keeps only what "
            "its study's own figures draw. To train it afresh, give the study another name under "
            "`study`, and leave the published one out of `reuse`."
        )


class Result(Settings):
    """A run that has ended, under one protocol. A diverged one has a reason, and no values.

    `caveats` says of a value why it is not quite what cmcs would measure today.
    """

    run: Run
    protocol: str
    divergence: str | None
    history: dict[str, Any]
    provenance: dict[str, Any]
    values: dict[str, float] = {}
    undefined: dict[str, str] = {}
    caveats: dict[str, str] = {}
    notes: list[str] = []
    importance: list[list[float]] | None = None
    blocks: list[list[int]] | None = None
    width: int | None = None  # of the code; the releases did not store it
    pictures_file: Path | None = None

    def pictures(self) -> dict[str, np.ndarray]:
        """The arrays that `cmcs.evaluation.pictures` stored for the figures."""
        assert self.pictures_file
        return _Pictures(read_arrays(self.pictures_file, version=PICTURES_FORMAT)[0])


class Results(Settings):
    """Targets that are scored alike share a sheet, which holds a result for each ended run."""

    sheets: list[dict[str, Result]]
    sheet_of: dict[str, int]
    blind: dict[str, dict[str, BlindErrors | None]]  # by data set and split

    def of(self, target: str) -> dict[str, Result]:
        """By the run's name. It may hold runs that the target does not select."""
        return self.sheets[self.sheet_of[target]]

    def by_run(self) -> dict[str, Result]:
        """One result for each run that has ended."""
        return {name: result for sheet in self.sheets for name, result in sheet.items()}


def read_results(plan: Plan) -> Results:
    blind: dict[str, dict[str, BlindErrors | None]] = defaultdict(dict)
    for dataset, split in plan.splits():
        path = blind_file(plan, dataset, split, or_released=True)
        stored = read_json(path, version=BLIND_FORMAT) if path.exists() else None
        blind[dataset][split] = None if stored is None else BlindErrors.model_validate(stored)

    alike: dict[str, list[str]] = defaultdict(list)
    for target in plan.selected:
        alike[plan.main_scoring(target).model_dump_json()].append(target)
    return Results(
        sheets=[_sheet(plan, targets, blind) for targets in alike.values()],
        sheet_of={name: index for index, names in enumerate(alike.values()) for name in names},
        blind=blind,
    )


def files_of(plan: Plan, target: str) -> list[Path]:
    """Every file that the target's results are read from, whether or not it exists."""
    main, *further = plan.scorings(target)
    files = [udr_file(plan, seeds, main) for seeds in plan.compared_for(target)]
    for run in plan.runs_of(target):
        folder = RunFolder(plan, run)
        files += [folder.settings, *map(folder.scores, [main, *further])]
    splits = dict.fromkeys((run.dataset, run.split) for run in plan.runs_of(target))
    return files + [blind_file(plan, *pair, or_released=True) for pair in splits]


def as_trained(plan: Plan) -> Plan:
    """Defaults are no part of a run's name, so only its own record says which it had."""

    def stored(run: Run) -> Run:
        path = RunFolder(plan, run).settings
        if not path.exists():
            return run
        record = Run.model_validate(read_json(path, version=SETTINGS_FORMAT))
        settings = run.settings | record.settings
        return run.model_copy(update={"settings": settings, "recipe": record.recipe})

    return plan.model_copy(update={"runs": {name: stored(run) for name, run in plan.runs.items()}})


def _sheet(
    plan: Plan, targets: list[str], blind: dict[str, dict[str, BlindErrors | None]]
) -> dict[str, Result]:
    main = plan.main_scoring(targets[0])
    further: dict[str, dict[str, Scoring]] = defaultdict(dict)
    udr: dict[str, Path] = {}
    folders = {run.name: RunFolder(plan, run) for run in plan.runs_of(*targets)}
    for target in targets:
        scorings, metrics = plan.scorings(target), plan.metrics_for(target)
        for name in plan.selected[target]:
            needed = folders[name].further_scorings(scorings, metrics)
            further[name] |= {scoring.part: scoring for scoring in needed}
        for seeds in plan.compared_for(target):
            udr |= dict.fromkeys((run.name for run in seeds), udr_file(plan, seeds, main))

    named = {*plan.own_metrics, *(name for t in targets for name in plan.targets[t].scores)}
    sheet = {}
    for folder in folders.values():
        run = folder.run
        if not (path := folder.scores(main)).exists():
            continue
        record = read_json(path, version=SCORES_FORMAT)
        if not record.keys() >= {"divergence", "history", "provenance"}:
            raise DamagedFileError.of(path, "it holds no run's record")
        if not record["divergence"]:
            for scoring in further[run.name].values():
                _add_further_scores(record, scoring, folder.scores(scoring), named)
            if run.name in udr:
                _add_udr(record, run, udr[run.name])
        if "protocol" not in record:
            errors = blind[run.dataset][run.split]
            record = migrations.released_scores(record, main, errors, run.split != "full")
        pictures = folder.pictures(main.as_released)
        sheet[run.name] = Result(
            run=run, pictures_file=pictures if pictures.exists() else None, **record
        )
    return _unmixed(sheet)


def _add_further_scores(
    record: dict[str, Any], scoring: Scoring, path: Path, named: set[str]
) -> None:
    """Where the file is missing, the scores that a target has `named` get a reason."""
    if path.exists():
        more = read_json(path, version=SCORES_FORMAT)
        record["values"] |= more.get("values", {})
        record["undefined"] |= more.get("undefined", {})
        record["notes"] = list(dict.fromkeys([*record.get("notes", []), *more.get("notes", [])]))
        record["importance"] = record.get("importance") or more.get("importance")
        return
    for name in scoring.metrics:
        if name in named and name not in record["values"]:
            record["undefined"].setdefault(name, _NOT_SCORED)


def _add_udr(record: dict[str, Any], run: Run, path: Path) -> None:
    values, undefined = {}, dict.fromkeys(UDR, _NOT_COMPARED)
    if path.exists():
        stored = read_json(path, version=SCORES_FORMAT)
        values, undefined = stored["values"].get(run.name, {}), stored["undefined"]
    record["values"] |= values
    record["undefined"] = {k: why for k, why in record["undefined"].items() if k not in UDR}
    record["undefined"] |= undefined


def _unmixed(sheet: dict[str, Result]) -> dict[str, Result]:
    """A value with a caveat is never averaged with another seed's that has none."""
    if not any(result.caveats for result in sheet.values()):
        return sheet
    sound: dict[str, set[str]] = defaultdict(set)
    for result in sheet.values():
        sound[result.run.setting] |= result.values.keys() - result.caveats.keys()

    def unmixed(result: Result) -> Result:
        dropped = {k: why for k, why in result.caveats.items() if k in sound[result.run.setting]}
        reasons = {name: f"{why}, unlike the other seeds" for name, why in dropped.items()}
        parts = {
            "values": {name: v for name, v in result.values.items() if name not in dropped},
            "caveats": {name: why for name, why in result.caveats.items() if name not in dropped},
            "undefined": result.undefined | reasons,
        }
        return result.model_copy(update=parts)

    return {name: unmixed(result) for name, result in sheet.items()}
