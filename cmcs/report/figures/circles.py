"""Each factor's codes as angles on a circle, coloured by their label."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import Canvas
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import GREY, PALE
from cmcs.study.plan import Plan

SIDE, ROW, KEY = 1.3, 1.9, 0.45
MOST_DOTS = 300
_COLOURS = colormaps["viridis"]


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    every = [pick for row in picks.values() for pick in row]
    width = SIDE * max(len(plan.datasets[scope.dataset].factor_names) for scope in picks)
    canvas = Canvas(words, width, ROW * len(every) + KEY)
    for index, pick in enumerate(every):
        y, group = ROW * index, pick.group
        run = f" ({pick.run_label})" if pick.shown else ""
        canvas.heading(0, y + 0.13, group.method, f"{group.title} on {group.scope.title}{run}")
        if pick.shown is None or not plan.methods[group.method].codes_are_angles:
            reason = "its codes are not angles" if pick.shown else pick.absence
            canvas.absent(width / 2, y + ROW / 2, reason)
            continue
        data, pictures = plan.datasets[group.scope.dataset], pick.shown.pictures()
        columns = (pictures["sample_codes"].T, pictures["sample_factors"].T)
        factors = zip(data.factor_names, data.factor_sizes, *columns, strict=False)
        for column, (name, size, angles, ranks) in enumerate(factors):
            _circle(canvas.axes(column * SIDE, y + 0.24, SIDE, SIDE), angles, ranks, size)
            label = f"{name}\nθ{column + 1}, {size} labels"
            canvas.text((column + 0.5) * SIDE, y + SIDE + 0.36, label, ha="center", size=7)
    y = ROW * len(every) + 0.1
    key = canvas.axes(width / 2 - 0.75, y, 1.5, 0.08)
    key.imshow(np.linspace(0, 1, 64)[None], cmap=_COLOURS, aspect="auto")
    key.set_axis_off()
    canvas.text(width / 2 - 0.8, y + 0.04, "first label", ha="right", size=7)
    canvas.text(width / 2 + 0.8, y + 0.04, "last label", size=7)
    return canvas


def _circle(axes: Axes, angles: np.ndarray, ranks: np.ndarray, size: int) -> None:
    rng, points = np.random.default_rng(0), np.exp(1j * angles)
    some = rng.permutation(len(points))[:MOST_DOTS]
    dots = points[some] * rng.uniform(1.04, 1.24, len(some))
    last = max(size - 1, 1)
    axes.scatter(dots.real, dots.imag, s=3, color=_COLOURS(ranks[some] / last), linewidths=0)
    levels = np.unique(ranks)
    means = np.exp(1j * np.angle([points[ranks == level].mean() for level in levels]))
    spokes = [[(0.72 * mean.real, 0.72 * mean.imag), (mean.real, mean.imag)] for mean in means]
    axes.add_collection(LineCollection(spokes, colors=_COLOURS(levels / last), linewidths=1.1))
    axes.add_patch(Circle((0, 0), 1, fill=False, edgecolor=PALE, linewidth=0.8, zorder=0))
    for x, text, side in ((0.66, "0", "right"), (-0.66, "±π", "left")):
        axes.text(x, 0, text, ha=side, va="center", size=6, color=GREY)
    axes.set(xlim=(-1.36, 1.36), ylim=(-1.36, 1.36))
    axes.set_axis_off()
