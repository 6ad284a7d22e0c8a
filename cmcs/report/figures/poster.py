"""Zhang and Sugiyama's figure: factors, codes, and the two approximations behind their metrics."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment

from cmcs.metrics.circle import recut
from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import run_panels, say_absent
from cmcs.study.plan import Plan

TITLE = "Codes, their product approximation, and their linear left inverse"
CAPTION = (
    "A dot is a training image, coloured red, green and blue by the three factors with the most "
    "labels. (b) For each of those factors, a code dimension that it explains best. (c) Each such "
    "dimension's mean, given its own factor alone; it equals (b) if the code is modular. (d) The "
    "least-squares affine map from all dimensions back to the factors; it equals (a) if the code "
    "is linearly informative. Angles are unrolled at their widest gap."
)


class Views(NamedTuple):
    """Points (N, 3) for each panel, and the code dimensions that the middle two show."""

    factors: np.ndarray
    codes: np.ndarray
    product: np.ndarray
    recovered: np.ndarray
    dimensions: np.ndarray


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = run_panels(picks, 9.2, 2.7)
    for panel, result in panels:
        data, pictures = plan.datasets[result.run.dataset], result.pictures()
        codes, symbol = pictures["sample_codes"].astype(float), "z"
        if min(len(data.factor_names), codes.shape[1]) < 3:
            say_absent(panel.subplots(), "it needs three factors and three code dimensions")
            continue
        if plan.methods[result.run.method].codes_are_angles:
            codes, symbol = recut(codes), "θ"
        chosen = np.sort(np.argsort(np.negative(data.factor_sizes), kind="stable")[:3])
        views = views_of(codes, pictures["sample_factors"][:, chosen])
        colours = views.factors / np.maximum(views.factors.max(0), 1)
        names = [data.factor_names[k] for k in chosen]
        dimensions = [f"{symbol}{j + 1}" for j in views.dimensions]
        a, b, c, d = panel.subplots(1, 4, subplot_kw={"projection": "3d"})
        _cloud(a, "(a) True factors", views.factors, colours, names)
        _cloud(b, "(b) Codes", views.codes, colours, dimensions)
        _cloud(c, "(c) Product approximation", views.product, colours, dimensions)
        _cloud(d, "(d) Linear left inverse", views.recovered, colours, names)
        for one, other in ((a, d), (b, c)):
            _share_limits(one, other)
    return figure


def views_of(codes: np.ndarray, ranks: np.ndarray) -> Views:
    """From codes (N, D ≥ 3) and three factors' ranks (N, 3)."""
    means = np.stack([_level_means(codes, levels) for levels in ranks.T])
    explained = means.var(axis=1) / np.maximum(codes.var(axis=0), 1e-12)
    factors, dimensions = linear_sum_assignment(explained, maximize=True)
    design = np.c_[codes, np.ones(len(codes))]
    recovered = design @ np.linalg.lstsq(design, ranks)[0]
    return Views(
        ranks, codes[:, dimensions], means[factors, :, dimensions].T, recovered, dimensions
    )


def _level_means(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each row, the mean code of the rows that share its level."""
    found, positions = np.unique(levels, return_inverse=True)
    return np.array([codes[levels == level].mean(0) for level in found])[positions]


def _cloud(
    axes: Any, title: str, points: np.ndarray, colours: np.ndarray, names: list[str]
) -> None:
    axes.scatter(*points.T, c=0.9 * colours, s=5, linewidths=0, depthshade=False)
    axes.set(title=title, xticks=[], yticks=[], zticks=[])
    axes.set_box_aspect((1, 1, 1))
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), names, strict=True):
        axis.set_label_text(name, size=7)
        axis.labelpad = -14


def _share_limits(one: Any, other: Any) -> None:
    ends = np.c_[np.reshape(one.get_w_lims(), (3, 2)), np.reshape(other.get_w_lims(), (3, 2))]
    x, y, z = zip(ends.min(1), ends.max(1), strict=True)
    for axes in (one, other):
        axes.set(xlim=x, ylim=y, zlim=z)
