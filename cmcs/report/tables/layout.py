"""A table of the plan: its cells, and their layout in one block for each data set and split."""

import math
import statistics
from collections.abc import Iterator
from itertools import product
from typing import Any

from cmcs.evaluation.settings import USUAL_ROWS
from cmcs.report.document import Block, Document, Entry
from cmcs.report.experiment import departures, protocol_text, state
from cmcs.report.grouping import Scope, grouped, groups_of
from cmcs.report.tables import benchmark, notes
from cmcs.report.tables.cells import NOT_CHOSEN, SEARCH_UNFINISHED, Cell, rows_of, winners
from cmcs.report.tables.differences import (
    Difference,
    difference,
    difference_record,
)
from cmcs.report.tables.references import Reference, fit_notes, references
from cmcs.report.wording import (
    listed,
    number,
    seed_list,
    setting_text,
    spread,
    target_title,
)
from cmcs.results.records import Results
from cmcs.study.plan import Plan

MOST_COLUMNS = 5
_OF_THE_DATA = ("dataset", "split", "metric", "study", "data", "caveat")
_HOW_HELD_OUT = {
    "reconstruction": "autoencode",
    "reconstruction_squared": "held out",
    "reconstruction_pivot": "given the test labels",
}


class ScoreTable:
    def __init__(self, plan: Plan, results: Results, name: str) -> None:
        table = plan.tables[name]
        self.plan, self.name, self.title = plan, name, target_title(name, table.title)
        self.rows = {
            scope: rows_of(table, groups, plan.datasets[scope.dataset].loss)
            for scope, groups in groups_of(plan, results, name, table.rows_by).items()
        }
        self.cells = [cell for rows in self.rows.values() for row in rows for cell in row]
        self.blind = {scope: results.blind[scope.dataset][scope.split] for scope in self.rows}
        self._published = {
            scope: benchmark.published_rows(plan.datasets[scope.dataset], scope.split)
            for scope, rows in self.rows.items()
            if any(cell.metric == benchmark.METRIC for cell in rows[0])
        }
        self.statement = state(plan, results, name)
        self._protocol, self._compare_to = protocol_text(plan, results, name), table.compare_to
        columns = grouped(self.cells, lambda cell: (cell.group.scope, cell.metric)).values()
        self._states_widths = not all(run.trained_here for run in plan.runs_of(name))
        self._winners = {id(cell) for column in columns for cell in winners(column)}
        self._differences = dict(pair for column in columns for pair in self._compared(column))

    def _compared(self, column: list[Cell]) -> Iterator[tuple[int, Difference]]:
        rivals = [cell for cell in column if cell.group.method == self._compare_to]
        for cell in column if rivals else []:
            if cell.group.method != self._compare_to and (found := difference(cell, rivals)):
                yield id(cell), found

    def records(self) -> list[dict[str, Any]]:
        """A row for each cell, and then those of the reference rows."""
        records = [self.record(cell) for cell in self.cells]
        for scope, rows in self.rows.items():
            for reference, cell in product(self._references(scope), rows[0]):
                if (value := reference.values.get(cell.metric)) is not None:
                    like = self.record(cell)
                    record = dict.fromkeys(like) | {key: like[key] for key in _OF_THE_DATA}
                    if cell.metric == benchmark.METRIC:
                        record |= {"data": "official", "caveat": "published"}
                    records.append(record | {"method": reference.name, "mean": value})
        return records

    def _references(self, scope: Scope) -> list[Reference]:
        return self._published.get(scope, []) + references(self.blind[scope])

    def record(self, cell: Cell) -> dict[str, Any]:
        plan, run = self.plan, cell.variant.runs[0]
        compared = difference_record(self._differences.get(id(cell))) if self._compare_to else {}
        width = {"width": max(cell.widths, default=None)} if self._states_widths else {}
        return cell.record() | {
            **compared,
            "best": id(cell) in self._winners,
            "labels_seen": plan.methods[run.method].labels_seen,
            "study": plan.config.study,
            "data": plan.datasets[run.dataset].kind,
            "caveat": plan.datasets[run.dataset].caveat,
            **run.training_facts,
            "protocol": self._protocol,
            "encoded_rows": plan.config.evaluation.rows
            or (USUAL_ROWS if plan.is_an_encoder(run) else None),
            "departures": listed(departures(plan, run)),
            "method_caveat": plan.methods[run.method].caveat,
            "unfitted_seeds": len(cell.variant.unfitted) if cell.variant.fitted_below else None,
            "fitted_below": cell.variant.fitted_below,
            "held_out_twins": notes.twin_count(cell.group, "held_out_twins"),
            **width,
        }

    def document(self) -> Document:
        hidden = self._inapplicable()
        rows = {
            scope: [[cell for cell in row if cell.metric not in hidden] for row in whole]
            for scope, whole in self.rows.items()
        }
        cells = [cell for cell in self.cells if cell.metric not in hidden]
        blocks = [block for scope in rows for block in self._blocks(scope, rows[scope])]
        under = [notes.legend(cells, bool(self._winners), list(self._differences.values()))]
        if any(self._published.values()):
            under.append(benchmark.NOTE)
        return Document(self.title, self.statement, blocks, under + self.problems(cells))

    def _inapplicable(self) -> set[str]:
        """The layout adds a pivot's column, which is empty unless a method has a group action."""
        pivots = [cell for cell in self.cells if cell.metric == "reconstruction_pivot"]
        is_empty = all(cell.undefined and not cell.values for cell in pivots)
        is_added = self.plan.tables[self.name].layout == "generalisation"
        return {"reconstruction_pivot"} if is_added and is_empty else set()

    def problems(self, cells: list[Cell]) -> list[str]:
        """Notes on every run that diverged, chosen or not, and on the cells' undefined scores."""
        groups = [row[0].group for rows in self.rows.values() for row in rows]
        with_decoder = {group.scope for group in groups if group.has_decoder}
        blind = {scope: errors for scope, errors in self.blind.items() if scope in with_decoder}
        return [
            *fit_notes(blind),
            *notes.twin_notes(groups),
            *notes.divergence_notes(groups),
            *notes.few_rows_notes(cells),
            *notes.control_notes(self.plan, self.name),
            *notes.cell_notes(cells),
        ]

    def _blocks(self, scope: Scope, rows: list[list[Cell]]) -> Iterator[Block]:
        count = len(rows[0])
        width = math.ceil(count / math.ceil(count / MOST_COLUMNS))
        for start in range(0, count, width):
            part = slice(start, start + width)
            header = [Entry("Method"), Entry("Labels seen"), Entry("Seeds")]
            header += [Entry("Width")] if self._states_widths else []
            body = [self._row(row, row[part]) for row in rows]
            for reference in self._references(scope):
                if any(cell.metric in reference.values for cell in rows[0][part]):
                    body.append(_reference_row(reference, len(header), rows[0][part]))
            title = f"{scope.title}, continued" if start else scope.title
            yield Block(title, header + list(map(column_heading, rows[0][part])), body, len(header))

    def _row(self, row: list[Cell], shown: list[Cell]) -> list[Entry]:
        group = row[0].group
        labels_seen = self.plan.methods[group.method].labels_seen
        heading = [row_heading(row), Entry(labels_seen), Entry(str(len(group.seeds)))]
        if self._states_widths:
            widths = sorted({width for cell in shown for width in cell.widths})
            heading.append(Entry(listed(f"{width:,}" for width in widths)))
        return heading + list(map(self._entry, shown))

    def _entry(self, cell: Cell) -> Entry:
        group, details = cell.group, []
        if found := self._differences.get(id(cell)):
            details += found.lines()
        chooses = cell.metric == cell.chosen_on and not group.chosen_by
        if cell.values and group.searched and chooses:
            details.append(
                setting_text({key: cell.variant.settings[key] for key in group.searched})
            )
        if cell.unbiased:
            short = len(cell.unbiased) < len(group.seeds)
            details.append(
                f"unbiased {number(cell.measure, statistics.fmean(cell.unbiased))}"
                + (f" ({len(cell.unbiased)} of {len(group.seeds)} seeds)" if short else "")
            )
        text, losses = score_lines(cell)
        return Entry(text, details + losses, bold=id(cell) in self._winners)


def _reference_row(reference: Reference, headings: int, columns: list[Cell]) -> list[Entry]:
    errors = [(cell.measure, reference.values.get(cell.metric)) for cell in columns]
    texts = ["" if error is None else number(measure, error) for measure, error in errors]
    return list(
        map(Entry, [reference.title, reference.labels_seen, *[""] * (headings - 2), *texts])
    )


def row_heading(row: list[Cell]) -> Entry:
    """Where rows differ in several settings, each names only those that are not the default."""
    group = row[0].group
    named = group.variants[0].named_settings
    shared = {key: value for key, value in named.items() if key not in group.searched}
    details = [setting_text((group.fixed if len(group.fixed) == 1 else {}) | shared)]
    if group.chosen_by and group.searched:
        chosen = {key: row[0].variant.settings[key] for key in group.searched}
        details += [setting_text(chosen), NOT_CHOSEN if group.could_not_choose else ""]
        details += _search_marks(row[0])
    if group.chosen_by or not group.searched:
        details.append(_fit_mark(row[0]))
    return Entry(group.title, list(filter(None, details)))


def _fit_mark(cell: Cell) -> str:
    seeds = cell.variant.unfitted
    if len(seeds) == len(cell.group.seeds):
        return "not fitted"
    return f"{seed_list(seeds)} not fitted" if seeds else ""


def column_heading(cell: Cell) -> Entry:
    split, details = cell.group.scope.split, []
    if split != "full" and cell.metric in _HOW_HELD_OUT:
        details.append(_HOW_HELD_OUT[cell.metric])
    elif split != "full" and cell.measure.of_codes:
        details.append("on training rows")
    if cell.metric == "mig" and (ceilings := cell.variant.values("mig_ceiling")):
        details.append(f"ceiling {number(cell.measure, statistics.fmean(ceilings.values()))}")
    arrow = "↑" if cell.measure.higher_is_better else "↓"
    return Entry(f"{cell.title} {arrow}", details)


def score_lines(cell: Cell) -> tuple[str, list[str]]:
    """The score, and a line for each thing that it lacks."""
    losses, group = cell.losses, cell.group
    lines = [f"{seed_list(seeds)} {cause}" for cause, seeds in losses.items()]
    if cell.mean is None:
        return " or ".join(losses), lines if len(losses) > 1 else []
    if lines:
        lines.insert(0, f"{len(cell.values)} of {len(group.seeds)} seeds")
    # What holds for a whole row stands in its heading.
    chooses = group.searched and not group.chosen_by
    if chooses and cell.variant.unfitted:
        lines.append(_fit_mark(cell))
    if chooses:
        lines += _search_marks(cell)
    return spread(cell.measure, cell.mean, cell.sd), lines


def _search_marks(cell: Cell) -> Iterator[str]:
    if not cell.has_every_rival:
        yield SEARCH_UNFINISHED
    others = [variant for variant in cell.group.variants if variant is not cell.variant]
    if diverged := sum(len(variant.diverged) for variant in others):
        yield f"{diverged} diverged at other settings"
