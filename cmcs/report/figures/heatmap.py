"""DCI's importance matrix as a picture, alone or as part of a figure."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmcs.errors import CmcsError
from cmcs.files import atomic
from cmcs.report.figures.style import RC

SUFFIXES = (".png", ".pdf", ".svg")
_MOST_LABELLED = 40


def draw_importance(
    axes: Axes,
    importance: np.ndarray,
    factors: Sequence[str],
    dimensions: Sequence[str],
    **more: Any,
) -> None:
    """`importance` is dimensions × factors, and `more` goes to seaborn."""
    table = pd.DataFrame(importance.T, index=_shortened(factors), columns=_shortened(dimensions))
    key = {"label": "Share of importance", "ticks": [0, 0.5, 1]}
    sns.heatmap(table, cmap="Blues", vmin=0, vmax=1, cbar_kws=key, ax=axes, **more)
    axes.set_xlabel("Code dimension")
    axes.tick_params(length=0)
    axes.tick_params("y", labelrotation=0)


def save_heatmap(
    path: Path,
    importance: np.ndarray,
    factor_names: Sequence[str] | None,
    dimension_names: Sequence[str] | None,
) -> None:
    dimensions, factors = importance.shape
    size = 3.2 + 0.4 * min(dimensions, _MOST_LABELLED), 1.6 + 0.35 * min(factors, _MOST_LABELLED)
    shares = np.where(importance >= 0.05, np.char.mod("%.2f", importance), "").T
    with style.context(RC, after_reset=True):
        figure = Figure(size, layout="constrained")
        draw_importance(
            figure.add_subplot(title="DCI importance"),
            importance,
            factor_names or [f"factor {k}" for k in range(factors)],
            dimension_names or [str(j) for j in range(dimensions)],
            annot=shares if dimensions <= _MOST_LABELLED else False,
            fmt="",
        )
        try:
            with atomic(path) as temporary:
                figure.savefig(temporary, dpi=150)
        except OSError as error:
            raise CmcsError(f"cannot write {path}: {error.strerror}.") from None


def _shortened(labels: Sequence[str]) -> list[str]:
    return [label if len(label) <= 20 else label[:19] + "…" for label in labels]
