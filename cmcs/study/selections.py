"""Fill in each table's and figure's selection, from `like` and from the study."""

from dataclasses import dataclass
from typing import Any, TypeVar

from cmcs.errors import CmcsError, unknown
from cmcs.study.config import Config
from cmcs.study.targets import Figure, Selection, Table

Target = TypeVar("Target", Table, Figure)

OWN = "own"
DEFAULT_RECIPE = "disentanglement"
# The workflow's own targets and rules, and the report's list of claims.
RESERVED = {
    *("all", "tables", "figures", "report", "data", "check", "claims"),
    *("download", "prepare", "split", "train", "encode", "metrics", "aggregate"),
    *("table", "figure", "page"),
}


@dataclass(frozen=True)
class Selections:
    config: Config

    def names(self) -> list[str]:
        """The study's targets, in the order in which they are declared."""
        declared = [*self.config.tables, *self.config.figures]
        for name in declared:
            if name in RESERVED or declared.count(name) > 1:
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

    def grids(self, name: str, method: str) -> list[list[tuple[str, dict[str, Any]]]]:
        """Each layer of `method`'s settings, the study's first, as (path, grid) alternatives."""
        layers = [("hyperparameters", self.config.hyperparameters)] + [
            (f"{self.path(ancestor)}.hyperparameters", selection.hyperparameters or {})
            for ancestor, selection in reversed(self._lineage(name))
        ]
        return [
            [(f"{path}.{method}", grid) for grid in layer[method]]
            for path, layer in layers
            if method in layer
        ]

    def filled(self, name: str, target: Target) -> Target:
        config = self.config
        values: dict[str, Any] = {
            "datasets": config.datasets,
            "splits": ["full"],
            "methods": config.methods,
            "seeds": config.seeds,
            "max_seeds": None,
            "recipe": DEFAULT_RECIPE,
        }
        for _, selection in reversed(self._lineage(name)):
            values |= selection.model_dump(include=set(values), exclude_none=True)
            if selection.seeds and not selection.max_seeds:
                values["max_seeds"] = None
        if values["methods"] is None:
            raise CmcsError(
                f"{self.path(name)}.methods: name the methods, or a target under `like`."
            )
        if values["recipe"] not in config.recipes:
            problem = unknown("recipe", values["recipe"], config.recipes)
            raise CmcsError(f"{self.origin(name, 'recipe')}: {problem}")
        values["methods"] = self.expanded(values["methods"])
        values["seeds"] = values["seeds"][: values["max_seeds"]]
        return target.model_copy(update=values)

    def expanded(self, methods: list[str]) -> list[str]:
        """Each method once, with the user's own in place of the word `own`."""
        own = self.config.own_methods
        listed = [method for entry in methods for method in (own if entry == OWN else [entry])]
        return list(dict.fromkeys(listed))

    def _lineage(self, name: str) -> list[tuple[str, Selection]]:
        """The target, then the one that it is `like`, and so on."""
        declared: dict[str, Selection] = {**self.config.tables, **self.config.figures}
        lineage = {name: declared[name]}
        while like := declared[name].like:
            where = f"{self.path(name)}.like"
            if like not in declared:
                raise CmcsError(f"{where}: {unknown('table or figure', like, declared)}")
            if like in lineage:
                raise CmcsError(f"{where}: this leads back to {like}. Remove one `like`.")
            name = like
            lineage[name] = declared[name]
        return list(lineage.items())
