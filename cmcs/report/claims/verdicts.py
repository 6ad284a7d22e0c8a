"""Judge each claim on a study's results, for each data set and split."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from cmcs.files import write_text
from cmcs.report.claims.definitions import CLAIMS, CMCS, Claim
from cmcs.report.claims.evidence import Evidence, evidence_for, tables_of
from cmcs.report.claims.statistics import LEAST_SEEDS, Check, Verdict, overall
from cmcs.report.document import Block, Document, Entry, as_csv, as_markdown
from cmcs.report.experiment import (
    Statement,
    departure_warning,
    departures,
    facts,
    incomplete_warning,
)
from cmcs.report.grouping import Group, Scope, grouped
from cmcs.report.wording import listed, number
from cmcs.results.records import Results
from cmcs.study.measures import BUILT_IN_MEASURES, Measure
from cmcs.study.plan import Plan, Run

METHOD = (
    "A difference is between the means of two chosen settings, with scores × 100. Each mean has a "
    "95% t margin over seeds, widened for the number of settings searched (Bonferroni) so that a "
    "lucky choice creates no support, and the two margins add in quadrature. A comparison is "
    "supported if its whole interval is on the needed side, contradicted if it is wholly on the "
    f"other, and otherwise inconclusive, as it is with fewer than {LEAST_SEEDS} seeds. A claim is "
    "supported if all of its comparisons are, and contradicted if one is. Every rival is compared, "
    "and the strongest of those that set the outcome is shown. A model that has not fitted its "
    "training data refutes and supports nothing, so outside the paper's own experiment a "
    "comparison with one is not tested."
)


@dataclass(frozen=True)
class Finding:
    """A claim's verdict on one data set and split. It has no `scope` if it has no runs."""

    claim: Claim
    scope: Scope | None = None
    checks: list[Check] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)
    complete: bool = True

    @property
    def verdict(self) -> Verdict:
        return overall(self.checks)

    @property
    def heading(self) -> str:
        place = f"{self.scope.title}: " if self.scope else ""
        return place + self.verdict + ("" if self.complete else " (incomplete)")


def judge(plan: Plan, results: Results) -> list[Finding]:
    return [finding for claim in CLAIMS for finding in findings_of(plan, results, claim)]


def findings_of(plan: Plan, results: Results, claim: Claim) -> list[Finding]:
    found = [_finding(plan, results, claim, each) for each in evidence_for(plan, results, claim)]
    if found:
        return found
    if tables := tables_of(plan, claim):
        return [Finding(claim, remarks=[f"{tables[0]} has no split {claim.split}"])]
    return [Finding(claim, remarks=[f"the study has no {claim.tables[0]}"])]


def _exempt_from_fitting(group: Group) -> Group:
    """The paper's own experiment is judged as it comes out."""
    return replace(group, variants=[replace(each, fitted_below=None) for each in group.variants])


def _left_out(claim: Claim, groups: list[Group], in_scope: list[Run]) -> Iterator[str]:
    judged, shown = {group.method for group in groups}, {run.method for run in in_scope}
    if absent := [name for name in claim.methods if name not in shown]:
        yield f"without {listed(absent)}"
    if refused := [name for name in claim.methods if name in shown - judged]:
        yield f"without {listed(refused)}, for want of {claim.admitted}"


def _finding(plan: Plan, results: Results, claim: Claim, evidence: Evidence) -> Finding:
    table, scope, groups = evidence
    in_scope = [run for run in plan.runs_of(table) if (run.dataset, run.split) == scope[:2]]
    why = departures(plan, *(evidence.runs or in_scope))
    diverged = sum(len(variant.diverged) for group in groups for variant in group.variants)
    complete = not any(group.incomplete for group in groups)
    remarks = list(_left_out(claim, groups, in_scope))
    if diverged:
        remarks.append(f"{diverged} of the runs diverged")
    finished = [r for group in groups for variant in group.variants for r in variant.finished]
    if not why:
        if any(variant.unfitted for group in groups for variant in group.variants):
            remarks.append("with runs that are not fitted")
        groups = list(map(_exempt_from_fitting, groups))
    elif (blind := results.blind[scope.dataset][scope.split]) is None:
        unknown = "not known to be fitted, for want of the images: build the target `data`"
        remarks.append(unknown if finished else "no run has finished")
        return Finding(claim, scope, [], remarks, why, complete)
    elif blind.floor is None:
        remarks.append("not known to be fitted, as no blind predictor gives a floor")
    if any(result.caveats for result in finished):
        remarks.append("on an earlier release's scores, which the table's notes qualify")
    if any(len(group.seeds) < LEAST_SEEDS for group in groups):
        remarks.append(f"fewer than {LEAST_SEEDS} seeds")
    rounds = [list(compare(groups)) for compare in claim.comparisons]
    checks = [check for made in rounds for check in made]
    if not all(rounds):
        # What is there can refute a claim, but only all of it can support one.
        checks = checks if overall(checks) == "contradicted" else []
        remarks.append("the study lacks a method, setting or score that the claim needs")
    return Finding(claim, scope, checks, remarks, why, complete)


def statement(plan: Plan, results: Results) -> Statement:
    """For the whole study. The runs that only figures show decide no verdict."""
    judged = list(plan.tables or plan.selected)
    warnings = [incomplete_warning(plan, results, list(plan.selected))]
    if departure := departure_warning(plan, plan.runs_of(*judged)):
        about = f"are about the study “{plan.config.study}”, and not about the paper's experiment"
        warnings.append(f"{departure} Verdicts on these runs {about}.")
    return Statement([warning for warning in warnings if warning], facts(plan, results, judged))


def comparison(check: Check) -> list[Entry]:
    """The measure, the two sides, the difference with its interval, the need, and the outcome."""

    def signed(value: float) -> str:
        # What is no stored measure is a relative change, and printed as a percentage.
        measure = BUILT_IN_MEASURES.get(check.metric, Measure(title=check.title))
        return number(measure, value, signed=True)

    interval = [] if check.interval is None else [" to ".join(map(signed, check.interval))]
    among = [f"one of {check.rivals} rivals"] if check.rivals > 1 else []
    return [
        Entry(check.title),
        Entry(f"{check.subject} − {check.rival}", among),
        Entry("none" if check.difference is None else signed(check.difference), interval),
        Entry(f"{check.side} {signed(check.bound) if check.bound else 0}"),
        Entry(str(check.seeds)),
        Entry(check.verdict, [check.note] if check.note else []),
    ]


COLUMNS = [
    "Data and verdict",
    "Measure",
    "Comparison",
    "Difference, 95% interval",
    "Needed",
    "Seeds",
    "Outcome",
]


def block(findings: list[Finding]) -> Block:
    """One claim's findings, with a row for each comparison."""
    rows = []
    for finding in findings:
        heading = Entry(finding.heading, finding.remarks, bold=True)
        lines = list(map(comparison, finding.checks)) or [[Entry("")] * (len(COLUMNS) - 1)]
        rows += [[Entry("") if index else heading, *line] for index, line in enumerate(lines)]
    claim = findings[0].claim
    return Block(claim.statement, list(map(Entry, COLUMNS)), rows, text_columns=3, lead=claim.rule)


def by_claim(findings: list[Finding]) -> list[list[Finding]]:
    return list(grouped(findings, lambda finding: finding.claim.key).values())


def write_claims(plan: Plan, results: Results) -> None:
    findings, folder = judge(plan, results), plan.folder / "tables"
    write_text(folder / "claims.csv", as_csv(records(plan, findings)))
    write_text(folder / "claims.md", as_markdown(document(plan, results, findings)))


def is_about_cmcs(plan: Plan) -> bool:
    """Whether CMCS is in a table on which claims are judged, in a study with no title."""
    tables = [table for claim in CLAIMS for table in tables_of(plan, claim)]
    shows_cmcs = any(run.method in (*CMCS, "cmcs_semi") for run in plan.runs_of(*tables))
    return shows_cmcs and not plan.config.title


def worth_showing(plan: Plan, findings: list[Finding]) -> list[Finding]:
    """Only a study about CMCS lists the claims that it leaves untested."""
    return findings if is_about_cmcs(plan) else [each for each in findings if each.checks]


def document(plan: Plan, results: Results, findings: list[Finding]) -> Document:
    blocks = list(map(block, by_claim(worth_showing(plan, findings))))
    if not blocks:
        targets = list(plan.selected)
        warnings = list(filter(None, [incomplete_warning(plan, results, targets)]))
        note = "This study tests no claim of the CMCS paper."
        return Document(
            "The paper's claims", Statement(warnings, facts(plan, results, targets)), [], [note]
        )
    return Document("The paper's claims", statement(plan, results), blocks, [METHOD])


def records(plan: Plan, findings: list[Finding]) -> list[dict[str, Any]]:
    """One row for each comparison, in the units of runs.csv."""

    def record(finding: Finding, check: Check | None) -> dict[str, Any]:
        low, high = (check and check.interval) or (None, None)
        return {
            "claim": finding.claim.key,
            "statement": finding.claim.statement,
            "dataset": finding.scope and finding.scope.dataset,
            "split": finding.scope and finding.scope.split,
            "verdict": finding.verdict,
            "complete": finding.complete,
            "metric": check and check.metric,
            "subject": check and check.subject,
            "rival": check and check.rival,
            "rivals": check and check.rivals,
            "seeds": check and check.seeds,
            "difference": check and check.difference,
            "low": low,
            "high": high,
            "needed": check and check.side,
            "bound": check and check.bound,
            "outcome": check and check.verdict,
            "note": listed(filter(None, [check.note if check else "", *finding.remarks]), "; "),
            "study": plan.config.study,
            "departures": listed(finding.departures),
        }

    return [
        row
        for finding in findings
        for row in [record(finding, check) for check in finding.checks] or [record(finding, None)]
    ]
