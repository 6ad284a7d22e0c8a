"""Decode a sweep of each code dimension: as a grid of stills, and as an animation."""

import math
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from cmcs.report.captions import Words
from cmcs.report.drawings.canvas import Canvas, mosaic
from cmcs.report.drawings.style import GREY
from cmcs.report.picks import Pick, Picks
from cmcs.study.plan import Plan
from cmcs.study.results import Result

SIDE, LEFT, HEAD, FOOT, MOST_ACROSS = 0.27, 0.95, 0.42, 0.3, 3
FRAMES = 10
ANIMATED_SIDE = 0.62
MILLISECONDS = 220


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    across = min(max(map(len, picks.values())), MOST_ACROSS)
    width, top, places = LEFT + FRAMES * SIDE + 0.1, 0.0, []
    for scope, row in picks.items():
        height = HEAD + SIDE * plan.datasets[scope.dataset].latent_dim + FOOT
        height = max([height, *(HEAD + SIDE * len(_sweeps(pick)) + FOOT for pick in row)])
        for index, pick in enumerate(row):
            places.append((pick, width * (index % across), top + height * (index // across)))
        top += height * math.ceil(len(row) / across)
    canvas = Canvas(words, width * across, top)
    for pick, x, y in places:
        _panel(canvas, plan, pick, x + LEFT, y + HEAD)
    return canvas


def animate(plan: Plan, picks: Picks, words: Words, path: Path) -> None:
    """A row for each method and a tile for each dimension, swept there and back."""
    every = [pick for row in picks.values() for pick in row]
    sweeps = [_sweeps(pick) for pick in every]
    side, height = ANIMATED_SIDE, ANIMATED_SIDE + 0.66
    brief = replace(words, small_print=words.small_print[-1:])
    canvas = Canvas(brief, side * max(8, *map(len, sweeps)), height * len(every))
    strips = []
    for index, (pick, images) in enumerate(zip(every, sweeps, strict=True)):
        y, group = height * index + 0.24, pick.group
        run = f" ({pick.run_label})" if pick.shown else ""
        canvas.heading(0, y - 0.11, group.method, f"{group.title} on {group.scope.title}{run}")
        if pick.shown is None:
            canvas.absent(side, y + side / 2, pick.absence)
            continue
        strips.append((canvas.picture(0, y, side, images[None, :, 0]), images))
        for column, label in enumerate(_dimension_labels(plan, pick.shown, len(images))):
            text = textwrap.fill(label.replace("_", " "), 11, max_lines=3, placeholder="…")
            x = (column + 0.5) * side
            canvas.text(x, y + side + 0.03, text, ha="center", va="top", size=6.5, color=GREY)

    renderer = FigureCanvasAgg(canvas.figure)
    renderer.draw()
    still = Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
    frames = [still.copy() for _ in range(FRAMES)]
    for axes, images in strips:
        left, bottom, right, top = (round(edge) for edge in axes.get_window_extent().extents)
        for step, frame in enumerate(frames):
            strip = Image.fromarray(mosaic(images[None, :, step]))
            strip = strip.resize((right - left, top - bottom), Image.Resampling.NEAREST)
            frame.paste(strip, (left, still.height - top))
    # One palette for all frames keeps the words from flickering, and the file small.
    palette = Image.fromarray(np.concatenate([np.asarray(frame)[::3, ::3] for frame in frames]))
    palette = palette.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        path, save_all=True, append_images=rest + rest[-2::-1], duration=MILLISECONDS, loop=0
    )


def _sweeps(pick: Pick) -> np.ndarray:
    return pick.shown.pictures()["traversal"] if pick.shown else np.empty(0)


def _panel(canvas: Canvas, plan: Plan, pick: Pick, x: float, y: float) -> None:
    group = pick.group
    canvas.heading(x, y - 0.27, group.method, f"{group.title} on {group.scope.title}")
    if pick.shown is None:
        canvas.absent(x + FRAMES * SIDE / 2, y + 2 * SIDE, pick.absence)
        return
    pictures = pick.shown.pictures()
    images = pictures["traversal"]
    canvas.text(x + 0.14, y - 0.11, pick.run_label, size=7, color=GREY)
    canvas.picture(x - SIDE - 0.05, y - SIDE - 0.06, SIDE, pictures["traversal_image"][None, None])
    canvas.text(x - SIDE - 0.1, y - SIDE / 2 - 0.06, "input", ha="right", size=6.5, color=GREY)
    canvas.picture(x, y, SIDE, images)
    for row, label in enumerate(_dimension_labels(plan, pick.shown, len(images))):
        text = textwrap.fill(label, 18, max_lines=2, placeholder="…")
        canvas.text(x - 0.05, y + (row + 0.5) * SIDE, text, ha="right", size=6.5, color=GREY)
    below = y + len(images) * SIDE + 0.09
    canvas.text(x + FRAMES * SIDE / 2, below, "Sweep →", ha="center", size=7, color=GREY)


def _dimension_labels(plan: Plan, result: Result, count: int) -> list[str]:
    symbol = "θ" if plan.methods[result.run.method].codes_are_angles else "z"
    labels = [f"{symbol}{dimension + 1}" for dimension in range(count)]
    names = plan.datasets[result.run.dataset].factor_names
    if result.importance is None or np.shape(result.importance) != (count, len(names)):
        return labels
    return [
        f"{names[np.argmax(shares)]} {label}" if max(shares) > 0.5 else label
        for label, shares in zip(labels, result.importance, strict=True)
    ]
