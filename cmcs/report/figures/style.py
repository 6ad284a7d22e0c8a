"""One style for every figure, and a colour and a marker for each method in it."""

import colorsys
from collections.abc import Iterator
from itertools import count
from typing import Any

INK, GREY, PALE, ALERT = "#1f2328", "#59636e", "#d1d9e0", "#a40e26"

RC: dict[Any, Any] = {
    "figure.dpi": 130,
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,  # titles are users' text
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": PALE,
    "grid.linewidth": 0.4,
    "axes.axisbelow": True,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "pdf.fonttype": 42,
}

Look = dict[str, Any]  # a `color` and a `marker`

# The methods that often share a figure look the same in every one.
_USUAL = {
    "cmcs_gt": ("#D55E00", "o"),
    "cmcs_sp": ("#E69F00", "s"),
    "cmcs_semi": ("#CC79A7", "D"),
    "beta_vae": ("#0072B2", "^"),
    "beta_tcvae": ("#56B4E9", "v"),
    "factor_vae": ("#332288", "<"),
    "clg_vae": ("#009E73", ">"),
    "ada_gvae": ("#000000", "P"),
    "vae_maga": ("#999933", "X"),
    "cmcs_plus": ("#882255", "*"),
    "window_vae": ("#777777", "p"),
}
_SPARE_COLOURS = ["#8A3FFC", "#4DB800", "#6B4200", "#F0148C", "#00D5D5", "#004D40"]
_SPARE_MARKERS = ["d", (4, 1, 0), "h", (3, 1, 0), (6, 1, 0), (4, 1, 45)]


def looks(methods: list[str]) -> list[Look]:
    """No two share a colour or a marker, even if a method is listed twice."""
    usual, spare = dict(_USUAL), _spare_looks()
    pairs = [usual.pop(method) if method in usual else next(spare) for method in methods]
    return [{"color": colour, "marker": marker} for colour, marker in pairs]


def _spare_looks() -> Iterator[tuple[Any, Any]]:
    yield from zip(_SPARE_COLOURS, _SPARE_MARKERS, strict=True)
    for points in count(7):  # stars, in hues a golden angle apart
        yield colorsys.hsv_to_rgb(0.382 * points % 1, 0.45, 0.9), (points, 1, 0)
