"""The plan: a study, fully resolved. Jobs read a frozen copy, never the configuration."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from cmcs import metrics
from cmcs.config.schema import Config
from cmcs.config.targets import VALIDATION_ERROR, Figure, Table
from cmcs.data import DatasetInfo
from cmcs.errors import CmcsError
from cmcs.evaluation import settings as evaluation
from cmcs.files import digest, read_json, write_json
from cmcs.metrics.catalogue import VALIDATION
from cmcs.plugins import Source
from cmcs.settings import Settings
from cmcs.study.measures import Measure
from cmcs.study.scorings import Scoring, asked_by, further_scorings, metrics_behind
from cmcs.training.recipe import Recipe

FORMAT = 2
RESULTS = Path("results")
CONTROL = "random_projection"  # with its width, it names a method
PLANS = RESULTS / ".plans"
REVISIONS = (evaluation.REVISION, metrics.REVISION)


def require_revision(planned: object, installed: object) -> None:
    if planned != installed:
        raise CmcsError(
            "cmcs has changed since this sweep was planned, and would now give other results. "
            "Stop the controller and start it again."
        )


class MethodInfo(Settings):
    title: str
    labels_seen: str
    codes_are_angles: bool
    codes_are_discrete: bool = False
    can_train: bool = True
    has_decoder: bool = True
    caveat: str = ""
    source: Source | None = None
    defaults: dict[str, Any] = {}  # of its settings
    headline: tuple[str, ...] = ()  # the settings that are named even at their default


class Run(Settings):
    """One training. `name` is its folder: readable, and ending in the hash of its identity."""

    name: str
    dataset: str
    split: str
    method: str
    variant: str
    seed: int
    settings: dict[str, Any]
    swept: dict[str, Any] = {}  # its values of the recipe's keys that are lists in this study
    recipe: Recipe
    data_identity: str
    split_identity: str
    latent_dim: int
    loss: Literal["bce", "mse"]
    revision: int | str
    # False for outside codes, encoders and their controls, whose `recipe` means nothing.
    trained_here: bool = True
    width: int | None = None  # of such a run's code
    recombination: bool = True  # whether it is also encoded on the rows of `unseen_distance`
    present_name: str = ""  # where `name` is an earlier one; see results/earlier_names.py

    @property
    def training_facts(self) -> dict[str, Any]:
        """The columns of a CSV that say how it was trained."""
        keys = ("network", "steps", "precision", "optimiser")
        return {key: getattr(self.recipe, key) if self.trained_here else None for key in keys}

    @property
    def choices(self) -> dict[str, Any]:
        """All that a method's runs in one table can differ in, but for the seed."""
        return self.settings | self.swept

    @property
    def setting(self) -> str:
        """The same for the runs that differ only in their seed."""
        return repr(
            (self.dataset, self.split, self.method, self.variant, self.recipe, self.latent_dim)
        )


def trained_here(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.trained_here]


class Plan(Settings):
    """A study, resolved. In `tables` and `figures`, every list of the selection is filled."""

    config: Config
    data_dir: Path
    datasets: dict[str, DatasetInfo]
    methods: dict[str, MethodInfo]
    measures: dict[str, Measure]
    own_networks: dict[str, Source] = {}
    own_metrics: dict[str, Source] = {}
    own_encoders: dict[str, Source] = {}
    runs: dict[str, Run]
    tables: dict[str, Table]
    figures: dict[str, Figure]
    selected: dict[str, list[str]]  # the runs of each table and figure
    compared: list[list[str]] = []  # for each setting whose UDR is wanted, the runs of its seeds
    revisions: tuple[int, int] = REVISIONS
    # These two follow from what the study's folder holds; see schedule/stored.py.
    as_released: list[str] = []  # the targets that show an earlier release's scores
    kept_figures: list[str] = []  # those that stay as they were drawn

    @property
    def folder(self) -> Path:
        return RESULTS / self.config.study

    @property
    def tracks_mig(self) -> bool:
        return self.config.track_mig or any(f.kind == "mig_curves" for f in self.figures.values())

    @property
    def targets(self) -> dict[str, Table | Figure]:
        return {**self.tables, **self.figures}

    def require_trainable(self, run: Run) -> None:
        if not self.methods[run.method].can_train:
            raise CmcsError(
                f"{run.name} is of a method's earlier revision, which can no longer be trained. "
                "Show the finished runs with `--config partial=true`, or train the method in a "
                "study of today's, without `revisions`."
            )

    def has_plugin(self, run: Run) -> bool:
        """Whether a user's method or network trains in it."""
        return bool(self.methods[run.method].source) or run.recipe.network in self.own_networks

    def is_an_encoder(self, run: Run) -> bool:
        """One of `own_encoders`, or a control. It needs no file but the images."""
        return not run.trained_here and run.method not in self.config.own_codes

    def with_runs(self, replacements: dict[str, Run]) -> Self:
        """Other runs in the places of those with these names."""
        runs = self.runs | replacements
        parts = {
            "runs": {run.name: run for run in runs.values()},
            "selected": {t: [runs[n].name for n in names] for t, names in self.selected.items()},
            "compared": [sorted(runs[name].name for name in seeds) for seeds in self.compared],
        }
        return self.model_copy(update=parts)

    def chosen_by(self, target: str, run: Run) -> str | None:
        """The score that picks one setting for the run's whole row, if there is one."""
        selection = self.targets[target]
        if selection.states_a_choice:
            return selection.chosen_by
        if not self.datasets[run.dataset].splits[run.split].validation_rows:
            return None
        return VALIDATION_ERROR if self.methods[run.method].has_decoder else VALIDATION

    def shows_every_setting(self, target: str, run: Run) -> bool:
        """With no validation block, nothing is chosen unless the target says how."""
        return not (self.targets[target].states_a_choice or self.chosen_by(target, run))

    def main_scoring(self, target: str) -> Scoring:
        settings, is_released = self.config.metrics, target in self.as_released
        protocol = self.targets[target].protocol or settings.protocol
        if is_released and protocol == "standard":
            protocol = "reference"
        settings = settings.model_copy(update={"protocol": protocol})
        return Scoring(settings=settings, as_released=is_released)

    def metrics_for(self, target: str) -> list[str]:
        """The built-in metrics that the target needs computed from its runs' codes."""
        selection = self.targets[target]
        asked = asked_by(target, selection, self.config.metrics)
        methods = filter(None, map(self.methods.get, selection.methods or []))
        if not selection.states_a_choice and not all(method.has_decoder for method in methods):
            asked.append(VALIDATION)
        return metrics_behind(name for name in asked if name not in self.own_metrics)

    def scorings(self, target: str) -> list[Scoring]:
        """The main file of a run's scores, and then each further one that the target may need."""
        main = self.main_scoring(target)
        return [main, *further_scorings(main, self.metrics_for(target), self.own_metrics)]

    def scorings_of(self, run: Run) -> dict[str, Scoring]:
        """All that any target may need of the run, by their `scores_name`."""
        scorings = (each for target in self.targets_of(run) for each in self.scorings(target))
        return {self.scores_name(run, scoring): scoring for scoring in scorings}

    def targets_of(self, run: Run) -> list[str]:
        return [target for target, names in self.selected.items() if run.name in names]

    def codes_hash(self, run: Run) -> str:
        """Of all that the run's codes depend on, beside its weights."""
        hashed = [self.revisions[0], self.config.evaluation.changed()]
        if facts := self.datasets[run.dataset].evaluation_facts(run.split):
            hashed.append(facts)
        return digest(hashed, 6)

    def scores_name(self, run: Run, scoring: Scoring) -> str:
        """It ends in a hash of all that the scores depend on, beside the weights."""
        codes = self.codes_hash(run)
        if source := self.own_metrics.get(scoring.part):
            return f"{scoring.part}-{source.identity(codes, *source.data_identity())}"
        hashed = digest([codes, self.revisions[1], scoring.settings.changed()], 6)
        return f"{scoring.part}-{hashed}" if scoring.part else hashed

    def compared_for(self, target: str) -> list[list[Run]]:
        """The seeds of each setting whose UDR the target needs."""
        names = set(self.selected[target] if self.targets[target].needs_udr else [])
        return [[self.runs[name] for name in each] for each in self.compared if names & set(each)]

    def udr_name(self, seeds: list[Run], scoring: Scoring) -> str:
        return digest([[run.name for run in seeds], self.scores_name(seeds[0], scoring)])

    def udr_jobs(self) -> dict[str, tuple[list[Run], Scoring]]:
        """By their `udr_name`."""
        return {
            self.udr_name(seeds, self.main_scoring(target)): (seeds, self.main_scoring(target))
            for target in self.selected
            for seeds in self.compared_for(target)
        }

    def runs_of(self, *targets: str) -> list[Run]:
        names = dict.fromkeys(name for target in targets for name in self.selected[target])
        return [self.runs[name] for name in names]

    def splits(self) -> list[tuple[str, str]]:
        """Each data set and split that a run uses."""
        return list(dict.fromkeys((run.dataset, run.split) for run in self.runs.values()))

    def require_target(self, name: str) -> None:
        if name not in self.selected and name in self.config.tables | self.config.figures:
            raise CmcsError(
                f"{name} is not part of the study '{self.config.study}', which builds "
                f"{', '.join(self.selected)}. Add it to `targets`, with its data and methods."
            )

    def narrowed(self, *targets: str) -> Self:
        """Only these tables and figures, with the runs, data sets and methods that they need."""
        compared = [seeds for target in targets for seeds in self.compared_for(target)]
        runs = [*self.runs_of(*targets), *(run for seeds in compared for run in seeds)]
        parts = {
            "runs": {run.name: run for run in runs},
            "datasets": {run.dataset: self.datasets[run.dataset] for run in runs},
            "methods": {run.method: self.methods[run.method] for run in runs},
            "tables": {name: self.tables[name] for name in targets if name in self.tables},
            "figures": {name: self.figures[name] for name in targets if name in self.figures},
            "selected": {name: self.selected[name] for name in targets},
            "compared": [[run.name for run in seeds] for seeds in compared],
            "as_released": [name for name in targets if name in self.as_released],
            "kept_figures": [name for name in targets if name in self.kept_figures],
        }
        return self.model_copy(update=parts)

    def allowing_gaps(self) -> Self:
        """For reading the runs that have ended, whatever the others still lack."""
        return self.model_copy(update={"config": self.config.model_copy(update={"partial": True})})

    def frozen_file(self) -> Path:
        """Named after the plan's content, so that no later edit can reach it."""
        # Key order is content here: it is the order of the tables and of their rows.
        return PLANS / f"plan-{digest(self.model_dump_json())}.json"

    def freeze(self) -> Path:
        path = self.frozen_file()
        write_json(path, self.model_dump(mode="json"), version=FORMAT)
        return path

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path, version=FORMAT))
