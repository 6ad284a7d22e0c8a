"""Error against each headline score: a row of panels for each data set."""

import numpy as np
from matplotlib.axes import Axes

from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.figures.canvas import Canvas, method_handle, plain_ticks
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import look
from cmcs.report.wording import metric_title
from cmcs.study.plan import Plan
from cmcs.study.targets import HEADLINE_METRICS

WIDTH, HEIGHT = 2.1, 2.2


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    titles = {pick.group.method: pick.group.title for row in picks.values() for pick in row}
    legend = [method_handle(method, title, linestyle="") for method, title in titles.items()]
    canvas = Canvas(words, WIDTH * len(HEADLINE_METRICS), HEIGHT * len(picks), legend)
    for row, (scope, methods) in enumerate(picks.items()):
        y = row * HEIGHT
        canvas.text(0, y + 0.14, scope.title, weight="bold")
        for column, metric in enumerate(HEADLINE_METRICS):
            axes = canvas.axes(column * WIDTH + 0.48, y + 0.3, WIDTH - 0.58, HEIGHT - 0.78)
            axes.set_xlabel(metric_title("reconstruction", scope.split))
            axes.set_ylabel(f"{metric_title(metric)} × 100", labelpad=2)
            if not sum(_points(axes, pick, metric) for pick in methods):
                canvas.absent((column + 0.6) * WIDTH, y + HEIGHT / 2, "no scores")
                axes.set(xticks=[], yticks=[])
                continue
            low, high = axes.dataLim.intervalx
            if high > 10 * low > 0:
                axes.set_xscale("log")
            axes.margins(0.1)
            axes.grid()
            plain_ticks(axes.xaxis)
            plain_ticks(axes.yaxis)
    return canvas


def _points(axes: Axes, pick: Pick, metric: str) -> bool:
    errors, scores = pick.variant.values("reconstruction"), pick.variant.values(metric)
    if not scores:
        return False
    points = np.array([(errors[seed], 100 * score) for seed, score in scores.items()])
    colour, marker = look(pick.group.method)
    axes.plot(*points.T, linestyle="", color=colour, marker=marker, ms=3, alpha=0.4, mew=0.4)
    axes.plot(*points.mean(0), color=colour, marker=marker, ms=6.5, zorder=3)
    return True
