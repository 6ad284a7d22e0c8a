"""The plan: a study, fully resolved. Jobs read a frozen copy, never the configuration."""

from pathlib import Path
from typing import Any, Literal, Self

from cmcs import metrics
from cmcs.data import DatasetInfo
from cmcs.errors import CmcsError
from cmcs.evaluation import settings as evaluation
from cmcs.files import digest, read_json, write_json
from cmcs.settings import Settings
from cmcs.study.config import Config
from cmcs.study.targets import Figure, Table
from cmcs.training.recipe import Recipe

FORMAT = 1
RESULTS = Path("results")
REVISIONS = (evaluation.REVISION, metrics.REVISION)


def require_revision(planned: object, installed: object) -> None:
    if planned != installed:
        raise CmcsError(
            "cmcs has changed since this sweep was planned, and would now give other results. "
            "Stop the controller and start it again."
        )


class OwnSource(Settings):
    """A user's method: the text of its file, and where that file's own imports are found."""

    text: str
    class_name: str
    folder: Path
    package: str = ""


class MethodInfo(Settings):
    title: str
    labels_seen: str
    codes_are_angles: bool
    caveat: str = ""
    source: OwnSource | None = None


class Run(Settings):
    """One training. `name` is its folder: readable, and ending in the hash of its identity."""

    name: str
    dataset: str
    split: str
    method: str
    variant: str
    seed: int
    settings: dict[str, Any]
    recipe: Recipe
    data_identity: str
    split_identity: str
    latent_dim: int
    loss: Literal["bce", "mse"]
    revision: int | str


class Plan(Settings):
    """In `tables` and `figures`, `like` is applied, so every list of the selection is filled."""

    config: Config
    data_dir: Path
    datasets: dict[str, DatasetInfo]
    methods: dict[str, MethodInfo]
    runs: dict[str, Run]
    tables: dict[str, Table]
    figures: dict[str, Figure]
    selected: dict[str, list[str]]  # the runs of each table and figure
    revisions: tuple[int, int] = REVISIONS

    @property
    def folder(self) -> Path:
        return RESULTS / self.config.study

    @property
    def codes_hash(self) -> str:
        return digest([self.revisions[0], self.config.evaluation.changed()], 6)

    @property
    def scores_hash(self) -> str:
        return digest([self.codes_hash, self.revisions[1], self.config.metrics.changed()], 6)

    def runs_of(self, *targets: str) -> list[Run]:
        names = dict.fromkeys(name for target in targets for name in self.selected[target])
        return [self.runs[name] for name in names]

    def freeze(self, folder: Path) -> Path:
        """Store the plan under the hash of its content, so that no later edit can reach it."""
        content = self.model_dump(mode="json")
        # Key order is content here: it is the order of the tables and of their rows.
        path = folder / f"plan-{digest(self.model_dump_json())}.json"
        if not path.exists():
            write_json(path, content, version=FORMAT)
        return path

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path, version=FORMAT))
