"""The runs on which a claim is judged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cmcs.errors import CmcsError
from cmcs.report.claims.definitions import CLAIMS, Claim
from cmcs.report.grouping import Group, Scope, grouped, groups_of
from cmcs.results.records import Results
from cmcs.study.plan import Plan, Run

READINGS = ("step", "points_per_label", "residual", "spare")


class Evidence(NamedTuple):
    """A claim's rows of one table, on one data set and split."""

    table: str
    scope: Scope
    groups: list[Group]

    @property
    def runs(self) -> list[Run]:
        return [run for group in self.groups for each in group.variants for run in each.runs]


def claims_of(plan: Plan) -> dict[str, Claim]:
    """The claims that can be asked for by name. A table or figure keeps its name, if they clash."""
    taken = plan.config.tables | plan.config.figures
    return {claim.key: claim for claim in CLAIMS if claim.key not in taken}


def tables_of(plan: Plan, claim: Claim) -> list[str]:
    """The claim's own tables, and then those that ask to be judged like one of them."""
    own = [name for name in claim.tables if name in plan.tables]
    return own + [name for name, each in plan.tables.items() if {*each.claims_of} & {*claim.tables}]


def evidence_for(plan: Plan, results: Results, claim: Claim) -> Iterator[Evidence]:
    """On each data set and split, the first table that has it serves."""
    seen = set()
    for table in tables_of(plan, claim):
        readings = [key for key in plan.tables[table].rows_by if key in READINGS]
        for scope, groups in groups_of(plan, results, table, claim.rows_by).items():
            if scope not in seen and claim.split in (None, scope.split):
                seen.add(scope)
                rows = [_first_reading(group, readings) for group in _rows(claim, groups)]
                yield Evidence(table, scope, rows)


def needed_evidence(plan: Plan, claim: Claim) -> list[Evidence]:
    """Before any run, and only where the study has both sides of a comparison."""
    nothing = Results(
        sheets=[{}],
        sheet_of=dict.fromkeys(plan.tables, 0),
        blind={name: dict.fromkeys(info.splits) for name, info in plan.datasets.items()},
    )
    return [
        evidence
        for evidence in evidence_for(plan.allowing_gaps(), nothing, claim)
        if any(list(compare(evidence.groups)) for compare in claim.comparisons)
    ]


def require_testable(plan: Plan, claim: Claim) -> None:
    if not needed_evidence(plan, claim):
        split = f", on the split {claim.split}" if claim.split else ""
        raise CmcsError(
            f"the study '{plan.config.study}' cannot test the claim {claim.key}, which compares "
            f"{', '.join(claim.methods)} in {claim.tables[0]}{split}. The study `{claim.study}` "
            "can, if no list of methods or targets narrows it."
        )


def _rows(claim: Claim, groups: list[Group]) -> list[Group]:
    groups = [
        replace(group, variants=admitted)
        for group in groups
        if group.method in claim.methods
        if (admitted := [each for each in group.variants if claim.admits(each.runs[0])])
    ]
    if not claim.only_ends:
        return groups
    (key,) = claim.rows_by

    def is_an_end(group: Group) -> bool:
        values = [each.fixed[key] for each in groups if each.method == group.method]
        return group.fixed[key] in (min(values), max(values))

    return [group for group in groups if key not in group.fixed or is_an_end(group)]


def _first_reading(group: Group, keys: list[str]) -> Group:
    """Judge every claim on the table's first reading, so that none picks the one that suits it."""
    by_reading = grouped(group.variants, lambda each: tuple(map(each.settings.get, keys)))
    return replace(group, variants=next(iter(by_reading.values())))
