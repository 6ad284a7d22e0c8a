"""Of the R2E and R2R runs of `desktop`, keep only the arrays that its figures draw.

It passes over runs that have their weights, so use it on copies of the scores and pictures.

python workflow/trim_pictures.py results/desktop
"""

import sys
from pathlib import Path

from cmcs.files import read_arrays, write_arrays
from cmcs.results.records import PICTURES_FORMAT

DRAWN = {"dsprites": ("worst_", "shared_"), "shapes3d": ("worst_", "recombination_")}

for path in Path(sys.argv[1]).glob("runs/*-r2[er]-*/pictures-*.npz"):
    if not (path.parent / "weights.npz").exists():
        arrays = read_arrays(path, version=PICTURES_FORMAT)[0]
        drawn = DRAWN[path.parent.name.partition("_")[0]]
        if "recombination_" in drawn and "worst_pivot_images" in arrays:
            drawn = ("worst_pivot_", "recombination_")  # Figures 5 and 11 then show only these
        kept = {name: array for name, array in arrays.items() if name.startswith(drawn)}
        write_arrays(path, kept, version=PICTURES_FORMAT, compress=True)
