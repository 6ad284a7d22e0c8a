"""One style for every figure, and a colour and a marker for each method in it."""

from collections.abc import Iterator
from itertools import count, product
from typing import Any

import numpy as np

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
_USUAL: dict[str, tuple[str, Any]] = {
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
    "cmcs_layered": ("#F0148C", (6, 1, 0)),
    "qlae": ("#004D40", (4, 1, 45)),
}
_SPARE_COLOURS = ["#8A3FFC", "#4DB800", "#6B4200", "#00D5D5"]
_SPARE_MARKERS = ["d", (4, 1, 0), "h", (3, 1, 0)]


def looks(methods: list[str]) -> list[Look]:
    """No two share a colour or a marker, even if a method is listed twice."""
    usual, spare = dict(_USUAL), _spare_looks(methods)
    pairs = [usual.pop(method) if method in usual else next(spare) for method in methods]
    return [{"color": colour, "marker": marker} for colour, marker in pairs]


def _spare_looks(methods: list[str]) -> Iterator[tuple[Any, Any]]:
    """Then those of the methods that are absent, and at last numbers, as shapes have run out."""
    yield from zip(_SPARE_COLOURS, _SPARE_MARKERS, strict=True)
    yield from (look for method, look in _USUAL.items() if method not in methods)
    # Only now, as the report's page uses this module and must not wait for matplotlib.
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    taken = [*_SPARE_COLOURS, *(colour for colour, _ in _USUAL.values())]
    for number in count(1):
        taken.append(_farthest_colour(taken))
        digits = TextPath((0, 0), str(number), prop=FontProperties(weight="bold"))
        centred = Affine2D().translate(*-digits.get_extents().get_points().mean(0))
        yield taken[-1], centred.transform_path(digits)


def _farthest_colour(taken: list[str]) -> str:
    """Of those that show on white, the one that looks least like any that is taken."""
    from matplotlib.colors import to_hex, to_rgba_array

    colours = np.array(list(product(np.linspace(0, 1, 9), repeat=3)))
    colours = colours[_cielab(colours)[:, 0] < 78]
    gaps = _cielab(colours)[:, None] - _cielab(to_rgba_array(taken)[:, :3])
    return to_hex(colours[np.linalg.norm(gaps, axis=2).min(axis=1).argmax()])


def _cielab(colours: np.ndarray) -> np.ndarray:
    """sRGB (N, 3) → a space in which distance is about what the eye sees."""
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(to_xyz @ (((colours + 0.055) / 1.055) ** 2.4).T)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)
