"""From a configuration to its plan. Whatever is wrong with a study is found here, before a job."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Container
from pathlib import Path
from typing import TYPE_CHECKING

from cmcs.config.by_dataset import datasets_in
from cmcs.config.grids import Layer, expand
from cmcs.config.own import read_plugins
from cmcs.config.recipes import SWEEPABLE
from cmcs.config.schema import Config
from cmcs.config.targets import ALL_SPLITS, OWN, Figure, Table
from cmcs.data import DatasetInfo, DataSettings, MissingDataError, describe
from cmcs.data.catalogue import CATALOGUE
from cmcs.data.opening import data_folder
from cmcs.errors import CmcsError, unknown
from cmcs.metrics.own import own_metric
from cmcs.plugins import Source
from cmcs.study.choosing import with_choices
from cmcs.study.measures import BUILT_IN_MEASURES, study_measures
from cmcs.study.plan import Plan, Run
from cmcs.study.runs import StudyRuns, check_count
from cmcs.study.selections import Selections

if TYPE_CHECKING:
    from cmcs.study.methods import StudyMethods

StoredDataset = Callable[[Config, str, Collection[str]], DatasetInfo | None]


def resolve(
    config: Config, binding: Container[str] = (), stored: StoredDataset | None = None
) -> Plan:
    """The plan of a configuration.

    binding: those of the lists `targets` and `methods` that the study must show in full.
    stored: describes a data set, with some of its splits, where the user's file is absent.
    """
    # These load torch, which a configuration that fails to validate should not wait for.
    from cmcs.study.methods import StudyMethods
    from cmcs.study.plugin_data import with_plugin_data

    selections, known_methods = Selections(config), StudyMethods(config)
    own_networks, own_metrics = _own_networks(config), _own_metrics(config)
    _check_references(config, selections, known_methods)
    targets = _targets(config, selections, known_methods, binding)
    data_dir = data_folder(config.data_dir)
    _check_data_dir(data_dir)
    datasets = _datasets(config, selections, targets, data_dir, stored)
    factors = [factor for info in datasets.values() for factor in info.factor_names]

    runs: dict[str, Run] = {}
    selected: dict[str, list[str]] = {}
    study_runs = StudyRuns(targets, selections, known_methods, datasets, own_networks)
    for name in targets:
        selected[name] = []
        for run in study_runs.selected_by(name):
            runs[run.name] = run
            selected[name].append(run.name)
            check_count(len(runs), selections.path(name))
    plan = Plan(
        config=config,
        data_dir=data_dir,
        datasets=datasets,
        methods={run.method: known_methods.info(run.method) for run in runs.values()},
        measures=study_measures(config.own_metrics, factors),
        own_networks=own_networks,
        own_metrics=own_metrics,
        own_encoders={name: each.with_its_data() for name, each in known_methods.encoders.items()},
        runs=runs,
        tables={name: each for name, each in targets.items() if isinstance(each, Table)},
        figures={name: each for name, each in targets.items() if isinstance(each, Figure)},
        selected=selected,
    )
    _check_columns(plan)
    return with_choices(with_plugin_data(plan), selections)


def _own_networks(config: Config) -> dict[str, Source]:
    from cmcs.networks.architecture import NETWORKS, own_network

    known = [*NETWORKS, *config.own_networks]
    for name, recipe in config.recipes.items():
        if recipe.network not in known:
            raise CmcsError(f"recipes.{name}.network: {unknown('network', recipe.network, known)}")
    return read_plugins("own_networks", config.own_networks, NETWORKS, own_network)


def _own_metrics(config: Config) -> dict[str, Source]:
    taken = {*BUILT_IN_MEASURES, "diverged", "unfinished"}  # as runs.csv has these too
    return read_plugins("own_metrics", config.own_metrics, taken, own_metric, "function")


def _check_columns(plan: Plan) -> None:
    for name, table in plan.tables.items():
        for metric in table.metrics:
            if metric not in plan.measures:
                raise CmcsError(
                    f"tables.{name}.metrics: {unknown('metric', metric, plan.measures)}"
                )
        if table.compare_to is not None and table.compare_to not in (table.methods or []):
            problem = unknown("method", table.compare_to, table.methods or [])
            raise CmcsError(f"tables.{name}.compare_to: it must be a row of the table; {problem}")


def _check_data_dir(folder: Path) -> None:
    remedy = "Set data_dir or $CMCS_DATA_DIR to another folder."
    if re.search("[{}]", str(folder)):
        raise CmcsError(
            f"data_dir: Snakemake takes the braces in {folder} for a wildcard. {remedy}"
        )
    try:
        (folder / "prepared").stat()
    except (FileNotFoundError, PermissionError):
        pass  # tables rebuild without the data, and `prepare` says if it cannot write there
    except OSError as error:
        raise CmcsError(f"data_dir: cannot use {folder}: {error.strerror}. {remedy}") from None


def _check_references(config: Config, selections: Selections, known_methods: StudyMethods) -> None:
    """Names that no selected run would ever look up, so that a slip in one would pass unseen."""
    if config.methods and not config.expanded(config.methods):
        raise CmcsError("methods: `own` stands for own_methods, and there is none. Declare one.")
    for method in config.expanded(config.methods or []):
        known_methods.find(method, "methods")
    layers = {"hyperparameters": config.hyperparameters}
    for name, target in selections.declared.items():
        layers[f"{selections.path(name)}.hyperparameters"] = target.hyperparameters or {}
        path = f"{selections.path(name)}.dataset_hyperparameters"
        selections.require_datasets(datasets_in(target.dataset_hyperparameters), path)
        for dataset, layer in (target.dataset_hyperparameters or {}).items():
            layers[f"{path}.{dataset}"] = layer
    for path, layer in layers.items():
        for method, grids in layer.items():
            known_methods.find(method, f"{path}.{method}")
            if method not in known_methods.entries:
                raise CmcsError(f"{path}.{method}: it is not trained here, so it has no settings.")
            if path == "hyperparameters":
                expand(
                    known_methods.entries[method].method.Settings,
                    [Layer(f"{path}.{method}", grids)],
                )
    for name, target in selections.declared.items():
        for key in ("method_max_seeds", "method_recipe"):
            for method in getattr(target, key) or {}:
                known_methods.find(method, f"{selections.path(name)}.{key}")
    for name, recipe in config.recipes.items():
        for key in ("method_steps", "method_optimiser"):
            for method in getattr(recipe, key):
                known_methods.find(method, f"recipes.{name}.{key}")
        selections.require_datasets(datasets_in(recipe.steps), f"recipes.{name}.steps")
    for name, entry_settings in config.data.items():
        if name not in CATALOGUE and not (entry_settings.source or entry_settings.path):
            problem = unknown("data set", name, CATALOGUE)
            raise CmcsError(f"data.{name}: {problem} For your own data, set its `path`.")
    for study in config.reuse:
        if re.search("[{}]", study):
            raise CmcsError(
                f"reuse: Snakemake takes the braces in {study} for a wildcard. "
                "Name a symbolic link to the folder instead."
            )


def _targets(
    config: Config, selections: Selections, known_methods: StudyMethods, binding: Container[str]
) -> dict[str, Table | Figure]:
    """The filled selections. One that `methods` or `only_on` leaves empty drops out."""
    targets: dict[str, Table | Figure] = {}
    only = config.expanded(config.methods or [])
    for name in selections.names():
        target: Table | Figure
        if name in config.tables:
            target = selections.filled(name, config.tables[name])
        else:
            target = selections.filled(name, config.figures[name])
        origin = selections.origin(name, "methods")
        entries = [known_methods.find(each, origin) for each in target.methods or []]
        _check_display(selections.path(name), target, known_methods)
        kept = [each for each in entries if each.name in only or not config.methods]
        problem = "" if kept else "shows none of the study's `methods`"
        needs_decoder = isinstance(target, Figure) and target.needs_decoder
        if kept and needs_decoder and not any(each.info().has_decoder for each in kept):
            problem = "needs a decoder, and none of its methods has one"
        if not target.datasets:
            problem = "is `only_on` data sets that the study does not have"
        if not problem:
            targets[name] = target.model_copy(update={"methods": [each.name for each in kept]})
        elif config.targets and "targets" in binding:
            raise CmcsError(f"targets: {name} {problem}. Leave it out.")
    shown = {method for target in targets.values() for method in target.methods or []}
    expected = config.methods or [OWN]
    if "methods" not in binding:
        expected = [each for each in expected if each == OWN]
    for method in config.expanded(expected):
        if method not in shown:
            own_keys = ("own_codes", "own_encoders")
            own_key = next((k for k in own_keys if method in getattr(config, k)), "own_methods")
            key = "methods" if config.methods else own_key
            raise CmcsError(
                f"{key}: no table or figure of the study shows {method}. "
                "Add it to a list such as tables.table2.methods."
            )
    if not targets:
        raise CmcsError("methods: it leaves no table or figure to make. Widen it, or set it null.")
    return targets


def _check_display(where: str, target: Table | Figure, known_methods: StudyMethods) -> None:
    methods = [entry.method for entry in known_methods.entries.values()]
    settings = dict.fromkeys(key for method in methods for key in method.Settings.model_fields)
    for key in SWEEPABLE:
        settings |= dict.fromkeys([key, f"recipe_{key}"] if key in settings else [key])
    for key in target.rows_by:
        if key not in settings:
            raise CmcsError(f"{where}.rows_by: {unknown('setting', key, settings)}")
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


def _datasets(
    config: Config,
    selections: Selections,
    targets: dict[str, Table | Figure],
    data_dir: Path,
    stored: StoredDataset | None,
) -> dict[str, DatasetInfo]:
    splits: dict[str, dict[str, None]] = {}
    known = config.known_datasets
    for name, target in targets.items():
        for dataset, split in config.selected_splits(target):
            if dataset not in known:
                raise CmcsError(
                    f"{selections.origin(name, 'datasets')}: {unknown('data set', dataset, known)} "
                    "Your own data is declared under `data`."
                )
            entry = config.data.get(dataset, DataSettings())
            if entry.source and entry.source not in CATALOGUE:
                raise CmcsError(
                    f"data.{dataset}.source: {unknown('source', entry.source, CATALOGUE)}"
                )
            offered = ["full", *config.splits_of(dataset)]
            if split not in offered:
                problem = f"{unknown('split', split, offered)} Define it"
                if split == ALL_SPLITS:
                    problem = "`all` finds no split that holds rows out. Define one"
                raise CmcsError(
                    f"{selections.origin(name, 'splits')}: for {dataset}, {problem} under "
                    f"data.{dataset}.splits, or leave {name} out of `targets`."
                )
            splits.setdefault(dataset, {})[split] = None
    return {name: _dataset(config, name, splits[name], data_dir, stored) for name in splits}


def _dataset(
    config: Config, name: str, splits: Collection[str], data_dir: Path, stored: StoredDataset | None
) -> DatasetInfo:
    settings, known = config.data.get(name, DataSettings()), ["full", *config.splits_of(name)]
    for split in settings.split_titles:
        if split not in known:
            raise CmcsError(f"data.{name}.split_titles: {unknown('split', split, known)}")
    try:
        return describe(name, settings, data_dir, list(splits))
    except MissingDataError:
        if stored and (info := stored(config, name, splits)):
            return info
        raise
