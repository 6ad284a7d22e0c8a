"""Each method's worst held-out reconstructions, beside its matrix of DCI importance."""

import numpy as np
from matplotlib.figure import Figure

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import run_panels, say_absent, show_tiles
from cmcs.report.figures.heatmap import draw_importance
from cmcs.study.plan import Plan

TITLE = "The worst held-out reconstructions, and DCI importance"
CAPTION = (
    "Left: the held-out images with the largest error, their reconstructions (autoencode) and "
    "that error. Right: each code dimension's share of the importance for each factor, on "
    "training rows; one dark square in each row and column is disentangled."
)


def draw(plan: Plan, picks: Picks) -> Figure:
    figure, panels = run_panels(picks, 9, 1.85)
    for panel, result in panels:
        left, right = panel.subplots(1, 2, width_ratios=[3, 1])
        pictures = result.pictures()
        pairs = np.stack([pictures["worst_images"], pictures["worst_reconstructions"]])
        errors = [f"{e:,.0f}" if e >= 100 else f"{e:.3g}" for e in pictures["worst_errors"]]
        show_tiles(left, pairs, ["held out", "decoded"], errors)
        left.set_xlabel("Error")
        if result.importance is None:
            say_absent(right, "DCI not computed")
            continue
        importance = np.array(result.importance)
        names = plan.datasets[result.run.dataset].factor_names
        if len(names) != importance.shape[1]:  # a constant factor was not scored
            names = ("",) * importance.shape[1]
        draw_importance(right, importance, names, [str(j + 1) for j in range(len(importance))])
    return figure
