"""Time the renderers and, given reference images, measure how close they come.

python benchmarks/render.py [--reference FOLDER]
"""

import argparse
import time
from pathlib import Path
from types import ModuleType

import numpy as np

from cmcs.data.renderers import clpr, dsprites, shapes3d

BLOCK_ROWS = 4096


def time_grid(name: str, renderer: ModuleType, sizes: tuple[int, ...], stride: int = 1) -> None:
    grid = np.indices(sizes).reshape(len(sizes), -1).T
    labels = grid[::stride]
    start = time.process_time()
    for first in range(0, len(labels), BLOCK_ROWS):
        renderer.render(labels[first : first + BLOCK_ROWS])
    seconds = (time.process_time() - start) * len(grid) / len(labels)
    note = f" (extrapolated from {len(labels):,})" if stride > 1 else ""
    print(f"{name}: {len(grid):,} images in {seconds:.1f} s of CPU{note}")


def report_overlap(path: Path) -> None:
    with np.load(path) as real:
        labels, images = real["factors"], real["images"] > 0
    for index, shape in enumerate(("square", "ellipse", "heart")):
        rows = labels[:, 0] == index
        drawn, truth = dsprites.render(labels[rows])[..., 0] > 0, images[rows]
        iou = (drawn & truth).sum(axis=(1, 2)) / (drawn | truth).sum(axis=(1, 2))
        print(f"dsprites_replica, {shape}: IoU {iou.mean():.4f}, {np.mean(iou == 1):.1%} exact")


def report_error(name: str, renderer: ModuleType, path: Path) -> None:
    with np.load(path) as real:
        difference = renderer.render(real["factors"]) - real["images"].astype(int)
    errors = np.abs(difference).mean(axis=(1, 2, 3))
    print(f"{name}: mean absolute error {errors.mean():.2f} of 255, worst image {errors.max():.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, help="the folder of reference images")
    folder = parser.parse_args().reference
    time_grid("dsprites_replica", dsprites, (3, 6, 40, 32, 32))
    time_grid("shapes3d_replica", shapes3d, (10, 10, 10, 8, 4, 15))
    time_grid("clpr", clpr, (63, 63, 63), stride=25)
    if folder:
        report_overlap(folder / "dsprites_grid.npz")
        report_error("shapes3d_replica", shapes3d, folder / "shapes3d_samples.npz")
        report_error("clpr", clpr, folder / "clpr_samples.npz")


if __name__ == "__main__":
    main()
