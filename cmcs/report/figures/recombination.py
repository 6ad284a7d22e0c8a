"""An unseen code beside the training codes that share its head or its tail, by PCA."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import Canvas, plain_ticks
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import GREY, INK
from cmcs.study.plan import Plan

WIDTH, HEIGHT, MOST_ACROSS = 3.2, 3.3, 3

_MARKS: dict[str, dict[str, Any]] = {
    "base": {"label": "training: neither", "marker": ".", "color": "#b8c0c8", "ms": 5},
    "same_head": {"label": "training: same head", "marker": "s", "color": INK, "ms": 3.5},
    "same_tail": {
        "label": "training: same tail",
        "marker": "^",
        "color": GREY,
        "mfc": "w",
        "ms": 4.5,
    },
    "expected": {
        "label": "expected",
        "marker": "o",
        "color": "#0072B2",
        "mfc": "none",
        "ms": 10,
        "mew": 1.5,
    },
    "unseen": {"label": "unseen", "marker": "*", "color": "#D55E00", "ms": 9},
}


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    every = [pick for row in picks.values() for pick in row]
    across = min(len(every), MOST_ACROSS)
    legend = [Line2D([], [], linestyle="", **mark) for mark in _MARKS.values()]
    canvas = Canvas(words, WIDTH * across, HEIGHT * math.ceil(len(every) / across), legend)
    for index, pick in enumerate(every):
        x, y, group = WIDTH * (index % across), HEIGHT * (index // across), pick.group
        canvas.heading(x + 0.2, y + 0.15, group.method, f"{group.title} on {group.scope.title}")
        result = pick.shown
        if result is None or "unseen_distance" not in result.values:
            reason = result.undefined["unseen_distance"] if result else pick.absence
            canvas.absent(x + WIDTH / 2, y + HEIGHT / 2, reason)
            continue
        detail = f"{pick.run_label}; distance {result.values['unseen_distance']:.3f}"
        canvas.text(x + 0.34, y + 0.3, detail, size=7, color=GREY)
        _panel(canvas.axes(x + 0.65, y + 0.42, 2.4, 2.4), result.pictures())
    return canvas


def _panel(axes: Axes, pictures: dict[str, np.ndarray]) -> None:
    stored = [name for name in _MARKS if name != "expected"]
    codes = {name: np.atleast_2d(pictures[f"recombination_{name}"]) for name in stored}
    together = np.concatenate(list(codes.values()))
    codes["expected"] = (codes["same_head"] + codes["same_tail"] - codes["base"]).mean(0)[None]
    centre = together.mean(0)
    _, spreads, directions = np.linalg.svd(together - centre, full_matrices=False)
    # Padding gives a code of one dimension a second, empty component.
    plane = np.pad(directions, [(0, 1), (0, 0)])[:2].T
    shares = np.pad(spreads**2, (0, 1)) / (np.sum(spreads**2) or 1)
    points = {name: (code - centre) @ plane for name, code in codes.items()}
    for name, mark in _MARKS.items():
        axes.plot(*points[name].T, linestyle="", **mark)
    for name in ("same_head", "same_tail"):
        axes.plot(*_main_line(points[name]).T, "--", color=_MARKS[name]["color"], lw=0.7, zorder=1)
    gap = np.concatenate([points["expected"], points["unseen"]])
    axes.plot(*gap.T, color=_MARKS["unseen"]["color"], linewidth=0.9)
    axes.set_xlabel(f"First component ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"Second component ({shares[1]:.0%})", labelpad=2)
    axes.margins(0.08)
    axes.set_aspect("equal", adjustable="datalim")
    plain_ticks(axes.xaxis)
    plain_ticks(axes.yaxis)


def _main_line(points: np.ndarray) -> np.ndarray:
    """The two ends of the points' first principal axis."""
    centre = points.mean(0)
    direction = np.linalg.svd(points - centre, full_matrices=False)[2][0]
    along = (points - centre) @ direction
    return centre + np.outer([along.min(), along.max()], direction)
