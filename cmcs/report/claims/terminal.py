"""One claim's verdict, as text for a terminal."""

import textwrap

from cmcs.report.claims.definitions import Claim
from cmcs.report.claims.evidence import needed_evidence
from cmcs.report.claims.statistics import Check
from cmcs.report.claims.verdicts import comparison, findings_of
from cmcs.report.experiment import departure_warning, facts, incomplete_warning
from cmcs.report.wording import listed
from cmcs.results.records import Results
from cmcs.study.plan import Plan

WIDTH = 100


def verdict_text(plan: Plan, results: Results, claim: Claim) -> str:
    needed = needed_evidence(plan, claim)
    lines = [f"Claim: {claim.statement}", _indented(claim.rule, 2)]
    for finding in findings_of(plan.allowing_gaps(), results, claim):
        if any(finding.scope == evidence.scope for evidence in needed):
            remarks = f" ({listed(finding.remarks, '; ')})" if finding.remarks else ""
            lines += ["", _indented(finding.heading + remarks, 0)]
            lines += [_indented(_sentence(check), 2) for check in finding.checks]

    selected: dict[str, list[str]] = {}
    for evidence in needed:
        selected.setdefault(evidence.table, []).extend(run.name for run in evidence.runs)
    judged, tables = plan.model_copy(update={"selected": selected}), list(selected)
    notes = [
        incomplete_warning(judged, results, tables),
        departure_warning(judged, judged.runs_of(*tables)),
        facts(judged, results, tables),
    ]
    return "\n".join([*lines, "", *(_indented(note, 0) for note in notes if note)])


def _sentence(check: Check) -> str:
    measure, sides, difference, needed, seeds, outcome = comparison(check)
    interval = "".join(f" (95% interval {text})" for text in difference.details)
    return (
        f"{measure.text}: {sides.text} = {difference.text}{interval}, needed {needed.text}, "
        f"{seeds.text} seed(s): {listed([outcome.text, *outcome.details], '; ')}"
    )


def _indented(text: str, spaces: int) -> str:
    indent = " " * spaces
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent * 2)
