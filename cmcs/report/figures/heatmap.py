"""DCI's importance matrix as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cmcs.errors import CmcsError
from cmcs.files import atomic

SUFFIXES = (".png", ".pdf", ".svg")
_MOST_LABELLED = 40


def save_heatmap(
    path: Path,
    importance: np.ndarray,
    factor_names: Sequence[str] | None,
    dimension_names: Sequence[str] | None,
) -> None:
    dimensions, factors = importance.shape
    size = 3.2 + 0.5 * min(dimensions, _MOST_LABELLED), 1.6 + 0.45 * min(factors, _MOST_LABELLED)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(importance.T, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    figure.colorbar(image, label="Share of a factor's importance" if factors > 3 else "Share")
    axes.set(title="DCI importance", xlabel="Code dimension")
    labels = factor_names or [f"factor {k}" for k in range(factors)]
    axes.set_yticks(range(factors), _shortened(labels), parse_math=False)
    if dimensions <= _MOST_LABELLED:
        labels = _shortened(dimension_names or [str(j) for j in range(dimensions)])
        rotation = 90 if max(map(len, labels)) > 4 else 0
        axes.set_xticks(range(dimensions), labels, parse_math=False, rotation=rotation)
        for j, k in np.argwhere(importance >= 0.05):
            colour = "white" if importance[j, k] > 0.6 else "black"
            axes.text(j, k, f"{importance[j, k]:.2f}", ha="center", va="center", c=colour, size=8)
    try:
        with atomic(path) as temporary:
            figure.savefig(temporary, dpi=150)
    except OSError as error:
        raise CmcsError(f"cannot write {path}: {error.strerror}.") from None


def _shortened(labels: Sequence[str]) -> list[str]:
    return [label if len(label) <= 20 else label[:19] + "…" for label in labels]
