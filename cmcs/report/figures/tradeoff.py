"""Error against each headline score: a row of panels for each data set."""

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.figures.canvas import add_method_legend, grid, plain_ticks, say_absent
from cmcs.report.wording import metric_title
from cmcs.study.plan import Plan
from cmcs.study.targets import HEADLINE_METRICS

TITLE = "Reconstruction error against disentanglement"
CAPTION = "Large markers are means, and small ones single seeds. The top left is best."


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = grid(8.4, [2.5] * len(picks), across=1)
    for panel, (scope, methods) in zip(panels, picks.items(), strict=True):
        panel.suptitle(scope.title, weight="bold")
        for axes, metric in zip(panel.subplots(1, 4), HEADLINE_METRICS, strict=True):
            for pick in methods:
                _points(axes, pick, metric)
            if not axes.has_data():
                say_absent(axes, "no scores")
                continue
            axes.set_xlabel(metric_title("reconstruction", scope.split))
            axes.set_ylabel(f"{metric_title(metric)} × 100")
            low, high = axes.dataLim.intervalx
            if high > 10 * low > 0:
                axes.set_xscale("log")
            axes.margins(0.1)
            axes.grid()
            plain_ticks(axes.xaxis)
    add_method_legend(figure, picks, linestyle="")
    return figure


def _points(axes: Axes, pick: Pick, metric: str) -> None:
    errors, scores = pick.variant.values("reconstruction"), pick.variant.values(metric)
    if scores:
        x, y = np.transpose([(errors[seed], 100 * score) for seed, score in scores.items()])
        sns.scatterplot(x=x, y=y, s=12, alpha=0.4, ax=axes, **pick.look)
        sns.scatterplot(x=[x.mean()], y=[y.mean()], s=60, zorder=3, ax=axes, **pick.look)
