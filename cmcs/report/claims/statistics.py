"""From scores over seeds to a verdict."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit

LEAST_SEEDS = 3

Verdict = Literal[
    "supported", "contradicted", "inconclusive", "not tested", "not tested: underfitted"
]
UNDERFITTED: Verdict = "not tested: underfitted"


@dataclass(frozen=True)
class Series:
    """One side of a comparison: the best of `settings`. `lost` seeds ended without a score."""

    name: str
    values: list[float]
    lost: int = 0
    settings: int = 1
    unfitted: bool = False

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values or [0])

    def reach(self, chances: int) -> float:
        """Half the width of the mean's 95% t interval, by Bonferroni's rule over `chances`."""
        count = len(self.values)
        error = statistics.stdev(self.values) / math.sqrt(count)
        return float(stdtrit(count - 1, 1 - 0.025 / chances)) * error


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


def interval(subject: Series, rival: Series) -> tuple[float, float] | None:
    """The 95% interval of subject minus rival. None with too few seeds."""
    if min(len(subject.values), len(rival.values)) < LEAST_SEEDS:
        return None
    # Every setting tried was a chance to be lucky on these seeds. Leave-one-seed-out scores would
    # be no remedy: they depend on each other, which makes a t interval too narrow.
    reach = math.hypot(subject.reach(subject.settings), rival.reach(rival.settings))
    difference = subject.mean - rival.mean
    return difference - reach, difference + reach


def compare(
    subject: Series, rival: Series, metric: str, title: str, higher: bool, margin: float = 0
) -> Check:
    """Is `subject` better than `rival`, or worse by less than `margin`?"""
    seeds = min(len(subject.values), len(rival.values))
    check = Check(
        subject=subject.name,
        rival=rival.name,
        metric=metric,
        title=title,
        side="above" if higher else "below",
        bound=0 - margin if higher else margin,
        seeds=seeds,
        difference=subject.mean - rival.mean if seeds else None,
        interval=None,
        verdict="inconclusive",
    )
    if unfitted := [side.name for side in (subject, rival) if side.unfitted]:
        return replace(check, verdict=UNDERFITTED, note=f"not fitted: {' and '.join(unfitted)}")
    if (bounds := interval(subject, rival)) is None:
        return replace(check, note=f"fewer than {LEAST_SEEDS} seeds have a score")
    check = replace(check, interval=bounds)
    verdict: Verdict = "supported" if check.lead > 0 else "contradicted"
    ahead = subject if check.lead > 0 else rival
    if abs(check.lead) <= math.hypot(subject.reach(1), rival.reach(1)):
        return check
    if ahead.lost:
        return replace(check, note=f"{ahead.name} is ahead only on the seeds that it survived")
    if bounds[0] <= check.bound <= bounds[1]:
        return replace(check, note=f"{verdict} if the search is ignored")
    return replace(check, verdict=verdict)


def decisive(checks: list[Check]) -> Check:
    """Of one check for each rival, that of the strongest rival among those that set the verdict."""
    verdict = overall(checks)
    shown = min((c for c in checks if c.verdict == verdict), key=lambda check: check.lead)
    return replace(shown, rivals=len(checks))


def most_favourable(checks: list[Check]) -> Check:
    """For a claim that any one of `checks` would support."""
    order = ["supported", "inconclusive", UNDERFITTED, "contradicted"]
    return min(checks, key=lambda check: (order.index(check.verdict), -check.lead))


def overall(checks: Iterable[Check]) -> Verdict:
    """Support needs every check, and one check is enough to contradict."""
    verdicts = {check.verdict for check in checks}
    order: list[Verdict] = ["contradicted", UNDERFITTED, "inconclusive", "supported"]
    return next((verdict for verdict in order if verdict in verdicts), "not tested")
