"""Each method's worst held-out reconstructions, beside its matrix of DCI importance."""

from matplotlib.figure import Figure

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.reconstructions import DCI_CAPTION, WORST, draw_strips
from cmcs.study.plan import Plan

TITLE = "The worst held-out reconstructions, and DCI importance"
CAPTION = (
    "Left: the held-out images with the largest error, their reconstructions (autoencode) and "
    f"that error. {DCI_CAPTION}"
)


def draw(plan: Plan, picks: Picks) -> Figure:
    return draw_strips(plan, picks, lambda result: WORST)
