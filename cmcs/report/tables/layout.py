"""A table of the plan: its cells, and their layout in one block for each data set and split."""

import math
import statistics
from collections.abc import Iterable, Iterator
from typing import Any

from cmcs.report.document import Block, Document, Entry
from cmcs.report.experiment import departures, state
from cmcs.report.grouping import Group, Scope, grouped, groups_of
from cmcs.report.tables.cells import Cell, cells_of, winners
from cmcs.report.wording import (
    listed,
    metric_title,
    number,
    seed_list,
    setting_text,
    spread,
    target_title,
)
from cmcs.study.plan import Plan
from cmcs.study.results import MEASURES

MOST_COLUMNS = 5
_PROTOCOLS = {"reconstruction": "autoencode", "reconstruction_pivot": "given the test labels"}


class ScoreTable:
    def __init__(self, plan: Plan, name: str) -> None:
        table = plan.tables[name]
        self.plan, self.name, self.title = plan, name, target_title(name, table.title)
        self.rows = {
            scope: [cells_of(table, group) for group in groups]
            for scope, groups in groups_of(plan, name, table.rows_by).items()
        }
        self.cells = [cell for rows in self.rows.values() for row in rows for cell in row]
        self.statement = state(plan, plan.runs_of(name))
        self._winners = {
            id(cell)
            for column in grouped(self.cells, lambda cell: (cell.group.scope, cell.metric)).values()
            for cell in winners(column)
        }

    def records(self) -> list[dict[str, Any]]:
        return [self.record(cell) for cell in self.cells]

    def record(self, cell: Cell) -> dict[str, Any]:
        plan, run = self.plan, cell.variant.runs[0]
        return cell.record() | {
            "best": id(cell) in self._winners,
            "labels_seen": plan.methods[run.method].labels_seen,
            "study": plan.config.study,
            "data": plan.datasets[run.dataset].kind,
            "caveat": plan.datasets[run.dataset].caveat,
            "network": run.recipe.network,
            "steps": run.recipe.steps,
            "precision": run.recipe.precision,
            "protocol": plan.config.metrics.describe(),
            "encoded_rows": plan.config.evaluation.rows,
            "departures": listed(departures(plan, run)),
            "method_caveat": plan.methods[run.method].caveat,
        }

    def document(self) -> Document:
        blocks = [block for scope, rows in self.rows.items() for block in self._blocks(scope, rows)]
        return Document(self.title, self.statement, blocks, self._legend() + self.problems())

    def problems(self) -> list[str]:
        """Notes on every run that diverged, chosen or not, and on every undefined score."""
        groups = [row[0].group for rows in self.rows.values() for row in rows]
        undefined = grouped(
            ((cell, reason) for cell in self.cells for reason in cell.undefined.values()),
            lambda pair: pair[1].rstrip("."),
        )
        return divergence_notes(groups) + [
            f"Undefined for {listed(cell.group.title for cell, _ in pairs)} "
            f"({listed((MEASURES[cell.metric].title for cell, _ in pairs), '; ')}): {reason}."
            for reason, pairs in undefined.items()
        ]

    def _blocks(self, scope: Scope, rows: list[list[Cell]]) -> Iterator[Block]:
        count = len(rows[0])
        width = math.ceil(count / math.ceil(count / MOST_COLUMNS))
        for start in range(0, count, width):
            part = slice(start, start + width)
            header = [Entry("Method"), Entry("Labels seen"), Entry("Seeds")]
            body = [
                [
                    row_heading(row[0].group),
                    Entry(self.plan.methods[row[0].group.method].labels_seen),
                    Entry(str(len(row[0].group.seeds))),
                    *map(self._entry, row[part]),
                ]
                for row in rows
            ]
            title = scope.title + ", continued" * bool(start)
            yield Block(title, header + list(map(column_heading, rows[0][part])), body, len(header))

    def _entry(self, cell: Cell) -> Entry:
        group, details = cell.group, []
        if cell.values and group.searched and cell.metric == cell.chosen_on:
            details.append(
                setting_text({key: cell.variant.settings[key] for key in group.searched})
            )
        if cell.unbiased:
            short = len(cell.unbiased) < len(group.seeds)
            details.append(
                f"unbiased {number(cell.metric, statistics.fmean(cell.unbiased))}"
                + (f" ({len(cell.unbiased)} of {len(group.seeds)} seeds)" if short else "")
            )
        text, losses = score_lines(cell)
        return Entry(text, details + losses, bold=id(cell) in self._winners)

    def _legend(self) -> list[str]:
        percent = any(MEASURES[cell.metric].percent for cell in self.cells)
        several = any(len(cell.group.seeds) > 1 for cell in self.cells)
        metrics = {cell.metric for cell in self.cells}
        sentences = {
            "Mean ± standard deviation over seeds.": several,
            "One seed, so there is no spread.": not several,
            "Scores are × 100.": percent,
            "Bold marks the best mean.": self._winners,
            "As in the paper, a cell shows its best setting, chosen on the reported score.": (
                any(cell.group.searched for cell in self.cells)
            ),
            "“Unbiased” chooses on the other seeds and scores on the one left out, in turn.": any(
                cell.unbiased for cell in self.cells
            ),
            "Training error is that of the setting chosen on held-out error.": any(
                cell.metric == "reconstruction_train" != cell.chosen_on for cell in self.cells
            ),
            "“Autoencode” encodes and decodes the held-out image, and is comparable across "
            "methods. The pivot protocol moves a training image's code by the difference in "
            "labels.": "reconstruction_pivot" in metrics,
        }
        return [" ".join(sentence for sentence, applies in sentences.items() if applies)]


def row_heading(group: Group) -> Entry:
    """Where rows differ in several settings, each names only those that are not the default."""
    named = group.variants[0].named_settings
    shared = {key: value for key, value in named.items() if key not in group.searched}
    settings = setting_text((group.fixed if len(group.fixed) == 1 else {}) | shared)
    return Entry(group.title, [settings] if settings else [])


def column_heading(cell: Cell) -> Entry:
    split = cell.group.scope.split
    arrow = "↑" if MEASURES[cell.metric].higher_is_better else "↓"
    protocol = [_PROTOCOLS[cell.metric]] if cell.metric in _PROTOCOLS and split != "full" else []
    return Entry(f"{metric_title(cell.metric, split)} {arrow}", protocol)


def score_lines(cell: Cell) -> tuple[str, list[str]]:
    """The score, and a line for each thing that it lacks."""
    losses, group = cell.losses, cell.group
    lines = [f"{seed_list(seeds)} {cause}" for cause, seeds in losses.items()]
    if cell.mean is None:
        return " or ".join(losses), lines if len(losses) > 1 else []
    if lines:
        lines.insert(0, f"{len(cell.values)} of {len(group.seeds)} seeds")
    others = [variant for variant in group.variants if variant is not cell.variant]
    if any(variant.missing for variant in others):
        lines.append("search unfinished")
    if diverged := sum(len(variant.diverged) for variant in others):
        lines.append(f"{diverged} diverged at other settings")
    return spread(cell.metric, cell.mean, cell.sd), lines


def divergence_notes(groups: Iterable[Group]) -> list[str]:
    return [
        f"Diverged: {listed(filter(None, [group.title, setting_text(variant.named_settings)]))} on "
        f"{group.scope.title}, {seed_list(variant.diverged)} "
        f"({variant.results[variant.diverged[0]].divergence})."
        for group in groups
        for variant in group.variants
        if variant.diverged
    ]
