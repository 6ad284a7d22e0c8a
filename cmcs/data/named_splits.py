"""The catalogue's splits, written as a configuration would write them.

`r2e` and `r2r` are the CMCS paper's. Montero et al. (mmrl/lost-in-latent-space) give the other
recombinations, the extrapolations, and the interpolation of 3D Shapes. Camposampiero et al.
(IBM/scalable-compositional-generalization) give the orthotopic thresholds.
"""

from collections.abc import Sequence

from cmcs.data.settings import SplitEntry

PAPER_SPLITS = ("r2e", "r2r")


def _span(first: int, last: int) -> dict[str, int]:
    return {"from": first, "to": last}


def _orthotopic(factors: Sequence[str], *thresholds: Sequence[int]) -> dict[str, SplitEntry]:
    """For each c from 0: the rows with more than c factors at or above their thresholds."""
    return {
        f"orthotopic_c{c}": {
            "any_of": [{name: {"from": first}} for name, first in zip(factors, row, strict=True)],
            "at_least": c + 1,
        }
        for c, row in enumerate(thresholds)
    }


ANY_SET: dict[str, SplitEntry] = {"random": {"random": 0.1}}

DSPRITES: dict[str, SplitEntry] = {
    "r2e": {
        "shape": 1,
        "scale": 0,
        "orientation": _span(13, 26),
        "pos_x": _span(19, 31),
        "pos_y": _span(19, 31),
    },
    "r2r": {"shape": 0, "pos_x": _span(16, 31)},
    "r2r_inner": {"shape": 0, "pos_x": _span(8, 23)},
    "r2r_scale": {"shape": 0, "scale": _span(3, 5)},
    "r2r_ellipse": {"shape": 1, "pos_x": _span(16, 31)},
    "interpolation": {"scale": [1, 3]},  # ours: Montero et al. have none for this set
    "extrapolation": {"pos_x": _span(16, 31)},
    # The source's script lists scale first, and its loader sorts the factors into this order.
    **_orthotopic(
        ("shape", "scale", "pos_x", "pos_y"),
        (2, 4, 30, 30),
        (2, 3, 14, 14),
        (1, 3, 16, 16),
        (1, 1, 4, 4),
    ),
    **ANY_SET,
}

SHAPES3D: dict[str, SplitEntry] = {
    "r2e": {
        "floor_hue": _span(6, 9),
        "wall_hue": _span(6, 9),
        "object_hue": _span(6, 9),
        "scale": 7,
        "shape": 1,
        "orientation": 7,
    },
    "r2r": {"object_hue": _span(5, 9), "shape": 3},
    "r2r_inner": {"object_hue": _span(3, 7), "shape": 3},
    "r2r_floor": {"floor_hue": _span(5, 9), "shape": 3},
    "r2r_wall": {"object_hue": _span(8, 9), "wall_hue": _span(0, 5)},
    "interpolation": {"object_hue": [1, 3, 5, 7, 9]},
    "extrapolation": {"floor_hue": _span(5, 9)},
    # Likewise: the script lists the wall first.
    **_orthotopic(
        ("floor_hue", "wall_hue", "object_hue", "scale", "shape"),
        (9, 9, 9, 7, 3),
        (7, 7, 7, 6, 3),
        (6, 5, 6, 5, 2),
        (4, 4, 4, 3, 1),
        (2, 2, 1, 1, 1),
    ),
    **ANY_SET,
}


def _mpi3d(colours: int) -> dict[str, SplitEntry]:
    return {
        "r2e": {
            "object_color": {"from": colours // 2},
            "object_shape": 0,
            "object_size": 0,
            "camera_height": 1,
            "background_color": 0,
            "horizontal_axis": _span(20, 39),
            "vertical_axis": _span(20, 39),
        },
        "r2r": {"object_shape": 2, "horizontal_axis": _span(16, 31)},
        "interpolation": {"horizontal_axis": _span(16, 23)},  # ours
        # The source neither trains nor tests on level 20.
        "extrapolation": {"horizontal_axis": _span(20, 39)},
        **ANY_SET,
    }


MPI3D_COMPLEX = _mpi3d(colours=4)

MPI3D_SIX_SHAPES: dict[str, SplitEntry] = {
    **_mpi3d(colours=6),
    "r2r_horizontal": {"object_shape": 2, "horizontal_axis": _span(0, 19)},
    "r2r_vertical": {"object_shape": 2, "vertical_axis": _span(0, 19)},
    "r2r_red": {"object_color": 2, "horizontal_axis": _span(0, 19)},
    **_orthotopic(
        (
            "object_color",
            "object_shape",
            "camera_height",
            "background_color",
            "horizontal_axis",
            "vertical_axis",
        ),
        (5, 5, 2, 2, 38, 38),
        (5, 4, 2, 2, 34, 34),
        (4, 3, 2, 2, 27, 27),
        (3, 4, 1, 2, 22, 22),
        (2, 2, 1, 1, 10, 10),
        (1, 1, 1, 1, 1, 1),
    ),
}
