"""MIG over training, for each data set and split."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import add_method_legend, grid, plain_ticks, say_absent
from cmcs.report.figures.curves import MARKS, draw_lines, heights
from cmcs.study.plan import Plan

TITLE = "MIG over training"
CAPTION = "Lines are the mean over seeds on a fixed sample of training images, and bands the range."


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = grid(6.4 if len(picks) == 1 else 4, heights(picks), across=2)
    for panel, (scope, methods) in zip(panels, picks.items(), strict=True):
        panel.suptitle(scope.title, weight="bold")
        axes = panel.subplots()
        draw_lines(axes, methods, "mig", scale=100)
        if not axes.lines:
            say_absent(axes, "no finished run has tracked its MIG")
            continue
        axes.set(xlim=(0, None), ylim=(0, None), ylabel="MIG × 100")
        plain_ticks(axes.xaxis)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_method_legend(figure, picks, **MARKS)
    return figure
