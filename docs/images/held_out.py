"""Draws held-out.png, the README's picture of a split: python docs/images/held_out.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cmcs.data.renderers.shapes3d import render
from cmcs.report.figures.canvas import show_tiles

SHAPES, HUES = ["cube", "cylinder", "sphere", "capsule"], 10

labels = [[1, 5, hue, 6, shape, 4] for shape in range(len(SHAPES)) for hue in range(HUES)]
figure = Figure((7.2, 3.1), layout="constrained")
axes = figure.subplots()
show_tiles(axes, render(np.array(labels)).reshape(len(SHAPES), HUES, 64, 64, 3), SHAPES, [])
axes.add_patch(Rectangle((4.5, 2.5), 5, 1, fill=False, linewidth=4, clip_on=False))
axes.text(7, 3.65, "held out: never seen in training", ha="center", va="top", weight="bold")
axes.set_title("Shape × colour, in rendered images", loc="left", size=10)
figure.savefig(Path(__file__).with_name("held-out.png"), dpi=110)
