"""Figures with a row for each cell, which leaves room for long names."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar
from unicodedata import east_asian_width

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from labd.report.figures.canvas import MARKERS, Canvas, Chart, fill_style, point_style
from labd.report.figures.typeface import LEADING, SIZE

Item = TypeVar("Item")

MOST_MARKS = 160

_TALLEST = 295.0
_LABEL_WIDTH, _LABEL_CHARACTERS, _LABEL_LINES = 105.0, 22, 4
_MARK, _GAP, _AXIS = 7.5, 3.0, 36.0


@dataclass(frozen=True)
class Mark(Generic[Item]):
    """A `Mark` places one item, such as a bar, in a row of a figure."""

    item: Item
    y: float
    thickness: float
    series: int


Painter = Callable[[Canvas, Sequence[Mark[Item]]], None]


def row_charts(
    name: str, caption: str, items: Sequence[tuple[str, str, Item]], paint: Painter[Item]
) -> Iterator[Chart]:
    """`items` are a row's label, a series' and what to draw there. Rows that overfill a page go on in further parts."""
    series = list(dict.fromkeys(own for _, own, _ in items))
    rows: dict[str, list[tuple[int, Item]]] = {}
    for label, own, item in items:
        rows.setdefault(label, []).append((series.index(own), item))
    lines = min(math.ceil(max(map(_breadth, rows)) / _LABEL_CHARACTERS), _LABEL_LINES)
    pitch = max(lines * SIZE * LEADING, _MARK * max(map(len, rows.values())), 16 * (len(rows) < 8)) + _GAP
    parts = math.ceil(len(rows) / max(_TALLEST // pitch, 1))
    size = math.ceil(len(rows) / parts)

    def draw(first: int, canvas: Canvas) -> None:
        shown = list(rows.values())[first : first + size]
        thickness = 0.8 / max(map(len, rows.values()))
        canvas.height = _AXIS + pitch * len(shown)
        labels = canvas.face.fit_all(list(rows), _LABEL_WIDTH, lines)
        canvas.axes.set_yticks(range(len(shown)), labels[first : first + size])
        canvas.axes.tick_params(axis="y", length=0)
        marks = [
            Mark(item, y + (at - (len(own) - 1) / 2) * thickness, thickness, number)
            for y, own in enumerate(shown)
            for at, (number, item) in enumerate(own)
        ]
        paint(canvas, marks)
        canvas.axes.set_ylim(len(shown) - 0.5, -0.5)
        canvas.height += SIZE * LEADING * canvas.axes.get_xlabel().count("\n")
        if any(series):
            is_filled = not any(line.get_marker() in tuple(MARKERS) for line in canvas.axes.lines)
            for at, own in enumerate(series):
                handle = Patch(**fill_style(at)) if is_filled else Line2D([], [], linestyle="", **point_style(at))
                canvas.legend.append((handle, own))

    for at, first in enumerate(range(0, len(rows), size), 1):
        note = part_note(at, math.ceil(len(rows) / size))
        yield Chart(part_name(name, at), caption + note, partial(draw, first), part=at, marks=len(items))


def part_name(name: str, part: int) -> str:
    return name if part == 1 else f"{name}-{part}"


def part_note(part: int, parts: int) -> str:
    return f" Part {part} of {parts}." if parts > 1 else ""


def _breadth(label: str) -> int:
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in label)
