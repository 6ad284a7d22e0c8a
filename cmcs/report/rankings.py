"""The columns of a study's tables that answer its two questions, each from best to worst.

The questions are whose code is the cleanest, and who copes with held-out combinations.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from cmcs.report.grouping import Scope, grouped
from cmcs.report.tables.cells import SEARCH_UNFINISHED, Cell
from cmcs.report.tables.layout import ScoreTable
from cmcs.report.wording import listed, seed_list
from cmcs.study.measures import Measure

Question = Literal["code", "held out", "other"]

OLD_SCORES = "scored by an earlier release"

# Where a table has several columns for one question, the first of these answers it.
_PREFERRED = ("mig", "reconstruction", "predicted_accuracy", "held_out_accuracy", "held_out_r2")


@dataclass(frozen=True)
class Ranking:
    """One column of one table, on one data set and split. Every cell has a mean."""

    question: Question
    cells: list[Cell]

    @property
    def scope(self) -> Scope:
        return self.cells[0].group.scope

    @property
    def metric(self) -> str:
        return self.cells[0].metric

    @property
    def measure(self) -> Measure:
        return self.cells[0].measure

    @property
    def methods(self) -> int:
        return len({cell.group.method for cell in self.cells})

    @property
    def has_old_scores(self) -> bool:
        return any(cell.caveats for cell in self.cells)

    @property
    def title(self) -> str:
        return self.cells[0].title


def rankings(tables: Iterable[ScoreTable]) -> list[Ranking]:
    """One for each question on each data set and split, from the table with the most methods.

    Codes are ranked on a split only where no table scores them on its whole data set.
    """

    def merit(ranking: Ranking) -> tuple[int, int]:
        place = [*_PREFERRED, ranking.metric].index(ranking.metric)
        return -place, ranking.methods

    columns = [ranking for table in tables for ranking in _columns(table)]
    answers = [ranking for ranking in columns if ranking.question != "other"] or columns
    rivals = grouped(answers, lambda ranking: (ranking.question, ranking.scope))
    found = [max(candidates, key=merit) for candidates in rivals.values()]
    whole = {(each.question, each.scope.dataset) for each in found if each.scope.split == "full"}
    found = [
        each
        for each in found
        if each.scope.split == "full" or (each.question, each.scope.dataset) not in whole
    ]
    return sorted(found, key=lambda ranking: (ranking.question != "code", -ranking.methods))


def _columns(table: ScoreTable) -> Iterator[Ranking]:
    scored = [cell for cell in table.cells if cell.values]
    for cells in grouped(scored, lambda cell: (cell.group.scope, cell.metric)).values():
        descending = cells[0].measure.higher_is_better
        yield Ranking(_question(cells[0]), sorted(cells, key=mean_of, reverse=descending))


def _question(cell: Cell) -> Question:
    if cell.measure.of_codes:
        return "code"
    return "held out" if cell.group.scope.split != "full" and cell.metric in _PREFERRED else "other"


def mean_of(cell: Cell) -> float:
    assert cell.mean is not None
    return cell.mean


def marks(cell: Cell) -> str:
    """What must be said wherever the cell's mean is quoted. Mostly nothing."""
    seeds, unfitted, found = len(cell.group.seeds), cell.variant.unfitted, []
    if unfitted:
        is_all = len(unfitted) == len(cell.variant.finished)
        found.append("not fitted" if is_all else f"{seed_list(unfitted)} not fitted")
    if not cell.has_every_seed:
        found.append(f"{len(cell.values)} of {seeds} seeds")
    if not cell.has_every_rival:
        found.append(SEARCH_UNFINISHED)
    return listed(found)
