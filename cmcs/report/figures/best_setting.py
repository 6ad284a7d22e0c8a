"""Which setting and which run a figure shows for each method, and what it says about that."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from cmcs.errors import CmcsError
from cmcs.report.figures.style import Look, looks
from cmcs.report.grouping import Group, Scope, Variant, groups_of
from cmcs.report.wording import setting_text
from cmcs.results.records import Result, Results
from cmcs.study.plan import Plan


@dataclass(frozen=True)
class Pick:
    group: Group
    chosen_on: str
    look: Look

    @cached_property
    def variant(self) -> Variant:
        return self.group.best(self.chosen_on)

    @cached_property
    def shown(self) -> Result | None:
        """The first seed that has finished and has its pictures."""
        return next((r for r in self.variant.finished if r.pictures_file), None)

    @property
    def absence(self) -> str:
        """Why there is no run to show."""
        return "diverged" if len(self.variant.diverged) == len(self.variant.runs) else "missing"

    @property
    def setting(self) -> str:
        named = {*self.variant.named_settings, *self.group.searched, *self.group.fixed}
        return setting_text({k: value for k, value in self.variant.settings.items() if k in named})

    @property
    def run_label(self) -> str:
        if self.shown is None:
            return ""
        return ", ".join(filter(None, [self.setting, f"seed {self.shown.run.seed}"]))


Picks = dict[Scope, list[Pick]]


def picks_of(plan: Plan, results: Results, name: str) -> Picks:
    figure = plan.figures[name]
    scopes = groups_of(plan, results, name, figure.rows_by)
    if figure.needs_decoder:
        scopes = {
            scope: [group for group in groups if group.has_decoder]
            for scope, groups in scopes.items()
        }
    rows = list(dict.fromkeys((g.method, g.name) for groups in scopes.values() for g in groups))
    look_of = dict(zip(rows, looks([method for method, _ in rows]), strict=True))

    def criterion(group: Group) -> str:
        if figure.kind == "worst_pivot" and group.has("reconstruction_pivot"):
            return "reconstruction_pivot"
        on_error = group.has_decoder and (figure.needs_held_out_rows or not group.has("mig"))
        return "reconstruction" if on_error else "mig"

    def pick(group: Group) -> Pick:
        chosen = Pick(group, group.chosen_by or criterion(group), look_of[group.method, group.name])
        lacks_pictures = figure.needs_pictures and chosen.variant.finished and not chosen.shown
        if lacks_pictures and not plan.config.partial:
            run = chosen.variant.finished[0].run.name
            raise CmcsError(f"{name}: {run} has no pictures. `snakemake {name}` makes them.")
        return chosen

    return _told_apart({scope: list(map(pick, groups)) for scope, groups in scopes.items()})


def _told_apart(picks: Picks) -> Picks:
    """Methods that share a title also give their names."""
    titles = Counter({pick.group.method: pick.group.title for pick in each_pick(picks)}.values())

    def named(pick: Pick) -> Pick:
        group = pick.group
        if titles[group.title] == 1:
            return pick
        return replace(pick, group=replace(group, title=f"{group.title} [{group.method}]"))

    return {scope: list(map(named, row)) for scope, row in picks.items()}


def each_pick(picks: Picks) -> list[Pick]:
    return [pick for row in picks.values() for pick in row]
