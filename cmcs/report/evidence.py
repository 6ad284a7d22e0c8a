"""From scores over seeds to a verdict."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit

LEAST_SEEDS = 3

Verdict = Literal["supported", "contradicted", "inconclusive", "not tested"]


@dataclass(frozen=True)
class Series:
    """One side of a comparison: the best of `settings`. `lost` seeds ended without a score."""

    name: str
    values: dict[int, float]
    lost: int = 0
    settings: int = 1

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values.values() or [0])


@dataclass(frozen=True)
class Check:
    """`difference` is subject minus rival. The claim needs it beyond `bound`, on its `side`."""

    subject: str
    rival: str
    metric: str
    title: str
    side: Literal["above", "below"]
    bound: float
    seeds: int
    settings: int
    difference: float | None
    interval: tuple[float, float] | None
    verdict: Verdict
    note: str = ""
    rivals: int = 1

    @property
    def lead(self) -> float:
        """How far the mean lies on the claim's side of the bound."""
        if self.difference is None:
            return math.inf
        return (self.difference - self.bound) * (1 if self.side == "above" else -1)


def compare(
    subject: Series, rival: Series, metric: str, title: str, higher: bool, margin: float = 0
) -> Check:
    """Is `subject` better than `rival`, or worse by less than `margin`? Seeds are paired."""
    differences = [v - rival.values[s] for s, v in subject.values.items() if s in rival.values]
    check = Check(
        subject=subject.name,
        rival=rival.name,
        metric=metric,
        title=title,
        side="above" if higher else "below",
        bound=0 - margin if higher else margin,
        seeds=len(differences),
        settings=max(subject.settings, rival.settings),
        difference=statistics.fmean(differences) if differences else None,
        interval=None,
        verdict="inconclusive",
    )
    if check.difference is None or check.seeds < LEAST_SEEDS:
        return replace(check, note=f"fewer than {LEAST_SEEDS} seeds have a score")
    error = statistics.stdev(differences) / math.sqrt(check.seeds)
    # Bonferroni: every setting tried was a chance to be lucky on these seeds. Leave-one-seed-out
    # scores would not do, as they depend on each other and so make a t interval too narrow.
    reach = float(stdtrit(check.seeds - 1, 1 - 0.025 / check.settings)) * error
    check = replace(check, interval=(check.difference - reach, check.difference + reach))
    if abs(check.lead) <= reach:
        return check
    # Leaving out failed seeds flatters a side, so that side cannot win.
    ahead = subject if check.lead > 0 else rival
    if ahead.lost:
        return replace(check, note=f"{ahead.name} is ahead only on the seeds that it survived")
    return replace(check, verdict="supported" if check.lead > 0 else "contradicted")


def decisive(checks: list[Check]) -> Check:
    """Of one check for each rival, that of the strongest rival among those that set the verdict."""
    verdict = overall(checks)
    shown = min((c for c in checks if c.verdict == verdict), key=lambda check: check.lead)
    return replace(shown, rivals=len(checks))


def overall(checks: Iterable[Check]) -> Verdict:
    """Support needs every check, and one check is enough to contradict."""
    verdicts = {check.verdict for check in checks}
    order: list[Verdict] = ["contradicted", "inconclusive", "supported"]
    return next((verdict for verdict in order if verdict in verdicts), "not tested")
