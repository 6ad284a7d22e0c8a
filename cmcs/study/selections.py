"""Fill in each table's and figure's selection, from `like` and from the study."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from cmcs.config.by_dataset import datasets_in, key_for, value_for, values_in
from cmcs.config.grids import Layer
from cmcs.config.schema import Config
from cmcs.config.targets import Figure, Selection, Table
from cmcs.errors import CmcsError, unknown

Target = TypeVar("Target", Table, Figure)

DEFAULT_RECIPE = "disentanglement"
MAX_TARGETS = 500
# The workflow's own targets and rules, and the report's list of claims.
RESERVED = {
    *("all", "tables", "figures", "report", "data", "check", "claims", "scoreboard"),
    *("download", "prepare", "split", "train", "encode", "metrics", "aggregate"),
    *("table", "published_table", "claims_table", "figure", "animated_figure", "page"),
    *("draw_scoreboard", "compare_seeds", "blind_predictors", "runs_csv"),
}


@dataclass(frozen=True)
class Selections:
    config: Config

    @cached_property
    def declared(self) -> dict[str, Table | Figure]:
        return {**self.config.tables, **self.config.figures}

    def names(self) -> list[str]:
        """The study's targets, in the order in which they are declared."""
        declared = self.declared
        if len(declared) > MAX_TARGETS:
            raise CmcsError(f"tables: a study has at most {MAX_TARGETS} tables and figures.")
        for name in declared:
            if name in RESERVED or (name in self.config.tables and name in self.config.figures):
                raise CmcsError(f"{self.path(name)}: the name '{name}' is taken. Choose another.")
        for name in self.config.targets or []:
            if name not in declared:
                raise CmcsError(f"targets: {unknown('table or figure', name, declared)}")
        return [name for name in declared if name in (self.config.targets or declared)]

    def path(self, name: str) -> str:
        return f"{'tables' if name in self.config.tables else 'figures'}.{name}"

    def origin(self, name: str, key: str) -> str:
        """The path of the key that gives target `name` its `key`."""
        for ancestor, selection in self._lineage(name):
            if getattr(selection, key) is not None:
                return f"{self.path(ancestor)}.{key}"
        return key if key in Config.model_fields else f"{self.path(name)}.{key}"

    def layers(self, name: str, method: str, dataset: str) -> list[Layer]:
        """Each place that gives target `name` settings of `method`, the study's first."""
        layers = [Layer(f"hyperparameters.{method}", self.config.hyperparameters.get(method, [{}]))]
        for ancestor, selection in reversed(self._lineage(name)):
            by_dataset = selection.dataset_hyperparameters or {}
            places = {"hyperparameters": selection.hyperparameters or {}}
            if entry := key_for(by_dataset, self.config.names_of(dataset)):
                places[f"dataset_hyperparameters.{entry}"] = by_dataset[entry]
            for key, grids in places.items():
                if method in grids:
                    layers.append(Layer(f"{self.path(ancestor)}.{key}.{method}", grids[method]))
        return layers

    def filled(self, name: str, target: Target) -> Target:
        config = self.config
        values: dict[str, Any] = {
            "datasets": config.datasets,
            "only_on": None,
            "splits": ["full"],
            "methods": config.methods,
            "seeds": config.seeds,
            "max_seeds": None,
            "method_max_seeds": None,
            "recipe": DEFAULT_RECIPE,
            "method_recipe": None,
            "protocol": None,
        }
        choice = {}
        for ancestor, selection in reversed(self._lineage(name)):
            for key in values:
                if getattr(selection, key) is not None:
                    values[key] = getattr(selection, key)
            if selection.datasets and not selection.only_on:
                values["only_on"] = None
            if selection.seeds and not selection.max_seeds:
                values["max_seeds"] = None
            if selection.seeds and not selection.method_max_seeds:
                values["method_max_seeds"] = None
            if selection.recipe and not selection.method_recipe:
                values["method_recipe"] = None
            if selection.states_a_choice:  # the two keys are inherited as one
                choice = selection.model_dump(include={"select_on", "select_by"})
            # Choosing on the reported score must be asked for by name. Only the paper's figures
            # take it from their tables.
            inherits_reported = selection.select_on == "reported" and ancestor != name
            if inherits_reported and not re.fullmatch(r"figure\d+", name):
                choice = {}
        if values["methods"] is None:
            raise CmcsError(
                f"{self.path(name)}.methods: name the methods, or a target under `like`."
            )
        values["methods"] = config.expanded(values["methods"])
        return target.model_copy(update=values | choice | self._by_dataset(name, values))

    def _by_dataset(self, name: str, values: dict[str, Any]) -> dict[str, Any]:
        """The data sets that `only_on` keeps, and the seeds and recipes with an entry for each."""
        names_of, only_on = self.config.names_of, set(values["only_on"] or [])
        self.require_datasets(only_on, self.origin(name, "only_on"))
        datasets = [d for d in values["datasets"] if not only_on or only_on & {*names_of(d)}]

        def for_each(given: Any, where: str) -> Any:
            self.require_datasets(datasets_in(given), where)
            if not isinstance(given, dict):
                return given
            return given | {each: value_for(given, names_of(each), where) for each in datasets}

        def recipes(given: str | dict[str, str], where: str) -> Any:
            for recipe in values_in(given):
                if recipe not in self.config.recipes:
                    raise CmcsError(f"{where}: {unknown('recipe', recipe, self.config.recipes)}")
            return for_each(given, where)

        seeds = for_each(values["seeds"], self.origin(name, "seeds"))
        by_method = {
            method: recipes(given, f"{self.origin(name, 'method_recipe')}.{method}")
            for method, given in (values["method_recipe"] or {}).items()
        }
        return {
            "datasets": datasets,
            "seeds": _first(seeds, values["max_seeds"]),
            "recipe": recipes(values["recipe"], self.origin(name, "recipe")),
            "method_recipe": by_method or None,
        }

    def require_datasets(self, names: Iterable[str], where: str) -> None:
        known = self.config.known_datasets
        for name in names:
            if name not in known:
                raise CmcsError(f"{where}.{name}: {unknown('data set', name, known)}")

    def _lineage(self, name: str) -> list[tuple[str, Selection]]:
        """The target, then the one that it is `like`, and so on."""
        declared = self.declared
        lineage: dict[str, Selection] = {name: declared[name]}
        while like := declared[name].like:
            where = f"{self.path(name)}.like"
            if like not in declared:
                raise CmcsError(f"{where}: {unknown('table or figure', like, declared)}")
            if like in lineage:
                raise CmcsError(f"{where}: this leads back to {like}. Remove one `like`.")
            name = like
            lineage[name] = declared[name]
        return list(lineage.items())


def _first(seeds: Any, count: int | None) -> list[int] | dict[str, list[int]]:
    if isinstance(seeds, dict):
        return {dataset: each[:count] for dataset, each in seeds.items()}
    return seeds[:count]
