"""The runs that each target selects, and their names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from cmcs.config.grids import expand
from cmcs.config.recipes import SWEEPABLE
from cmcs.config.targets import Figure, Table
from cmcs.data import DatasetInfo
from cmcs.errors import CmcsError
from cmcs.files import digest
from cmcs.plugins import Source
from cmcs.settings import Settings
from cmcs.study.plan import Run
from cmcs.study.selections import Selections
from cmcs.training.recipe import Recipe

if TYPE_CHECKING:
    from cmcs.study.methods import NamedMethod, StudyMethods
    from cmcs.study.own_encoders import Control

MAX_RUNS = 50_000


def check_count(runs: int, where: str) -> None:
    if runs > MAX_RUNS:
        raise CmcsError(f"{where}: a study has at most {MAX_RUNS:,} runs.")


@dataclass(frozen=True)
class StudyRuns:
    targets: dict[str, Table | Figure]
    selections: Selections
    known_methods: StudyMethods
    datasets: dict[str, DatasetInfo]
    own_networks: dict[str, Source]

    def selected_by(self, name: str) -> Iterator[Run]:
        """A table ends with a control for each width of its outside codes and encoders."""
        controls: dict[tuple[str, str, Control], None] = {}
        for run in self._runs_of_methods(name):
            yield run
            if isinstance(self.targets[name], Table) and (
                control := self.known_methods.control_of(run)
            ):
                controls[run.dataset, run.split, control] = None
        for dataset, split, control in controls:
            yield control.run(self.datasets[dataset], split)

    def _runs_of_methods(self, name: str) -> Iterator[Run]:
        target, config = self.targets[name], self.selections.config
        splits = [(self.datasets[each], split) for each, split in config.selected_splits(target)]
        for method in target.methods or []:
            if outside := self.known_methods.outside.get(method):
                for data, split in splits:
                    yield from outside.runs(data, split)
                continue
            if encoder := self.known_methods.encoders.get(method):
                for data, split in splits:
                    yield from encoder.runs(data, split, self._shows_recombination(method))
                continue
            yield from self._trained_runs(name, self.known_methods.entries[method], splits)

    def _trained_runs(
        self, name: str, entry: NamedMethod, splits: list[tuple[DatasetInfo, str]]
    ) -> Iterator[Run]:
        target, recipes, swept = self.targets[name], self.selections.config.recipes, self._swept
        cases = []
        for data, split in splits:
            own = recipes[target.recipe_on(data.name, entry.name)].for_method(entry.name)
            cases += [(data, split, *training) for training in own.trainings(data, split)]
        datasets = dict.fromkeys(data.name for data, _ in splits)
        variants = {dataset: self._variants(name, entry, dataset) for dataset in datasets}
        most = (target.method_max_seeds or {}).get(entry.name)
        count = sum(
            len(variants[data.name]) * len(target.seeds_on(data.name)[:most]) for data, *_ in cases
        )
        check_count(count, self.selections.path(name))
        on_any = {key: settings for each in variants.values() for key, settings in each.items()}
        for (key, settings), (data, split, recipe, latent_dim) in product(on_any.items(), cases):
            if key not in variants[data.name]:
                continue
            network, keys = self.own_networks.get(recipe.network), swept[data.name, split]
            seeds = target.seeds_on(data.name)[:most]
            yield from _seeded_runs(
                data, split, entry, settings, recipe, network, latent_dim, keys, seeds
            )

    def _variants(self, name: str, entry: NamedMethod, dataset: str) -> dict[str, Settings]:
        layers = self.selections.layers(name, entry.name, dataset)
        return {each.model_dump_json(): each for each in expand(entry.method.Settings, layers)}

    def _shows_recombination(self, method: str) -> bool:
        return any(
            "unseen_distance" in target.scores
            or (isinstance(target, Figure) and target.kind == "recombination")
            for target in self.targets.values()
            if method in (target.methods or [])
        )

    @cached_property
    def _swept(self) -> dict[tuple[str, str], set[str]]:
        """The keys that any target sweeps on each split, as a shared run has only one label."""
        swept: dict[tuple[str, str], set[str]] = {}
        for target in self.targets.values():
            cases = dict.fromkeys(
                (dataset, split, target.recipe_on(dataset, method))
                for dataset, split in self.selections.config.selected_splits(target)
                for method in target.methods or []
            )
            for dataset, split, recipe in cases:
                try:
                    grid = self.selections.config.recipes[recipe].grid(self.datasets[dataset])
                except CmcsError as error:
                    raise CmcsError(f"recipes.{recipe}.{error}") from None
                keys = swept.setdefault((dataset, split), set())
                keys.update(key for key, values in grid.items() if len(values) > 1)
        return swept


def _seeded_runs(
    data: DatasetInfo,
    split: str,
    entry: NamedMethod,
    settings: Settings,
    recipe: Recipe,
    own_network: Source | None,
    latent_dim: int,
    swept_keys: set[str],
    seeds: list[int],
) -> Iterator[Run]:
    """Settings at their defaults stay out of the hash, so that a new key renames no run."""
    facts = {
        "data_identity": data.identity,
        "split_identity": data.splits[split].identity,
        "latent_dim": latent_dim,
        "loss": data.loss,
        "method": entry.name,
        "revision": entry.revision,
    }
    hashed = facts | {"settings": settings.changed(), "recipe": recipe.changed()}
    if own_network:
        hashed["network"] = own_network.identity()
    # The name leaves a sweep to the hash, so that a run is the same in a sweep and alone.
    readable = re.sub(r"[^A-Za-z0-9_.]", "_", entry.label(settings, {}).replace("=", ""))[:60]
    values, training = settings.model_dump(mode="json"), facts | recipe.model_dump()
    swept = {
        f"recipe_{key}" if key in values else key: training[key]
        for key in SWEEPABLE
        if key in swept_keys
    }
    shared = facts | {
        "dataset": data.name,
        "split": split,
        "variant": entry.label(settings, swept),
        "settings": values,
        "swept": swept,
        "recipe": recipe,
    }
    for seed in seeds:
        identity = digest(hashed | {"seed": seed})
        name = f"{data.name}-{split}-{entry.name}-{readable}-seed{seed}-{identity}"
        yield Run.model_validate(shared | {"name": name, "seed": seed})
