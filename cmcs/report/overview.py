"""The small table of a study: as bars on the page, and as the last lines of a run."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from cmcs.report.rankings import OLD_SCORES, Ranking, marks, mean_of
from cmcs.report.tables.cells import Cell
from cmcs.report.wording import listed, spread

MOST_BARS = 12


@dataclass(frozen=True)
class Bar:
    """`length` is from 0 to 1."""

    method: str
    score: str
    length: float
    remark: str


@dataclass(frozen=True)
class Chart:
    title: str
    place: str
    bars: list[Bar]
    left_out: int


def chart(ranking: Ranking) -> Chart:
    measure, cells = ranking.measure, ranking.cells[:MOST_BARS]
    longest = max(*map(mean_of, cells), 1 if measure.percent else 0) or 1

    def bar(cell: Cell) -> Bar:
        score = spread(measure, mean_of(cell), cell.sd)
        return Bar(cell.group.name, score, max(mean_of(cell), 0) / longest, _remark(cell))

    title = f"{ranking.title} {'↑' if measure.higher_is_better else '↓'}"
    place = ranking.scope.title + (f", {OLD_SCORES}" if ranking.has_old_scores else "")
    return Chart(title, place, list(map(bar, cells)), len(ranking.cells) - len(cells))


def _remark(cell: Cell) -> str:
    settings = len(cell.group.variants)
    is_best = settings > 1 and cell.has_every_rival
    return listed(filter(None, [marks(cell), f"best of {settings} settings" if is_best else ""]))


def as_text(rankings: Sequence[Ranking]) -> str:
    """For a terminal: on each data set, a row for each method and a column for each ranking."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    text = io.StringIO()
    console = Console(file=text, width=100, color_system=None, markup=False, emoji=False)
    for dataset in dict.fromkeys(ranking.scope.dataset for ranking in rankings):
        charts = [chart(ranking) for ranking in rankings if ranking.scope.dataset == dataset]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.add_column("Method", overflow="fold")
        for each in charts:
            table.add_column(f"{each.title}\n{each.place}", justify="right", overflow="fold")
        columns = [
            {bar.method: f"{bar.score}\n{bar.remark}".strip() for bar in each.bars}
            for each in charts
        ]
        for method in dict.fromkeys(method for column in columns for method in column):
            table.add_row(method, *(column.get(method, "–") for column in columns))
        console.print("", table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
