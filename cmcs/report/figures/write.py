"""Write a figure of the plan as PNG and PDF, and a traversal as an animation too."""

from matplotlib import style
from matplotlib.image import AxesImage

from cmcs.files import atomic
from cmcs.report.figures import circles, curves, recombination, tradeoff, traversal, worst
from cmcs.report.figures.best_setting import picks_of
from cmcs.report.figures.captions import words_of
from cmcs.report.figures.style import RC
from cmcs.study.plan import Plan

_DRAW = {
    "curves": curves.draw,
    "worst": worst.draw,
    "recombination": recombination.draw,
    "tradeoff": tradeoff.draw,
    "traversal": traversal.draw,
    "circles": circles.draw,
}


def write_figure(plan: Plan, name: str) -> None:
    kind, picks = plan.figures[name].kind, picks_of(plan, name)
    words, folder = words_of(plan, name, picks), plan.folder / "figures"
    with style.context(RC, after_reset=True):
        figure = _DRAW[kind](plan, picks, words).figure
        with atomic(folder / f"{name}.png") as path:
            figure.savefig(path)
        for image in figure.findobj(AxesImage):
            image.set_interpolation("none")  # the PDF keeps every pixel
        with atomic(folder / f"{name}.pdf") as path:
            figure.savefig(path, metadata={"CreationDate": None})
        if kind == "traversal":
            with atomic(folder / f"{name}.gif") as path:
                traversal.animate(plan, picks, words, path)
