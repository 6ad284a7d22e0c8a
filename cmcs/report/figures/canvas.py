"""A figure with its heading and small print. Positions are in inches, with no layout engine."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cmcs.report.figures.captions import Words
from cmcs.report.figures.style import ALERT, GREY, INK, look

DPI = 130
MARGIN = 0.12
LEAST_WIDTH = 6.0
LEGEND_ROW = 0.18


class Canvas:
    """`width` and `height` are the drawing's own, and positions count from its top left corner."""

    def __init__(self, words: Words, width: float, height: float, legend: Sequence[Line2D] = ()):
        self.width = max(width, LEAST_WIDTH)
        self._left = MARGIN + (self.width - width) / 2
        head = self._wrap([words.title], 10, INK, "bold")
        head += self._wrap(words.warnings, 8, ALERT, "bold")
        foot = self._wrap(words.small_print, 6.5, GREY, "normal")
        room = sum(0.45 + 0.063 * len(str(handle.get_label())) for handle in legend)
        legend_rows = math.ceil(room / self.width)
        below_head = MARGIN + sum(room for room, _ in head) + 0.05
        self._top = below_head + LEGEND_ROW * legend_rows
        total = self._top + height + sum(room for room, _ in foot) + MARGIN
        self.figure = Figure((self.width + 2 * MARGIN, total), dpi=DPI)
        for y, paragraphs in ((MARGIN, head), (self._top + height, foot)):
            for room, style in paragraphs:
                self.figure.text(*self._point(MARGIN, y), va="top", linespacing=1.3, **style)
                y += room
        if legend:
            self.figure.legend(
                list(legend),
                [str(handle.get_label()) for handle in legend],
                loc="upper left",
                bbox_to_anchor=self._point(MARGIN, below_head),
                ncols=math.ceil(len(legend) / legend_rows),
                borderaxespad=0,
                borderpad=0,
                columnspacing=1.2,
                handlelength=1.7,
                handletextpad=0.5,
            )

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        size = self.figure.get_size_inches()
        corner = self._point(self._left + x, self._top + y + height)
        return self.figure.add_axes((*corner, width / size[0], height / size[1]))

    def text(self, x: float, y: float, text: str, va: str = "center", **style: Any) -> None:
        place = self._point(self._left + x, self._top + y)
        self.figure.text(*place, text, va=va, **style)

    def heading(self, x: float, y: float, method: str, text: str) -> None:
        """A panel's title, after its method's marker."""
        colour, marker = look(method)
        across, up = self._point(self._left + x + 0.04, self._top + y)
        self.figure.add_artist(Line2D([across], [up], color=colour, marker=marker, markersize=5))
        self.text(x + 0.14, y, text)

    def absent(self, x: float, y: float, text: str) -> None:
        """Say, centred, why a panel is empty."""
        self.text(x, y, textwrap.fill(text, 30), ha="center", color=GREY, style="italic")

    def picture(self, x: float, y: float, side: float, images: np.ndarray) -> Axes:
        """Bytes (rows, columns, H, W, C), each `side` inches wide, without a frame."""
        axes = self.axes(x, y, side * images.shape[1], side * images.shape[0])
        axes.imshow(mosaic(images), aspect="auto", interpolation="antialiased")
        axes.set_axis_off()
        return axes

    def _point(self, x: float, y: float) -> tuple[float, float]:
        width, height = self.figure.get_size_inches()
        return x / width, 1 - y / height

    def _wrap(
        self, paragraphs: list[str], size: float, colour: str, weight: str
    ) -> list[tuple[float, dict[str, Any]]]:
        """Each paragraph's height, and the arguments that draw it."""
        style = {"fontsize": size, "color": colour, "weight": weight}
        wrapped = [_lines(paragraph, self.width * 72 / size, weight) for paragraph in paragraphs]
        return [
            (len(lines) * size * 1.3 / 72 + 0.04, style | {"s": "\n".join(lines)})
            for lines in wrapped
        ]


def _lines(paragraph: str, ems: float, weight: str) -> list[str]:
    """Matplotlib wraps only while it draws, which is too late to size the figure."""
    font = get_font(findfont(FontProperties(weight=weight)))
    font.set_size(72, 1)
    widths = {
        each: font.load_char(ord(each)).linearHoriAdvance / 2**16 for each in {*paragraph, " "}
    }
    lines, used = [""], 0.0
    for word in paragraph.split():
        length = sum(widths[letter] for letter in f" {word}")
        if used and used + length > ems:
            lines.append("")
            used = 0
        lines[-1] = f"{lines[-1]} {word}".lstrip()
        used += length
    return lines


def mosaic(images: np.ndarray) -> np.ndarray:
    """Bytes (rows, columns, H, W, C) → one colour image, with white between the tiles."""
    colour = np.broadcast_to(images, (*images.shape[:-1], 3))
    tiles = np.pad(colour, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=255)
    rows, columns, height, width, _ = tiles.shape
    return tiles.swapaxes(1, 2).reshape(rows * height, columns * width, 3)


def method_handle(method: str, title: str, **style: Any) -> Line2D:
    colour, marker = look(method)
    return Line2D([], [], color=colour, marker=marker, markersize=5, label=title, **style)


def plain_ticks(axis: Axis) -> None:
    """Few ticks, written as plain numbers, on a linear or a logarithmic axis."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and high > 4 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}".replace("-", "−")))
