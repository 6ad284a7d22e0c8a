"""Error over training: a row of panels for each split, and a column for each data set."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.figures.canvas import Canvas, method_handle, plain_ticks
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import GREY, look
from cmcs.study.plan import Plan

WIDTH, HEIGHT = 2.75, 2.25


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    datasets = list(dict.fromkeys(scope.dataset for scope in picks))
    splits = list(dict.fromkeys(scope.split for scope in picks))
    titles = {pick.group.method: pick.group.title for row in picks.values() for pick in row}
    legend = [method_handle(method, title) for method, title in titles.items()]
    legend.append(Line2D([], [], color=GREY, linestyle=":", label="training error"))
    across = len(datasets) if len(datasets) > 1 else len(splits)
    width = max(WIDTH, 5.8 / across)
    canvas = Canvas(words, width * across, HEIGHT * (len(picks) // across), legend)
    order = sorted(picks, key=lambda s: (splits.index(s.split), datasets.index(s.dataset)))
    for index, scope in enumerate(order):
        x, y = width * (index % across), HEIGHT * (index // across)
        axes = canvas.axes(x + 0.6, y + 0.27, width - 0.72, HEIGHT - 0.75)
        axes.set(title=scope.title, xlabel="Training step", ylabel="Error per image (log scale)")
        if not sum(_lines(axes, pick) for pick in picks[scope]):
            canvas.absent(x + width / 2 + 0.24, y + HEIGHT / 2, "no finished run")
            axes.set(xticks=[], yticks=[])
            continue
        axes.set_yscale("log")
        axes.set_xlim(left=0)
        axes.grid(axis="y")
        plain_ticks(axes.xaxis)
        plain_ticks(axes.yaxis)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return canvas


def _lines(axes: Axes, pick: Pick) -> bool:
    curves = [result.history["curve"] for result in pick.variant.finished]
    if not curves or not all(curves):
        return False
    steps = [row["step"] for row in curves[0]]
    train, held_out = (
        np.array([[row[side] for row in curve] for curve in curves], dtype=float)
        for side in ("train", "held_out")
    )
    colour, marker = look(pick.group.method)
    axes.fill_between(steps, held_out.min(0), held_out.max(0), color=colour, alpha=0.15, lw=0)
    axes.plot(steps, train.mean(0), color=colour, linestyle=":", linewidth=0.9)
    marks = slice((len(steps) - 1) % (every := max(1, len(steps) // 5)), None, every)
    axes.plot(steps, held_out.mean(0), color=colour, lw=1.3, marker=marker, ms=3.5, markevery=marks)
    return True
