"""What a set of runs is, and where it departs from the paper's experiment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cmcs.config.recipes import RecipeSettings
from cmcs.data import DatasetInfo, DataSettings, describe
from cmcs.data.named_splits import PAPER_SPLITS
from cmcs.report.grouping import grouped, scope_of
from cmcs.report.training_text import training_text
from cmcs.report.wording import dataset_title, listed
from cmcs.results.migrations import EARLIER_AUTHORS
from cmcs.results.records import Results
from cmcs.study.plan import Plan, Run, trained_here

# As in config.yaml, but not read from it: shortening that file must not redefine "full length".
DISENTANGLEMENT = RecipeSettings(steps={"dsprites": 300_000, "default": 500_000})
GENERALISATION = RecipeSettings(steps="100 epochs", batch_size=128, lr=5e-4)
# The values that the paper tries, in its appendices. It has any other setting at our default.
_CMCS: dict[str, list[Any]] = {
    "alpha": [100, 200, 500, 1000],
    "gamma": [1, 10],
    "lambda_de": [0, 1],
}
SETTINGS: dict[str, dict[str, list[Any]]] = {
    "beta_vae": {"beta": [1, 2, 10]},
    "beta_tcvae": {"beta": [1, 2, 10]},
    "factor_vae": {"gamma": [10, 20, 40]},
    "clg_vae": {"lambda_rec": [0.1, 0.2, 0.7]},
    "ada_gvae": {},
    "vae_maga": {"beta": [1, 10]},
    "groupified_vae": {},
    "homomorphism_ae": {"representation": ["learned", "rotations"]},
    "cmcs_gt": _CMCS,
    "cmcs_sp": _CMCS | {"beta": [1, 2]},
    "cmcs_semi": {"label_ratio": [0.1, 0.2, 0.4, 0.5]},
    **{f"ablation_{name}": {"alpha": [100, 1000]} for name in ("gl", "add", "surjective")},
}


@dataclass(frozen=True)
class Statement:
    """What every table and figure says about itself. `warnings` must be hard to overlook."""

    warnings: list[str]
    facts: str


def state(plan: Plan, results: Results, target: str) -> Statement:
    """A titled study's own tables and figures cannot be taken for the paper's experiment."""
    runs = plan.runs_of(target)
    warnings = [incomplete_warning(plan, results, [target])]
    if not plan.config.title or re.fullmatch(r"(table|figure)\d+(_\w+)?", target):
        warnings.append(departure_warning(plan, runs))
    return Statement([warning for warning in warnings if warning], facts(plan, results, [target]))


def incomplete_warning(plan: Plan, results: Results, targets: Sequence[str]) -> str:
    runs = plan.runs_of(*targets)
    missing = len({name for t in targets for name in plan.selected[t] if name not in results.of(t)})
    return f"Incomplete: {missing:,} of {len(runs):,} runs have not finished." if missing else ""


def departure_warning(plan: Plan, runs: list[Run], by_place: bool = True) -> str:
    """`by_place` names each data set and split that departs, unless they all do."""
    scopes = grouped(runs, lambda run: scope_of(plan, run))
    found = {scope: why for scope, inside in scopes.items() if (why := departures(plan, *inside))}
    if not found:
        return ""
    reasons = listed(reason for why in found.values() for reason in why)
    if len(found) == len(scopes):
        return f"Not the paper's experiment: {reasons}."
    places = listed((f"{scope.title} ({listed(why)})" for scope, why in found.items()), "; ")
    return f"In part not the paper's experiment: {places if by_place else reasons}."


def departures(plan: Plan, *runs: Run) -> list[str]:
    """Why runs cannot be measured against a published number. Empty if they all can."""
    distinct = {run.setting: run for run in runs}
    return list(dict.fromkeys(why for run in distinct.values() for why in _departures(plan, run)))


def _departures(plan: Plan, run: Run) -> list[str]:
    if not run.trained_here:
        return ["codes from elsewhere"]
    data = plan.datasets[run.dataset]
    recipe = DISENTANGLEMENT if run.split == "full" else GENERALISATION
    usual, _ = recipe.trainings(_at_full_size(data, run.split), run.split)[0]
    length = {"network", "steps"}
    reasons = _data_departures(data, run.split, run.latent_dim)
    if run.recipe.steps != usual.steps:
        reasons.append("short runs" if run.recipe.steps < usual.steps else "longer runs")
    if run.recipe.network != usual.network:
        reasons.append("a small network" if run.recipe.network == "small" else "another network")
    if run.recipe.model_dump(exclude=length) != usual.model_dump(exclude=length):
        reasons.append("another recipe")
    if run.method in SETTINGS and not _has_the_papers_settings(plan, run):
        reasons.append("other settings of a method")
    return reasons


def _has_the_papers_settings(plan: Plan, run: Run) -> bool:
    tried, defaults = SETTINGS[run.method], plan.methods[run.method].defaults
    return all(run.settings[key] in tried.get(key, [value]) for key, value in defaults.items())


def _at_full_size(data: DatasetInfo, split: str) -> DatasetInfo:
    """The paper's epochs are of a whole data set, so as many of a sub-grid's are a short run."""
    if data.kind == "official" or data.stands_for is None:
        return data
    whole = official(data.stands_for)
    return whole if split in whole.splits else data


def _data_departures(data: DatasetInfo, split: str, latent_dim: int) -> list[str]:
    if data.kind != "official" or data.source is None or data.source != data.stands_for:
        named = {"rendered": "rendered data", "subset": "a subset of the data"}
        return [named.get(data.kind, "other data")]
    usual = official(data.source)
    same_split = split in usual.splits and data.splits[split] == usual.splits[split]
    reasons = []
    if data.identity != usual.identity:
        reasons.append("other data")
    if (data.loss, latent_dim) != (usual.loss, usual.latent_dim):
        reasons.append("another loss or code size")
    # The paper's MPI3D splits name levels that the data set lacks.
    if not same_split or (data.source == "mpi3d" and split != "full"):
        reasons.append("another split")
    return reasons


@cache
def official(source: str, splits: tuple[str, ...] = PAPER_SPLITS) -> DatasetInfo:
    return describe(source, DataSettings(), Path(), splits)


def facts(plan: Plan, results: Results, targets: Sequence[str]) -> str:
    def data(name: str) -> str:
        caveat = plan.datasets[name].caveat
        return dataset_title(plan.datasets[name]) + (f" ({caveat})" if caveat else "")

    runs, rows = plan.runs_of(*targets), plan.config.evaluation.rows
    protocols = (protocol_text(plan, results, target) for target in targets)
    methods = [plan.methods[name] for name in dict.fromkeys(run.method for run in runs)]
    return (
        f"Study: {plan.config.study}. "
        f"Data: {listed((data(run.dataset) for run in runs), '; ')}. "
        f"Training: {training_text(plan, trained_here(runs))}"
        + "".join(f". {method.title} {method.caveat}" for method in methods if method.caveat)
        + f". Metrics: {listed(protocols, '; ')}"
        + (f"; at most {rows:,} rows encoded." if rows else ".")
    )


def protocol_text(plan: Plan, results: Results, target: str) -> str:
    text, ended = plan.main_scoring(target).settings.describe(), results.of(target)
    if any(
        ended[name].protocol == EARLIER_AUTHORS for name in plan.selected[target] if name in ended
    ):
        return text.replace("authors", EARLIER_AUTHORS, 1)
    return text
