"""Decode a sweep of each code dimension: as a grid of stills, and as an animation."""

import math
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from cmcs.report.figures.best_setting import Pick, Picks
from cmcs.report.figures.canvas import LEAST_WIDTH, Canvas, mosaic
from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import GREY
from cmcs.study.plan import Plan
from cmcs.study.results import Result

LEFT, HEAD, FOOT, MOST_ACROSS = 0.95, 0.5, 0.3, 3
FRAMES = 10
LEAST_ANIMATED_SIDE = 0.62
MILLISECONDS = 220
WORD_COLOURS = 32


def draw(plan: Plan, picks: Picks, words: Words) -> Canvas:
    across = min(max(map(len, picks.values())), MOST_ACROSS)
    side = 0.28 if across == MOST_ACROSS else 0.36
    width, top, places = LEFT + FRAMES * side + 0.1, 0.0, []
    for row in picks.values():
        height = HEAD + side * max(3, *(len(_sweeps(pick)) for pick in row)) + FOOT
        for index, pick in enumerate(row):
            places.append((pick, width * (index % across), top + height * (index // across)))
        top += height * math.ceil(len(row) / across)
    canvas = Canvas(words, width * across, top)
    for pick, x, y in places:
        _panel(canvas, plan, pick, x + LEFT, y + HEAD, side)
    return canvas


def animate(plan: Plan, picks: Picks, words: Words, path: Path) -> None:
    """A row for each method and a tile for each dimension, swept there and back."""
    every = [pick for row in picks.values() for pick in row]
    sweeps = [_sweeps(pick) for pick in every]
    most = max(6, *map(len, sweeps))
    side = max(LEAST_ANIMATED_SIDE, LEAST_WIDTH / most)
    height = side + 0.6
    brief = replace(words, small_print=words.small_print[-1:])
    canvas = Canvas(brief, side * most, height * len(every))
    strips = []
    for index, (pick, images) in enumerate(zip(every, sweeps, strict=True)):
        y, group = height * index + 0.24, pick.group
        run = f" ({pick.run_label})" if pick.shown else ""
        canvas.heading(0, y - 0.11, group.method, f"{group.title} on {group.scope.title}{run}")
        if pick.shown is None:
            canvas.absent(side * most / 2, y + side / 2, pick.absence)
            continue
        strips.append((canvas.picture(0, y, side, images[None, :, 0]), images))
        for column, label in enumerate(_dimension_labels(plan, pick.shown, len(images))):
            text = textwrap.fill(
                label.replace("_", " "), int(18 * side), max_lines=3, placeholder="…"
            )
            x = (column + 0.5) * side
            canvas.text(x, y + side + 0.03, text, ha="center", va="top", size=6.5, color=GREY)

    first, *rest = _frames(canvas, strips)
    there_and_back = rest + rest[-2::-1]
    first.save(path, save_all=True, append_images=there_and_back, duration=MILLISECONDS, loop=0)


def _frames(canvas: Canvas, strips: list[tuple[Axes, np.ndarray]]) -> list[Image.Image]:
    """Draw the words once, and paste in each step. Words and tiles share out one GIF palette."""
    for axes, _ in strips:
        axes.set_visible(False)
    renderer = FigureCanvasAgg(canvas.figure)
    renderer.draw()
    still = Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")
    still = still.quantize(WORD_COLOURS, Image.Quantize.MAXCOVERAGE)
    palette = np.resize(still.getpalette() or [], 3 * WORD_COLOURS).tolist()
    frames = np.stack([np.asarray(still)] * FRAMES)
    if strips:
        tiles = np.concatenate(
            [mosaic(images).reshape(1, -1, 3)[:, ::3] for _, images in strips], 1
        )
        colours = Image.fromarray(tiles).quantize(256 - WORD_COLOURS, Image.Quantize.MEDIANCUT)
        palette += colours.getpalette() or []
    for axes, images in strips:
        left, bottom, right, top = (round(edge) for edge in axes.get_window_extent().extents)
        for step, frame in enumerate(frames):
            strip = Image.fromarray(mosaic(images[None, :, step]))
            strip = strip.quantize(palette=colours, dither=Image.Dither.NONE)
            strip = strip.resize((right - left, top - bottom), Image.Resampling.NEAREST)
            frame[-top:-bottom, left:right] = np.asarray(strip) + WORD_COLOURS
    pictures = [Image.fromarray(frame) for frame in frames]
    for picture in pictures:
        picture.putpalette(palette)
    return pictures


def _sweeps(pick: Pick) -> np.ndarray:
    return pick.shown.pictures()["traversal"] if pick.shown else np.empty(0)


def _panel(canvas: Canvas, plan: Plan, pick: Pick, x: float, y: float, side: float) -> None:
    group = pick.group
    canvas.heading(x, y - 0.27, group.method, f"{group.title} on {group.scope.title}")
    if pick.shown is None:
        canvas.absent(x + FRAMES * side / 2, y + 2 * side, pick.absence)
        return
    pictures = pick.shown.pictures()
    images = pictures["traversal"]
    canvas.text(x + 0.14, y - 0.11, pick.run_label, size=7, color=GREY)
    canvas.picture(x - side - 0.05, y - side - 0.06, side, pictures["traversal_image"][None, None])
    canvas.text(x - side - 0.1, y - side / 2 - 0.06, "input", ha="right", size=6.5, color=GREY)
    canvas.picture(x, y, side, images)
    for row, label in enumerate(_dimension_labels(plan, pick.shown, len(images))):
        text = textwrap.fill(label, 18, max_lines=2, placeholder="…")
        canvas.text(x - 0.05, y + (row + 0.5) * side, text, ha="right", size=6.5, color=GREY)
    below = y + len(images) * side + 0.09
    canvas.text(x + FRAMES * side / 2, below, "Sweep →", ha="center", size=7, color=GREY)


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
