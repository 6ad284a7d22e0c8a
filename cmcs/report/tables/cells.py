"""One cell of a table: a score over seeds, at the setting that the selection chose."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cmcs.config.targets import UDR, Table
from cmcs.report.grouping import Group, Variant
from cmcs.report.wording import listed, metric_title, seed_list, setting_value
from cmcs.study.measures import Measure

# A column that only describes another takes that one's setting, and has no winner.
_BESIDE_THE_ERROR = ["reconstruction_train", "reconstruction_mean_image", "reconstruction_squared"]
_OF_THE_ENCODER = ["read_out_accuracy_train", "held_out_accuracy", "held_out_r2"]
NOT_CHOSEN = "not chosen: the first setting"
SEARCH_UNFINISHED = "search unfinished"
_NOT_COMPUTED = "it does not apply to the method, or the study does not compute it"


@dataclass(frozen=True)
class Cell:
    group: Group
    metric: str
    chosen_on: str

    @property
    def measure(self) -> Measure:
        return self.group.measures[self.metric]

    @property
    def title(self) -> str:
        """Of its column."""
        return metric_title(self.group.measures, self.metric, self.group.scope.split)

    @property
    def criterion(self) -> str:
        """The table's `select_on` or `select_by` overrules the column's own way to choose."""
        return self.group.chosen_by or self.chosen_on

    @cached_property
    def variant(self) -> Variant:
        return self.group.best(self.chosen_on)

    @cached_property
    def values(self) -> list[float]:
        return list(self.variant.values(self.metric).values())

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def sd(self) -> float | None:
        return _sd(self.values)

    @property
    def has_every_seed(self) -> bool:
        return len(self.values) == len(self.group.seeds)

    @property
    def has_every_rival(self) -> bool:
        """Whether the other settings that it was chosen from have all been run."""
        return not any(each.missing for each in self.group.variants if each is not self.variant)

    @cached_property
    def unbiased(self) -> list[float]:
        """The leave-one-seed-out scores. Empty where nothing was chosen, or nothing can be left."""
        scored = [v.values(self.criterion) for v in self.group.variants]
        if self.metric != self.criterion or len(scored) < 2 or max(map(len, scored)) < 2:
            return []
        if self.metric in UDR:  # the other seeds' scores were made from the one left out
            return []
        picked = {seed: self.group.best(self.metric, without=seed) for seed in self.group.seeds}
        scores = (variant.values(self.metric).get(seed) for seed, variant in picked.items())
        return [score for score in scores if score is not None]

    @property
    def undefined(self) -> dict[int, str]:
        """Why each seed that trained to the end has no value."""
        return {
            result.run.seed: result.undefined.get(self.metric, _NOT_COMPUTED)
            for result in self.variant.finished
            if self.metric not in result.values
        }

    @property
    def losses(self) -> dict[str, list[int]]:
        """The seeds that the mean lacks, by cause."""
        causes = {
            "missing": self.variant.missing,
            "diverged": self.variant.diverged,
            "undefined": list(self.undefined),
        }
        return {cause: seeds for cause, seeds in causes.items() if seeds}

    @property
    def widths(self) -> set[int]:
        """The dimensions of its seeds' codes. Scores of a release tell it only by DCI's matrix."""
        stored = (each.width or len(each.importance or []) for each in self.variant.finished)
        return set(filter(None, [*stored, *(run.width for run in self.variant.runs)]))

    @property
    def caveats(self) -> list[str]:
        found = (result.caveats.get(self.metric) for result in self.variant.finished)
        return list(dict.fromkeys(filter(None, found)))

    def record(self) -> dict[str, Any]:
        """The cell as a row of a CSV, in the units of runs.csv."""
        group = self.group
        losses = [f"{seed_list(seeds)} {cause}" for cause, seeds in self.losses.items()]
        if group.could_not_choose:
            losses.append(NOT_CHOSEN)
        return {
            "dataset": group.scope.dataset,
            "split": group.scope.split,
            "method": group.method,
            "row": " ".join(f"{key}={setting_value(value)}" for key, value in group.fixed.items()),
            "metric": self.metric,
            "mean": self.mean,
            "sd": self.sd,
            "seeds": len(self.values),
            "planned_seeds": len(group.seeds),
            "variant": self.variant.label if self.values else "",
            "variants": len(group.variants),
            "chosen_on": self.criterion,
            "unbiased_mean": statistics.fmean(self.unbiased) if self.unbiased else None,
            "unbiased_sd": _sd(self.unbiased),
            "unbiased_seeds": len(self.unbiased),
            "diverged_runs": sum(len(variant.diverged) for variant in group.variants),
            "complete": not group.incomplete,
            "note": listed([*losses, *self.undefined.values(), *self.caveats], "; "),
        }


def rows_of(table: Table, groups: list[Group], loss: str) -> list[list[Cell]]:
    """The cells of one data set and split, whose error is `loss`."""

    def stored(*metrics: str) -> list[str]:
        return [metric for metric in metrics if any(group.has(metric) for group in groups)]

    metrics, described = list(table.metrics), list(_BESIDE_THE_ERROR)
    if table.layout == "generalisation":
        metrics = ["reconstruction", "reconstruction_pivot"]
        of_the_encoder = _OF_THE_ENCODER + _single_factors(groups)
        metrics += stored("reconstruction_pivot_predicted", *of_the_encoder)
        described += of_the_encoder
    if "reconstruction" not in metrics:
        return [[Cell(group, metric, metric) for metric in metrics] for group in groups]

    # Held-out error never stands alone: a model that draws blobs can score well on it.
    if groups[0].scope.split != "full" and "reconstruction_train" not in metrics:
        metrics.insert(metrics.index("reconstruction"), "reconstruction_train")
    if (
        loss == "bce"
        and stored("reconstruction_squared")
        and "reconstruction_squared" not in metrics
    ):
        metrics.insert(metrics.index("reconstruction") + 1, "reconstruction_squared")

    def cell(group: Group, metric: str) -> Cell:
        on_error = metric in described and group.has_decoder
        return Cell(group, metric, "reconstruction" if on_error else metric)

    return [[cell(group, metric) for metric in metrics] for group in groups]


def _single_factors(groups: list[Group]) -> list[str]:
    """Where one unreadable factor leaves a row with no joint R², the other factors still stand."""
    each_factor = [name for name in groups[0].measures if name.startswith("held_out_r2_")]
    for group in groups:
        if not group.has("held_out_r2") and any(map(group.has, each_factor)):
            return each_factor
    return []


def winners(column: list[Cell]) -> list[Cell]:
    """The cells with the best mean, among those that have every seed."""
    means = [(cell, cell.mean) for cell in column if cell.mean is not None and cell.has_every_seed]
    if len(means) < 2 or any(cell.metric != cell.chosen_on for cell in column):
        return []
    pick = max if column[0].measure.higher_is_better else min
    best = pick(mean for _, mean in means)
    return [cell for cell, mean in means if mean == best]


def _sd(values: list[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None
