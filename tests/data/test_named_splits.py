"""Each size is counted again from the source's terms: physical values, or a polynomial."""

import math
from functools import reduce

import numpy as np
import pytest

from cmcs.data.catalogue import CATALOGUE

POSITION, SCALE, HUE = np.linspace(0, 1, 32), np.linspace(0.5, 1, 6), np.arange(10) / 10


def orthotopic(sizes, *thresholds):
    """In the product of (below + above × t), tᵏ counts the rows with k factors above."""
    shares = {}
    for c, row in enumerate(thresholds):
        terms = [[below, size - below] for size, below in zip(sizes, row, strict=True)]
        shares[f"orthotopic_c{c}"] = reduce(np.convolve, terms)[c + 1 :].sum() / math.prod(sizes)
    return shares


DSPRITES = {
    "r2r_inner": np.mean((POSITION > 0.25) & (POSITION < 0.75)) / 3,
    "r2r_scale": np.mean(SCALE > 0.75) / 3,
    "r2r_ellipse": np.mean(POSITION > 0.5) / 3,
    "interpolation": 2 / 6,
    "extrapolation": np.mean(POSITION > 0.5),
} | orthotopic([3, 6, 32, 32], [2, 4, 30, 30], [2, 3, 14, 14], [1, 3, 16, 16], [1, 1, 4, 4])
# Every second position is kept, so each threshold on a position is halved.
SUB_GRID = DSPRITES | orthotopic(
    [3, 6, 16, 16], [2, 4, 15, 15], [2, 3, 7, 7], [1, 3, 8, 8], [1, 1, 2, 2]
)
SHAPES3D = {
    "r2r_inner": np.mean((HUE > 0.25) & (HUE < 0.75)) / 4,
    "r2r_floor": np.mean(HUE >= 0.5) / 4,
    "r2r_wall": np.mean(HUE >= 0.75) * np.mean(HUE <= 0.5),
    "interpolation": 1 / 2,
    "extrapolation": np.mean(HUE >= 0.5),
} | orthotopic(
    [10, 10, 10, 8, 4],
    *([9, 9, 9, 7, 3], [7, 7, 7, 6, 3], [6, 5, 6, 5, 2], [4, 4, 4, 3, 1], [2, 2, 1, 1, 1]),
)
MPI3D = {"interpolation": 8 / 40, "extrapolation": 20 / 40}
SIX_SHAPES = (
    MPI3D
    | dict.fromkeys(["r2r_horizontal", "r2r_vertical", "r2r_red"], 20 / 40 / 6)
    | orthotopic(
        [6, 6, 3, 3, 40, 40],
        *([5, 5, 2, 2, 38, 38], [5, 4, 2, 2, 34, 34], [4, 3, 2, 2, 27, 27]),
        *([3, 4, 1, 2, 22, 22], [2, 2, 1, 1, 10, 10], [1, 1, 1, 1, 1, 1]),
    )
)
SHARES = {
    **dict.fromkeys(["dsprites", "dsprites_replica"], DSPRITES),
    **dict.fromkeys(["shapes3d", "shapes3d_replica"], SHAPES3D),
    **dict.fromkeys(["mpi3d_toy", "mpi3d_realistic", "mpi3d_real"], SIX_SHAPES),
    "dsprites_grid": SUB_GRID,
    "mpi3d": MPI3D,
    "clpr": {},
}


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_named_split_has_the_size_of_its_source(plan, name):
    info = plan(name, *(CATALOGUE[name].splits.keys() - {"r2e", "r2r"}))
    shares = SHARES[name] | {"full": 0, "random": 0.1}
    expected = {split: round(share * info.rows) for split, share in shares.items()}
    assert {split: each.held_out_rows for split, each in info.splits.items()} == expected


def test_splits_of_equal_size_hold_out_their_own_rows(plan, split_rows):
    levels = {"floor_hue": [4, 5], "wall_hue": [5, 6], "object_hue": [2, 3, 6, 7, 8]}
    levels |= {"scale": [4, 5, 6], "shape": [1, 3], "orientation": 0}
    floor, wall, hue, scale, shape, _ = np.array(np.meshgrid(*levels.values(), indexing="ij"))
    expected = {
        "r2r_inner": (shape == 3) & (HUE[hue] > 0.25) & (HUE[hue] < 0.75),
        "r2r_floor": (shape == 3) & (HUE[floor] >= 0.5),
        "r2r_wall": (HUE[hue] >= 0.75) & (HUE[wall] <= 0.5),
        "interpolation": hue % 2 == 1,
        "extrapolation": HUE[floor] >= 0.5,
        "orthotopic_c1": np.sum([hue >= 7, scale >= 6, shape >= 3], axis=0) > 1,
        "orthotopic_c2": np.sum([floor >= 6, wall >= 5, hue >= 6, scale >= 5, shape >= 2], 0) > 2,
    }
    info = plan("rooms", *expected, source="shapes3d_replica", levels=levels, size=16)
    for name, held_out in expected.items():
        assert split_rows(info, name).held_out.tolist() == np.flatnonzero(held_out).tolist()
