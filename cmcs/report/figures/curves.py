"""Error over training: a panel for each data set and split."""

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.figures.canvas import add_method_legend, grid, plain_ticks, say_absent
from cmcs.study.plan import Plan

TITLE = "Held-out error over training"
CAPTION = (
    "Solid lines are the mean over seeds on a fixed sample of held-out images, and bands the "
    "range. Dotted lines are the training error."
)


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = grid(3.6, [2.6] * len(picks), across=2)
    for panel, (scope, methods) in zip(panels, picks.items(), strict=True):
        axes = panel.subplots()
        for pick in methods:
            _lines(axes, pick)
        axes.set(title=scope.title, xlabel="Training step", ylabel="Error per image (log scale)")
        if not axes.has_data():
            say_absent(axes, "no finished run")
            continue
        axes.set(yscale="log", xlim=(0, None))
        axes.grid(axis="y")
        plain_ticks(axes.yaxis)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_method_legend(figure, picks)
    return figure


def _lines(axes: Axes, pick: Pick) -> None:
    rows = [row for result in pick.variant.finished for row in result.history["curve"]]
    if not rows:
        return
    steps, train, held_out = ([row[key] for row in rows] for key in ("step", "train", "held_out"))
    sns.lineplot(x=steps, y=train, errorbar=None, color=pick.look["color"], ls=":", ax=axes)
    sns.lineplot(
        x=steps, y=held_out, errorbar=("pi", 100), markevery=5, mew=0, ax=axes, **pick.look
    )
