"""Every method's reconstructions of the same images, beside its matrix of DCI importance."""

from matplotlib.figure import Figure

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.reconstructions import DCI_CAPTION, SHARED, draw_strips
from cmcs.study.plan import Plan

TITLE = "Reconstructions of training and held-out images, and DCI importance"
CAPTION = (
    "Left: images, their reconstructions (autoencode) and the error. A method that fails on the "
    f"training image has not fitted its data. {DCI_CAPTION}"
)


def draw(plan: Plan, picks: Picks) -> Figure:
    return draw_strips(plan, picks, lambda result: SHARED)
