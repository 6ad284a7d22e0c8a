"""Each factor's codes as angles on a circle, coloured by their label."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cmcs.metrics.circle import wrap
from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import add_legend, run_panels, say_absent
from cmcs.report.figures.style import ALERT, GREY, PALE
from cmcs.study.plan import Plan

TITLE = "Each factor's codes on their circle"
CAPTION = (
    "Marks are the angles of the dimension that the factor owns, spread in radius to be seen: "
    "training images outside the circle, and any held-out ones inside. Spokes are each label's "
    "mean angle in training. A consistent symmetry spaces them evenly and in order. An open arc is "
    "magnified, with its ends in radians, and codes beyond an end lie just past it."
)
MOST_DOTS = 300
NARROW = np.pi / 4  # codes that stay this near their mean are magnified,
ARC = 0.8 * np.pi  # until they reach this far from it
_COLOURS = colormaps["viridis"]
# The stored samples, each with its label, its marker and its radii.
_SAMPLES = {
    "sample": ("training", ".", (1.06, 1.3)),
    "held_out_sample": ("held out", "x", (0.58, 0.82)),
}


def draw(plan: Plan, picks: Picks) -> Figure:
    most = max(len(plan.datasets[scope.dataset].factor_names) for scope in picks)
    figure, panels = run_panels(picks, 1.8 * most, 2.6)
    shown: list[str] = []
    for panel, result in panels:
        if not plan.methods[result.run.method].codes_are_angles:
            say_absent(panel.subplots(), "its codes are not angles")
            continue
        data, pictures = plan.datasets[result.run.dataset], result.pictures()
        stored = [stem for stem in _SAMPLES if f"{stem}_codes" in pictures]
        shown = max(shown, stored, key=len)
        if data.splits[result.run.split].held_out_rows and "held_out_sample" not in stored:
            note = "Held-out codes were not stored for this run, so these are training codes only."
            panel.supxlabel(note, size=8, color=ALERT)
        for k, name in enumerate(data.factor_names[: pictures["sample_codes"].shape[1]]):
            size = data.factor_sizes[k]
            axes = panel.add_subplot(1, most, k + 1, title=f"{name}\nθ{k + 1}, {size} labels")
            angles = {stem: pictures[f"{stem}_codes"][:, k] for stem in stored}
            shades = {stem: pictures[f"{stem}_factors"][:, k] / max(size - 1, 1) for stem in stored}
            _circle(axes, angles, shades)
    key = {"first label": 0.0, "middle label": 0.5, "last label": 1.0}
    marks = [_SAMPLES[stem][:2] for stem in shown]
    add_legend(
        figure,
        [(label, {"color": _COLOURS(shade)}) for label, shade in key.items()]
        + [(label, {"color": GREY, "marker": marker, "ls": ""}) for label, marker in marks],
    )
    return figure


def _circle(axes: Axes, angles: dict[str, np.ndarray], shades: dict[str, np.ndarray]) -> None:
    """Both map each sample's stem to a value for each row. A shade is a label, from 0 to 1."""
    rng, points = np.random.default_rng(0), _onto_rim(axes, angles)
    for stem in points:
        _, marker, radii = _SAMPLES[stem]
        some = rng.permutation(len(points[stem]))[:MOST_DOTS]
        dots, colours = points[stem][some] * rng.uniform(*radii, len(some)), shades[stem][some]
        axes.scatter(dots.real, dots.imag, 7, _COLOURS(colours), marker=marker, linewidths=0.5)
    levels = np.unique(shades["sample"])
    means = np.angle([points["sample"][shades["sample"] == level].mean() for level in levels])
    spokes = [np.outer([0.86, 1], [np.cos(mean), np.sin(mean)]) for mean in means]
    axes.add_collection(LineCollection(spokes, colors=_COLOURS(levels), linewidths=1.3))
    axes.set(xlim=(-1.36, 1.36), ylim=(-1.36, 1.36), aspect="equal")
    axes.set_axis_off()


def _onto_rim(axes: Axes, angles: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Draw the circle, or the narrow arc that the codes use. Returns their complex places on it."""
    centre = np.angle(np.exp(1j * angles["sample"]).mean())
    # A few strays must not undo the magnification, and constant codes need some width.
    reach = max(1e-3, *(np.quantile(np.abs(wrap(each - centre)), 0.99) for each in angles.values()))
    words: dict[str, Any] = {"va": "center", "ha": "center", "size": 6.5, "color": GREY}
    if reach < NARROW:
        end, zoom = ARC, ARC / reach
        past = (ARC + np.pi) / 2
        angles = {k: np.clip(zoom * wrap(each - centre), -past, past) for k, each in angles.items()}
        axes.text(0, 0, f"magnified\n× {zoom:,.0f}", **words)
        for sign in (-1, 1):
            text = f"{centre + sign * reach:.3f}".replace("-", "−")
            axes.text(-1, 0.18 * sign, text, **words)
    else:
        end = np.pi
        axes.text(0.44, 0, "0", **words)
        axes.text(-0.4, 0, "±π", **words)
    rim = np.linspace(-end, end, 100)
    axes.plot(np.cos(rim), np.sin(rim), color=PALE, linewidth=0.8, zorder=0)
    return {stem: np.exp(1j * each) for stem, each in angles.items()}
