"""The scoreboard as one picture: a tile for each cell, laid out as in the paper's tables.

Everything is placed on one pair of axes, in units of a tile.
"""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from cmcs.report.figures.style import GREY, INK
from cmcs.report.grouping import grouped
from cmcs.report.scoreboard.board import NO_DATA, Pair, Scoreboard, Status, by_data, column_of
from cmcs.report.wording import target_title

CAPTION = "Each tile has our mean, and under it the paper's."

# The sign tells them apart without colour.
_LOOKS: dict[Status, tuple[str, str]] = {
    "matched": ("#8fd3b6", ""),
    "higher": ("#fbc98e", "↑"),
    "lower": ("#c9bdf0", "↓"),
    "not run": ("#eef0f2", ""),
}
_UNFITTED: dict[str, Any] = {"edgecolor": "#a40e26", "linewidth": 1, "linestyle": (0, (2, 1))}
_SHORT = {"Reconstruction error": "Error", "β-VAE score": "β-VAE"}
_SUBJECTS = {
    "table1": "Held-out error",
    "table2": "Disentanglement",
    "table3": "Other group settings",
    "table5": "Loss weights",
    "table6": "Other methods on the circle",
    "table7": "Share of labelled rows",
}
# The tables from top to bottom, by where their names end.
_COLUMNS = {3.6: ["table1", "table3", "table6", "table7"], 16.0: ["table2", "table5"]}
_WIDTH, _HEIGHT = 28.6, 27.2
_TILE_INCHES = 0.41, 0.29
_HEADING, _GAP = 2.3, 0.3


def draw(board: Scoreboard) -> Figure:
    figure = Figure((_WIDTH * _TILE_INCHES[0], _HEIGHT * _TILE_INCHES[1]))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(_HEIGHT, 0))
    axes.set_axis_off()
    tables = grouped(board.pairs, lambda pair: pair.theirs.table)
    for left, names in _COLUMNS.items():
        top = 0.1
        for name in names:
            top = _table(axes, name, tables[name], left, top) + _GAP
    key = [
        Patch(facecolor=colour, label=f"{status} {sign}".strip() + f": {board.tally[status]}")
        for status, (colour, sign) in _LOOKS.items()
    ]
    if unfitted := sum(pair.is_unfitted for pair in board.pairs):
        key.append(Patch(facecolor="white", label=f"a run is not fitted: {unfitted}", **_UNFITTED))
    if provisional := sum(pair.is_provisional for pair in board.pairs):
        key.append(Patch(facecolor="none", label=f"* best of the settings so far: {provisional}"))
    axes.legend(handles=key, loc="lower left", bbox_to_anchor=(0.56, 0.01), fontsize=10)
    return figure


def _table(axes: Axes, name: str, pairs: list[Pair], left: float, top: float) -> float:
    """Returns where it ends."""
    titles = dict.fromkeys(pair.row_title for pair in pairs)
    rows = {title: top + _HEADING + number for number, title in enumerate(titles)}
    heading = target_title(name, _SUBJECTS[name])
    axes.text(left, top + 0.7, heading, weight="bold", size=9)
    for title, y in rows.items():
        axes.text(left - 0.15, y + 0.5, title, ha="right", va="center", size=7.5)
    x = left
    for place, inside in by_data(pairs):
        columns = grouped(inside, column_of)
        if len(columns) < 4:  # too narrow for the words in brackets
            place = place.replace(" (ours: ", "\n(")
        axes.text(x, top + 1.65, place, size=7 if "\n" not in place else 6, linespacing=0.95)
        for title, column in columns.items():
            axes.text(x + 0.5, top + 2.15, _SHORT.get(title, title), ha="center", size=6.5, c=GREY)
            for pair in column:
                _tile(axes, pair, x, rows[pair.row_title])
            x += 1
        x += _GAP
    return top + _HEADING + len(rows)


def _tile(axes: Axes, pair: Pair, x: float, y: float) -> None:
    colour, sign = _LOOKS[pair.status]
    outline = _UNFITTED if pair.is_unfitted else {}
    axes.add_artist(Rectangle((x + 0.03, y + 0.04), 0.94, 0.92, facecolor=colour, **outline))
    if pair.printed_mean is not None:
        ours = f"{pair.printed_mean:.1f}{sign}{'*' if pair.is_provisional else ''}"
        axes.text(x + 0.5, y + 0.47, ours, ha="center", size=min(7, 42 / len(ours)), c=INK)
    else:
        words = NO_DATA if pair.absence == NO_DATA else "–"
        axes.text(x + 0.5, y + 0.45, words, ha="center", size=5.5, c=GREY)
    axes.text(x + 0.5, y + 0.85, f"{pair.theirs.mean:.1f}", ha="center", size=6, c=GREY)
