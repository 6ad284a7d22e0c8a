"""Each factor's codes as angles on a circle, coloured by their label."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import add_legend, run_panels, say_absent
from cmcs.report.figures.style import GREY, PALE
from cmcs.study.plan import Plan

TITLE = "Each factor's codes on their circle"
CAPTION = (
    "Dots are the angles of the dimension that the factor owns, for training images, spread "
    "outwards to be seen. Spokes are each label's mean angle. A consistent symmetry spaces "
    "them evenly and in order."
)
MOST_DOTS = 300
_COLOURS = colormaps["viridis"]


def draw(plan: Plan, picks: Picks) -> Figure:
    most = max(len(plan.datasets[scope.dataset].factor_names) for scope in picks)
    figure, panels = run_panels(picks, 1.4 * most, 2.1)
    for panel, result in panels:
        if not plan.methods[result.run.method].codes_are_angles:
            say_absent(panel.subplots(), "its codes are not angles")
            continue
        data, pictures = plan.datasets[result.run.dataset], result.pictures()
        columns = (pictures["sample_codes"].T, pictures["sample_factors"].T)
        factors = zip(data.factor_names, data.factor_sizes, *columns, strict=False)
        for column, (name, size, angles, ranks) in enumerate(factors, start=1):
            axes = panel.add_subplot(1, most, column, title=f"{name}\nθ{column}, {size} labels")
            _circle(axes, angles, ranks, size)
    key = {"first label": 0.0, "middle label": 0.5, "last label": 1.0}
    add_legend(figure, [(label, {"color": _COLOURS(share)}) for label, share in key.items()])
    return figure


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
    axes.set(xlim=(-1.36, 1.36), ylim=(-1.36, 1.36), aspect="equal")
    axes.set_axis_off()
