"""From a configuration to its plan. Whatever is wrong with a study is found here, before a job."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from cmcs.data import DatasetInfo
from cmcs.data.catalogue import CATALOGUE
from cmcs.data.opening import data_folder
from cmcs.errors import CmcsError, unknown
from cmcs.files import digest
from cmcs.settings import Settings
from cmcs.study.config import Config
from cmcs.study.datasets import describe_dataset
from cmcs.study.grids import NamedMethod, StudyMethods
from cmcs.study.models import task_of
from cmcs.study.paths import study_folder
from cmcs.study.plan import Plan, Run
from cmcs.study.results import MEASURES
from cmcs.study.selections import Selections
from cmcs.study.targets import Figure, Table
from cmcs.training.recipe import Recipe

MAX_RUNS = 50_000


def resolve(config: Config) -> Plan:
    selections, known_methods = Selections(config), StudyMethods(config.own_methods)
    _check_references(config, selections, known_methods)
    targets = _targets(config, selections, known_methods)
    data_dir = data_folder(config.data_dir)
    datasets = _datasets(config, selections, targets, data_dir)

    runs: dict[str, Run] = {}
    selected: dict[str, list[str]] = {}
    for name, target in targets.items():
        selected[name] = []
        for run in _runs(name, target, selections, known_methods, datasets):
            runs[run.name] = run
            selected[name].append(run.name)
            if len(runs) > MAX_RUNS:
                raise CmcsError(f"{selections.path(name)}: a study has at most {MAX_RUNS:,} runs.")
    _check_methods_fit(list(runs.values()), known_methods, datasets)
    return Plan(
        config=config,
        data_dir=data_dir,
        datasets=datasets,
        methods={run.method: known_methods.entries[run.method].info() for run in runs.values()},
        runs=runs,
        tables={name: each for name, each in targets.items() if isinstance(each, Table)},
        figures={name: each for name, each in targets.items() if isinstance(each, Figure)},
        selected=selected,
    )


def _check_references(config: Config, selections: Selections, known_methods: StudyMethods) -> None:
    """Names that no selected run would ever look up, so that a slip in one would pass unseen."""
    if config.methods and not selections.expanded(config.methods):
        raise CmcsError("methods: `own` stands for own_methods, and there is none. Declare one.")
    for method in selections.expanded(config.methods or []):
        known_methods.find(method, "methods")
    layers = {"hyperparameters": config.hyperparameters} | {
        f"{selections.path(name)}.hyperparameters": target.hyperparameters or {}
        for name, target in (config.tables | config.figures).items()
    }
    for path, layer in layers.items():
        for method, grids in layer.items():
            entry = known_methods.find(method, f"{path}.{method}")
            if path == "hyperparameters":
                entry.variants([[(f"{path}.{method}", grid) for grid in grids]])
    known_data = [*CATALOGUE, *config.data]
    for name, recipe in config.recipes.items():
        for dataset in recipe.steps if isinstance(recipe.steps, dict) else []:
            if dataset not in [*known_data, "default"]:
                problem = unknown("data set", dataset, [*known_data, "default"])
                raise CmcsError(f"recipes.{name}.steps.{dataset}: {problem}")
    for name, entry_settings in config.data.items():
        if name not in CATALOGUE and not (entry_settings.source or entry_settings.path):
            problem = unknown("data set", name, CATALOGUE)
            raise CmcsError(f"data.{name}: {problem} For your own data, set its `path`.")
    for study in config.reuse:
        if not (study_folder(study) / "runs").is_dir():
            raise CmcsError(f"reuse: '{study}' has no runs, here or under results/.")


def _targets(
    config: Config, selections: Selections, known_methods: StudyMethods
) -> dict[str, Table | Figure]:
    """The filled selections. `methods` narrows each, and a target left with none drops out."""
    targets: dict[str, Table | Figure] = {}
    only = selections.expanded(config.methods or [])
    for name in selections.names():
        target: Table | Figure
        if name in config.tables:
            target = selections.filled(name, config.tables[name])
        else:
            target = selections.filled(name, config.figures[name])
        entries = [
            known_methods.find(each, selections.origin(name, "methods"))
            for each in target.methods or []
        ]
        _check_display(selections.path(name), target, known_methods)
        if kept := [each.name for each in entries if each.name in only or not config.methods]:
            targets[name] = target.model_copy(update={"methods": kept})
        elif config.targets:
            raise CmcsError(f"targets: {name} shows none of the study's `methods`. Leave it out.")
    shown = {method for target in targets.values() for method in target.methods or []}
    for method in only if config.methods else config.own_methods:
        if method not in shown:
            key = "methods" if config.methods else "own_methods"
            raise CmcsError(
                f"{key}: no table or figure of the study shows {method}. "
                "Add it to a list such as tables.table2.methods."
            )
    return targets


def _check_display(where: str, target: Table | Figure, known_methods: StudyMethods) -> None:
    if isinstance(target, Figure):
        if target.needs_held_out_rows and "full" in (target.splits or []):
            raise CmcsError(
                f"{where}.splits: this figure shows held-out rows, and `full` has none."
            )
        return
    if target.layout == "generalisation" and "full" in (target.splits or []):
        raise CmcsError(f"{where}.splits: this table shows held-out error, and `full` has none.")
    if "table1" in target.claims_of and "full" in (target.splits or []):
        raise CmcsError(f"{where}.claims_of: table1's claims need held-out rows; `full` has none.")
    for metric in target.metrics:
        if metric not in MEASURES:
            raise CmcsError(f"{where}.metrics: {unknown('metric', metric, MEASURES)}")
    methods = [entry.method for entry in known_methods.entries.values()]
    settings = dict.fromkeys(key for method in methods for key in method.Settings.model_fields)
    for key in target.rows_by:
        if key not in settings:
            raise CmcsError(f"{where}.rows_by: {unknown('setting', key, settings)}")


def _datasets(
    config: Config, selections: Selections, targets: dict[str, Table | Figure], data_dir: Path
) -> dict[str, DatasetInfo]:
    splits: dict[str, dict[str, None]] = {}
    for name, target in targets.items():
        for dataset, split in product(target.datasets or [], target.splits or []):
            if dataset not in (known := [*CATALOGUE, *config.data]):
                raise CmcsError(
                    f"{selections.origin(name, 'datasets')}: {unknown('data set', dataset, known)} "
                    "Your own data is declared under `data`."
                )
            entry = config.data.get(dataset)
            source = CATALOGUE.get((entry and entry.source) or dataset)
            offered = ["full", *(source.splits if source else []), *(entry.splits if entry else [])]
            if split not in offered and not (entry and entry.source and not source):
                raise CmcsError(
                    f"{selections.origin(name, 'splits')}: for {dataset}, "
                    f"{unknown('split', split, offered)} Define it under data.{dataset}.splits, "
                    f"or leave {name} out of `targets`."
                )
            splits.setdefault(dataset, {})[split] = None
    return {name: describe_dataset(name, config, data_dir, splits[name]) for name in splits}


def _runs(
    name: str,
    target: Table | Figure,
    selections: Selections,
    known_methods: StudyMethods,
    datasets: dict[str, DatasetInfo],
) -> Iterator[Run]:
    recipes = selections.config.recipes[target.recipe or ""]
    for method in target.methods or []:
        entry = known_methods.entries[method]
        for settings, dataset, split in product(
            entry.variants(selections.grids(name, method)),
            target.datasets or [],
            target.splits or [],
        ):
            data = datasets[dataset]
            try:
                names = [dataset, data.source, data.stands_for]
                recipe = recipes.for_data(names, data.splits[split].train_rows)
            except CmcsError as error:
                raise CmcsError(f"recipes.{target.recipe}.steps: {error}") from None
            for seed in target.seeds or []:
                yield _run(data, split, entry, settings, recipe, seed)


def _run(
    data: DatasetInfo, split: str, entry: NamedMethod, settings: Settings, recipe: Recipe, seed: int
) -> Run:
    """Settings at their defaults stay out of the hash, so that a new key renames no run."""
    facts = {
        "data_identity": data.identity,
        "split_identity": data.splits[split].identity,
        "latent_dim": data.latent_dim,
        "loss": data.loss,
        "method": entry.name,
        "revision": entry.revision,
        "seed": seed,
    }
    identity = digest(facts | {"settings": settings.changed(), "recipe": recipe.changed()})
    variant = entry.label(settings)
    readable = re.sub(r"[^A-Za-z0-9_.]", "_", variant.replace("=", ""))[:60]
    return Run.model_validate(
        facts
        | {
            "name": f"{data.name}-{split}-{entry.name}-{readable}-seed{seed}-{identity}",
            "dataset": data.name,
            "split": split,
            "variant": variant,
            "settings": settings.model_dump(mode="json"),
            "recipe": recipe,
        }
    )


def _check_methods_fit(
    runs: list[Run], known_methods: StudyMethods, datasets: dict[str, DatasetInfo]
) -> None:
    """Build each method once on each data set, which is when it says what it cannot do."""
    cases = {}
    for run in runs:
        # Loss weights do not change what a method can do, and building takes time.
        form = repr([value for value in run.settings.values() if not isinstance(value, float)])
        cases[run.method, form, run.dataset, run.recipe.network] = run
    for run in cases.values():
        method, data = known_methods.entries[run.method].method, datasets[run.dataset]
        try:
            model = method(method.Settings.model_validate(run.settings), task_of(run, data))
            if refusal := model.sampler().refusal(data):
                raise CmcsError(f"{refusal.rstrip('.')}. Leave the method out of `methods`.")
        except CmcsError as error:
            raise CmcsError(f"data.{run.dataset}: {run.method} cannot run: {error}") from None
