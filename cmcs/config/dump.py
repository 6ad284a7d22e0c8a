"""A configuration as short YAML, for an export and for the report's page.

It is complete without config.yaml, and holds only what the study's tables and figures use.
It names files without their folders, as it gets shared.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath
from typing import Any

import yaml

from cmcs.config.by_dataset import datasets_in
from cmcs.config.schema import EXPORT_FORMAT, Config
from cmcs.config.targets import Selection

_OF_THE_MACHINE = {"extends", "reuse", "data_dir", "compute", "slurm", "partial", "retrain"}
_PATH_KEYS = ("path", "labels", "source", "files")


def short_config(
    config: Config,
    targets: Mapping[str, Selection],
    methods: Collection[str],
    datasets: Collection[str],
) -> dict[str, Any]:
    """`targets` are the study's filled selections, which use `methods` and `datasets`."""
    keys = config.model_dump(mode="json", exclude=_OF_THE_MACHINE, exclude_defaults=True)
    keys = dict.fromkeys(["format", "study", "title", "targets"]) | keys
    keys |= {"format": EXPORT_FORMAT, "targets": list(targets)}

    for section in ("tables", "figures"):
        keys[section] = _only(keys.get(section, {}), _with_ancestors(config, targets))
    named_data = set(datasets)
    for holder in (keys, *keys["tables"].values(), *keys["figures"].values()):
        if grids := _only(holder.pop("hyperparameters", {}), methods):
            holder["hyperparameters"] = grids
        by_dataset = holder.get("dataset_hyperparameters", {})
        by_dataset |= {name: _only(grids, methods) for name, grids in by_dataset.items()}
        named_data.update(datasets_in(by_dataset))

    used_recipes = [name for target in targets.values() for name in target.recipe_names]
    keys["recipes"] = _only(keys["recipes"], used_recipes)
    for target in targets.values():
        named_data.update(datasets_in(target.seeds), target.only_on or [])
        named_data.update(*map(datasets_in, target.recipe_entries))
    for name, recipe in keys["recipes"].items():
        whole = config.recipes[name].model_dump(mode="json")
        recipe |= _only(whole, ["network", "steps", "batch_size", "lr"])
        named_data.update(datasets_in(recipe["steps"]))
    keys["data"] = _only(keys.get("data", {}), named_data)

    for section in [key for key in keys if key == "data" or key.startswith("own_")]:
        for entry in keys.get(section, {}).values():
            entry.pop("urls", None)  # an address can hold a token
            entry |= {key: _file_names(entry[key]) for key in _PATH_KEYS if entry.get(key)}
    return {key: value for key, value in keys.items() if value not in (None, {})}


def as_yaml(keys: Mapping[str, Any]) -> str:
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _with_ancestors(config: Config, targets: Iterable[str]) -> set[str]:
    """The targets, and those that they are `like`."""
    declared, names = config.tables | config.figures, set(targets)
    for name in targets:
        while like := declared[name].like:
            names.add(name := like)
    return names


def _file_names(paths: str | list[str]) -> str | list[str]:
    if isinstance(paths, list):
        return [PurePath(path).name for path in paths]
    return PurePath(paths).name


def _only(mapping: Mapping[str, Any], keys: Iterable[str | None]) -> dict[str, Any]:
    wanted = set(keys)
    return {key: value for key, value in mapping.items() if key in wanted}
