"""Flame graphs whose widths are joules."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

from matplotlib import colormaps

from labd.model.document import RunDocument
from labd.model.functions import NO_STACK, OTHER_STACKS, Profile
from labd.model.text import cell_name
from labd.report.figures.canvas import WIDTH, Canvas, Chart
from labd.report.numbers import column_unit

_MOST_GRAPHS, _MOST_LEVELS = 12, 40
_NARROWEST = 0.002  # of the whole
_LEVEL_HEIGHT, _AXIS_HEIGHT, _TEXT_SIZE, _PADDING = 10.0, 40.0, 6.0, 1.5
_PLOT_WIDTH = WIDTH - 24

_Stacks = Sequence[tuple[list[str], float]]


class _Box(NamedTuple):
    name: str
    level: int
    left: float
    joules: float


def flame_charts(run: RunDocument, label: str, suffix: str, unit: str | None) -> Iterator[Chart]:
    drawn = [each for each in run.profiles if any(joules > 0 for joules in each.stacks.values())][:_MOST_GRAPHS]
    for at, profile in enumerate(drawn, 1):
        flags = [
            flag
            for entry in run.summary
            if (entry.params, entry.name, entry.meter) == (profile.params, profile.span, run.meter)
            for flag in entry.flags
        ]
        subject = ", ".join(filter(None, (label * bool(suffix), cell_name(profile.params), profile.span)))
        caption = f"Net energy by call stack: {subject}. Each function stands on its caller."
        name = f"flame{suffix}" + f"-{at}" * (len(drawn) > 1)
        yield Chart(name, caption, partial(_draw, profile, flags, unit), [label])


def _draw(profile: Profile, flags: Sequence[str], asked_unit: str | None, canvas: Canvas) -> None:
    stacks = sorted(
        ([profile.span, *stack.split(";")], joules) for stack, joules in profile.stacks.items() if joules > 0
    )
    total = sum(joules for _, joules in stacks)
    unit, scale = column_unit([total], "J", asked_unit)
    boxes = _within_height(list(_boxes(stacks, 0, 0.0, _NARROWEST * total)), canvas)
    axes, levels = canvas.axes, max(box.level for box in boxes) + 1
    widths, lefts = [box.joules * scale for box in boxes], [box.left * scale for box in boxes]
    colours = [_colour(box) for box in boxes]
    axes.barh([box.level for box in boxes], widths, 1, lefts, color=colours, edgecolor="white", linewidth=0.4)
    for box in boxes:
        room = _PLOT_WIDTH * box.joules / total - 2 * _PADDING
        if text := _label(canvas, box.name, f"{box.joules * scale:#.3g}".rstrip(".") + f" {unit}", room):
            place = box.left * scale, box.level
            axes.annotate(
                text, place, (_PADDING, 0), textcoords="offset points", va="center", size=_TEXT_SIZE, in_layout=False
            )
    axes.set(xlim=(0, total * scale), ylim=(-0.5, levels - 0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    canvas.height = levels * _LEVEL_HEIGHT + _AXIS_HEIGHT
    canvas.label("x", f"Net energy ({unit})")
    axes.grid(visible=False)
    canvas.flags |= set(flags)
    if (negative := -sum(min(joules, 0) for joules in profile.stacks.values())) > _NARROWEST * total:
        rounded = float(f"{negative * scale:.2g}")
        canvas.notes.append(f"Stacks below idle power, with −{rounded:g} {unit} in all, are left out.")


def _boxes(stacks: _Stacks, level: int, left: float, narrowest: float) -> Iterator[_Box]:
    for name, own in groupby((each for each in stacks if len(each[0]) > level), lambda each: each[0][level]):
        members = list(own)
        joules = sum(each for _, each in members)
        if joules >= narrowest:
            yield _Box(name, level, left, joules)
            yield from _boxes(members, level + 1, left, narrowest)
        left += joules


def _within_height(boxes: list[_Box], canvas: Canvas) -> list[_Box]:
    if any(box.level >= _MOST_LEVELS for box in boxes):
        canvas.notes.append(f"Only the first {_MOST_LEVELS} levels are drawn.")
    return [box for box in boxes if box.level < _MOST_LEVELS]


def _label(canvas: Canvas, name: str, energy: str, room: float) -> str:
    name = canvas.face.plain(name)
    longest = min(len(name) - 1, int(room / _TEXT_SIZE * 2.5))
    texts = (f"{name}: {energy}", name, *(f"{name[:kept]}…" for kept in range(longest, 2, -1)))
    return next((text for text in texts if room > _TEXT_SIZE and canvas.face.width(text, _TEXT_SIZE) <= room), "")


def _colour(box: _Box) -> tuple[float, ...]:
    """A function has the same colour wherever it stands."""
    if not box.level or box.name in (NO_STACK, OTHER_STACKS):
        return 0.85, 0.85, 0.85, 1.0
    return tuple(colormaps["YlOrRd"](0.15 + 0.4 * crc32(box.name.encode()) / 2**32))
