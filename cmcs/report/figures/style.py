"""One look for every figure. A method keeps its colour and its marker everywhere."""

import zlib
from typing import Any, NamedTuple

INK, GREY, PALE, ALERT = "#1f2328", "#59636e", "#d1d9e0", "#a40e26"

RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.color": INK,
    "text.parse_math": False,  # titles are users' text
    "text.usetex": False,
    "axes.titlesize": 8.5,
    "axes.titlepad": 4,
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
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "image.interpolation": "none",
    "text.hinting": "no_hinting",  # so that text is as wide as `Canvas` measures it
    "pdf.fonttype": 42,
}


class Look(NamedTuple):
    colour: str
    marker: str


# Okabe and Ito's colours for the methods that share figures, and Tol's muted ones for the rest.
_LOOKS = {
    "cmcs_gt": Look("#D55E00", "o"),
    "cmcs_sp": Look("#E69F00", "s"),
    "cmcs_semi": Look("#CC79A7", "D"),
    "beta_vae": Look("#0072B2", "^"),
    "beta_tcvae": Look("#56B4E9", "v"),
    "factor_vae": Look("#332288", "<"),
    "clg_vae": Look("#009E73", ">"),
    "ada_gvae": Look("#000000", "P"),
    "vae_maga": Look("#44AA99", "X"),
    "homomorphism_ae": Look("#117733", "p"),
    "groupified_vae": Look("#999933", "h"),
    "ablation_gl": Look("#882255", "d"),
    "ablation_add": Look("#AA4499", "H"),
    "ablation_surjective": Look("#CC6677", "8"),
    "label_regression": Look("#DDCC77", "*"),
    "cmcs_plus": Look("#117733", "D"),
    "window_vae": Look("#88CCEE", "X"),
}
_OWN_COLOURS = ["#777777", "#661100", "#6699CC", "#444444", "#AA7744"]
_OWN_MARKERS = "1234+x*"


def look(method: str) -> Look:
    code = zlib.crc32(method.encode())
    own = Look(_OWN_COLOURS[code % len(_OWN_COLOURS)], _OWN_MARKERS[code % len(_OWN_MARKERS)])
    return _LOOKS.get(method, own)
