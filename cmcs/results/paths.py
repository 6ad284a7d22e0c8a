"""Where a study keeps its files."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cmcs.config.schema import Config
from cmcs.files import digest, read_json
from cmcs.metrics.catalogue import HELD_OUT, VALIDATION
from cmcs.results import migrations
from cmcs.study.plan import RESULTS, Plan, Run
from cmcs.study.scorings import Scoring

SCORES_FORMAT = 2


def study_folder(study: str | Path) -> Path:
    """The results of a study, given its name or its folder."""
    path = Path(study).expanduser()
    return RESULTS / path if len(path.parts) == 1 and (RESULTS / path).is_dir() else path


def study_folders(config: Config) -> list[Path]:
    """The study's own, and then those of the studies that it reuses."""
    return [RESULTS / config.study, *map(study_folder, config.reuse)]


def data_files(plan: Plan, dataset: str, split: str) -> list[Path]:
    info = plan.datasets[dataset]
    return [info.manifest(plan.data_dir), info.split_file(plan.data_dir, split)]


def has_data(plan: Plan, dataset: str, split: str) -> bool:
    return all(path.exists() for path in data_files(plan, dataset, split))


def blind_file(plan: Plan, dataset: str, split: str, or_released: bool = False) -> Path:
    """The errors of a split's blind predictors. `or_released` also accepts an earlier release's."""
    info = plan.datasets[dataset]
    hashed: list[object] = [info.identity, info.splits[split].identity, info.loss]
    facts = info.evaluation_facts(split)
    hashes = [digest([*hashed, facts] if facts else hashed)]
    if or_released:
        hashes.append(migrations.released_blind_hash(info, split))
    names = [f"{dataset}-{split}-{each}.json" for each in hashes]
    return _find([folder / "blind" for folder in study_folders(plan.config)], names)


def udr_file(plan: Plan, seeds: list[Run], scoring: Scoring) -> Path:
    """The UDR of a setting's seeds."""
    names = [f"scores-{plan.udr_name(seeds, scoring)}.json"]
    if scoring.as_released:
        names.append(f"scores-{migrations.released_udr_name(plan, seeds, scoring)}.json")
    return _find([folder / "udr" for folder in study_folders(plan.config)], names)


def _find(folders: list[Path], names: list[str]) -> Path:
    """The first file that exists, or else where the study itself would write it."""
    paths = [folder / name for name in names for folder in folders]
    if len(paths) == 1:
        return paths[0]
    return next((path for path in paths if path.exists()), paths[0])


@dataclass(frozen=True)
class RunFolder:
    """A run's file is read from a reused study that has it, and always written to this study."""

    plan: Plan
    run: Run
    _records: dict[Path, dict[str, Any]] = field(default_factory=dict, compare=False)

    @property
    def path(self) -> Path:
        return self._homes[0]

    def here(self, file: Path) -> Path:
        """Where this study writes a file, wherever it was found."""
        return self.path / file.name

    @property
    def settings(self) -> Path:
        return _find(self._homes, ["settings.json"])

    @property
    def weights(self) -> Path:
        """For a model that was trained elsewhere, its file of codes."""
        run = self.run
        if run.method in self.plan.config.own_codes:
            return self.plan.config.own_codes[run.method].file(run.dataset, run.split, run.seed)
        return _find(self._homes, ["weights.npz"])

    @property
    def has_model(self) -> bool:
        """Whether it can be encoded without a training."""
        return self.plan.is_an_encoder(self.run) or self.weights.exists()

    @property
    def codes(self) -> Path:
        return _find(self._homes, [f"codes-{self.plan.codes_hash(self.run)}.npz"])

    def pictures(self, or_released: bool = False) -> Path:
        hashes = [self.plan.codes_hash(self.run)]
        if or_released:
            hashes.append(migrations.released_codes_hash(self.plan))
        return _find(self._homes, [f"pictures-{each}.npz" for each in hashes])

    def scores(self, scoring: Scoring) -> Path:
        if scoring.as_released and (released := self.released_scores(scoring)):
            return released
        return _find(self._homes, [f"scores-{self.plan.scores_name(self.run, scoring)}.json"])

    def further_scorings(self, scorings: list[Scoring], metrics: list[str]) -> list[Scoring]:
        """Of a target's `scorings`, those of own metrics, and of `metrics` that the main one lacks.

        A main file that is still to be written will lack none.
        """
        main, *further = scorings
        lacking = self._lacking(self.scores(main), metrics)
        return [s for s in further if s.part in self.plan.own_metrics or lacking & {*s.metrics}]

    def _lacking(self, main: Path, metrics: list[str]) -> set[str]:
        if main not in self._records:
            if not (metrics and main.exists()):
                return set()
            self._records[main] = read_json(main, version=SCORES_FORMAT)
        record, split = (
            self._records[main],
            self.plan.datasets[self.run.dataset].splits[self.run.split],
        )
        if record.get("divergence"):
            return set()
        lacking = set(metrics) - {*record.get("values", {}), *record.get("undefined", {})}
        is_released = "protocol" not in record  # its read-outs cannot be added to like today's
        if is_released or not split.held_out_rows:
            lacking.discard(HELD_OUT)
        if is_released or not split.validation_rows:
            lacking.discard(VALIDATION)
        return lacking

    def released_scores(self, scoring: Scoring) -> Path | None:
        name = migrations.released_scores_name(self.plan, scoring)
        path = _find(self._homes, [f"scores-{name}.json"])
        return path if path.exists() else None

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def products_of_the_weights(self) -> list[Path]:
        """The files of this study that new weights would outdate."""
        kinds = ("codes", "pictures", "scores")
        products = [path for kind in kinds for path in self.path.glob(f"{kind}-*")]
        for name, (seeds, _) in self.plan.udr_jobs().items():
            if self.run in seeds:
                products.append(self.plan.folder / "udr" / f"scores-{name}.json")
        return products

    def was_encoded(self) -> bool:
        """Whether the run once had codes and pictures, under any settings."""
        products = ("scores-*.json", "codes-*.npz")
        return any(any(home.glob(name)) for home in self._homes for name in products)

    def was_purged(self) -> bool:
        """Whether the run once finished, and its weights have been removed since."""
        return not (self.has_model or self.checkpoint.exists()) and self.was_encoded()

    @cached_property
    def _homes(self) -> list[Path]:
        return [folder / "runs" / self.run.name for folder in study_folders(self.plan.config)]
