"""An unseen code beside the training codes that share its head or its tail, by PCA."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import add_legend, plain_ticks, run_panels, say_absent
from cmcs.report.figures.style import GREY, INK
from cmcs.study.plan import Plan

TITLE = "Where an unseen combination lands"
CAPTION = (
    "The head is the first half of the factors and the tail the rest. If a code is a head part "
    "plus a tail part, the unseen code lies where it is expected. Panels show one held-out "
    "image on the first two principal components, and dashed lines each set's main direction. "
    "The distance is that of the full codes, averaged over held-out images, as a share of the "
    "typical distance between two codes."
)
_MARKS: dict[str, dict[str, Any]] = {
    "base": {"label": "training: neither", "marker": ".", "color": "#b8c0c8"},
    "same_head": {"label": "training: same head", "marker": "s", "color": INK, "ms": 3.5},
    "same_tail": {"label": "training: same tail", "marker": "^", "color": GREY, "mfc": "w"},
    "expected": {"label": "expected", "marker": "o", "color": "#0072B2", "mfc": "none", "ms": 10},
    "unseen": {"label": "unseen", "marker": "*", "color": "#D55E00", "ms": 9},
}


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = run_panels(picks, 3.7, 3.9, across=3)
    for panel, result in panels:
        axes = panel.subplots()
        if "unseen_distance" in result.values:
            axes.set_title(f"Distance {result.values['unseen_distance']:.3f}")
            _panel(axes, result.pictures())
        else:
            say_absent(axes, result.undefined["unseen_distance"])
    add_legend(figure, [(style["label"], style | {"ls": ""}) for style in _MARKS.values()])
    return figure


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
    axes.set_ylabel(f"Second component ({shares[1]:.0%})")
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
