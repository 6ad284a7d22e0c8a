"""Each method's worst held-out reconstructions, beside its matrix of DCI importance."""

import numpy as np

from cmcs.report.figures.best_setting import Picks
from cmcs.report.figures.canvas import Canvas
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import GREY
from cmcs.study.plan import Plan
from cmcs.study.results import Result

SIDE, LEFT, ROW = 0.5, 0.55, 1.52
MATRIX_LEFT, MATRIX_WIDTH = 6.65, 1.45
WIDTH = MATRIX_LEFT + MATRIX_WIDTH + 0.6


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    every = [pick for row in picks.values() for pick in row]
    canvas = Canvas(words, WIDTH, ROW * len(every) + 0.2)
    for index, pick in enumerate(every):
        y, group = index * ROW + 0.24, pick.group
        title = f"{group.title} on {group.scope.title}"
        canvas.heading(
            LEFT, y - 0.11, group.method, title + f" ({pick.run_label})" * bool(pick.shown)
        )
        if pick.shown is None:
            canvas.absent(WIDTH / 2, y + SIDE, pick.absence)
            continue
        _reconstructions(canvas, y, pick.shown.pictures())
        names = plan.datasets[group.scope.dataset].factor_names
        _importance(canvas, y, pick.shown, names, with_key=index == 0)
    return canvas


def _reconstructions(canvas: Canvas, y: float, pictures: dict[str, np.ndarray]) -> None:
    pairs = np.stack([pictures["worst_images"], pictures["worst_reconstructions"]])
    canvas.picture(LEFT, y, SIDE, pairs)
    below = y + 2 * SIDE + 0.08
    for height, label in (
        (y + SIDE / 2, "held out"),
        (y + 1.5 * SIDE, "decoded"),
        (below, "error"),
    ):
        canvas.text(LEFT - 0.05, height, label, ha="right", size=7, color=GREY)
    for column, error in enumerate(pictures["worst_errors"]):
        text = f"{error:,.0f}" if error >= 100 else f"{error:.3g}"
        canvas.text(LEFT + (column + 0.5) * SIDE, below, text, ha="center", size=7, color=GREY)


def _importance(
    canvas: Canvas, y: float, result: Result, names: tuple[str, ...], with_key: bool
) -> None:
    if result.importance is None:
        canvas.absent(MATRIX_LEFT + MATRIX_WIDTH / 2, y + SIDE, "DCI not computed")
        return
    matrix = np.array(result.importance).T
    axes = canvas.axes(MATRIX_LEFT, y, MATRIX_WIDTH, 2 * SIDE)
    image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    dimensions = range(0, matrix.shape[1], 1 + (matrix.shape[1] - 1) // 10)
    axes.set_xticks(dimensions, [str(dimension + 1) for dimension in dimensions])
    axes.set_yticks(range(len(matrix)), names if len(names) == len(matrix) else None)
    axes.tick_params(length=0, pad=2, labelsize=6.5)
    axes.set_xlabel("Code dimension", size=7, labelpad=1)
    axes.spines[:].set_visible(True)
    if with_key:
        key = canvas.axes(MATRIX_LEFT + MATRIX_WIDTH + 0.08, y, 0.07, 2 * SIDE)
        canvas.figure.colorbar(image, cax=key, ticks=[0, 1]).set_label("Importance", size=7)
