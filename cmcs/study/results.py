"""What finished runs scored: one record a run, and runs.csv for the whole study."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcs.errors import CmcsError
from cmcs.files import read_arrays, read_json, write_text
from cmcs.metrics import METRICS, MetricInfo
from cmcs.metrics.enriched.collapse import without_trivial_modularity
from cmcs.study.paths import RunFolder, study_folder
from cmcs.study.plan import Plan, Run
from cmcs.study.targets import HEADLINE_METRICS

if TYPE_CHECKING:
    import pandas as pd

SCORES_FORMAT = 1
CODES_FORMAT = 1
PICTURES_FORMAT = 1
CSV_FORMAT = 1


def _error(title: str) -> MetricInfo:
    return MetricInfo(title, "reference", higher_is_better=False, percent=False)


# Measured on the model itself, not on its code table.
MODEL_MEASURES = {
    "reconstruction": _error("Error"),  # held out where the split holds rows out
    "reconstruction_train": _error("Training error"),
    "reconstruction_pivot": _error("Held-out error from a pivot"),
    "reconstruction_pivot_predicted": _error("Held-out error from a pivot, by predicted labels"),
    "reconstruction_squared": _error("Squared error"),
    "reconstruction_train_squared": _error("Squared training error"),
    "reconstruction_mean_image": _error("Error of the mean image"),
    "unseen_distance": _error("Distance of unseen codes from where they are expected"),
    "label_accuracy": MetricInfo("Label accuracy", "reference"),
    "held_out_accuracy": MetricInfo("Held-out accuracy", "reference"),
    "held_out_r2": MetricInfo("Held-out R²", "reference"),
    "read_out_accuracy_train": MetricInfo("Read-outs' accuracy on training rows", "reference"),
}
_OF_SECOND_CODES = {
    f"{name}_{code}": replace(METRICS[name], title=f"{METRICS[name].title} of {title}")
    for code, title in {"z": "z", "angles": "the block angles"}.items()
    for name in HEADLINE_METRICS
}
MEASURES = METRICS | MODEL_MEASURES | _OF_SECOND_CODES


@dataclass(frozen=True)
class Result:
    """A run that has ended. A diverged one has its reason in `divergence`, and no values."""

    run: Run
    folder: RunFolder
    divergence: str | None
    history: dict[str, Any]
    provenance: dict[str, Any]
    values: dict[str, float] = field(default_factory=dict)
    undefined: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    importance: list[list[float]] | None = None
    blocks: list[list[int]] | None = None

    def pictures(self) -> dict[str, np.ndarray]:
        """The arrays that `cmcs.evaluation.pictures` stored for the figures."""
        return read_arrays(self.folder.pictures, version=PICTURES_FORMAT)[0]


def read_results(plan: Plan, runs: Iterable[Run]) -> list[Result]:
    """The results of those of `runs` that have ended."""
    folders = (RunFolder(plan, run) for run in runs)
    return [
        Result(folder.run, folder, **_read_scores(folder.scores))
        for folder in folders
        if folder.scores.exists()
    ]


def _read_scores(path: Path) -> dict[str, Any]:
    return without_trivial_modularity(read_json(path, version=SCORES_FORMAT))


def write_runs_csv(plan: Plan) -> None:
    """One row for each measure of each run that has ended, and one for each run that has not."""
    import pandas as pd

    results = {result.run.name: result for result in read_results(plan, plan.runs.values())}
    rows = [
        {
            **run.model_dump(include={"dataset", "split", "method", "variant", "seed"}),
            "metric": metric,
            "value": value,
            "note": note,
            "data": plan.datasets[run.dataset].kind,
            "network": run.recipe.network,
            "steps": run.recipe.steps,
            "precision": run.recipe.precision,
            "run": run.name,
            "format": CSV_FORMAT,
        }
        for run in sorted(plan.runs.values(), key=lambda run: run.name)
        for metric, value, note in _entries(results.get(run.name))
    ]
    write_text(plan.folder / "runs.csv", pd.DataFrame(rows).to_csv(index=False))


def load_results(study: str | Path) -> "pd.DataFrame":
    """A study's runs.csv, given the study's name or its results folder.

    A score that is undefined has no `value`, and its reason in `note`. A run that diverged, or
    has not finished, has one such row, with the metric `diverged` or `unfinished`.
    """
    import pandas as pd

    path = study_folder(study) / "runs.csv"
    if not path.exists():
        raise CmcsError(
            f"there is no runs.csv for '{study}', here or under results/. Build one of its "
            "tables; `--config partial=true` takes what has finished so far."
        )
    text = dict.fromkeys(["dataset", "split", "method", "variant", "note"], str)
    table = pd.read_csv(
        path,
        dtype=text,
        keep_default_na=False,
        na_values={"value": [""]},
    )
    if table.pop("format").max() > CSV_FORMAT:
        raise CmcsError(f"{path} is from a later cmcs. Upgrade cmcs.")
    return table


def _entries(result: Result | None) -> list[tuple[str, float | None, str]]:
    if result is None:
        return [("unfinished", None, "")]
    if result.divergence:
        return [("diverged", None, result.divergence)]
    defined: list[tuple[str, float | None, str]] = [(*item, "") for item in result.values.items()]
    return defined + [(name, None, reason) for name, reason in result.undefined.items()]
