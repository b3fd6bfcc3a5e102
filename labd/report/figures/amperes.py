"""Current on a logarithmic axis, which shows sleep and bursts at once."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.ticker import FuncFormatter

from labd.model.activity import Activity
from labd.model.live import Buckets
from labd.report.figures.canvas import COLOURS, Canvas, Style
from labd.report.numbers import prefixed_unit, reading

_SLEEP: Style = {"color": "black", "linewidth": 0.7, "linestyle": (0, (6, 2))}
_THRESHOLD: Style = {"color": COLOURS[5], "linewidth": 0.9, "linestyle": (0, (1, 1.5))}
_ROOM = 1.5
# Noise around zero would otherwise stretch the axis over decades that hold nothing.
_DEEPEST = 30


def draw_current(
    canvas: Canvas, found: Buckets, activities: Sequence[Activity], draw: Callable[[Buckets, float], int]
) -> None:
    """`draw` draws buckets times a scale, and gives the seconds in a unit of the time axis."""
    low, mean, high = (np.array(each) for each in (found.min, found.mean, found.max))
    levels = _levels(activities)
    heights = [height for own in levels.values() for height, _ in own]
    if not (mean > 0).any():
        unit, scale = prefixed_unit([*low, *high, *heights], "A")
        _draw_levels(canvas, levels, found, draw(found, scale), scale)
        canvas.label("y", f"Current ({unit})")
        canvas.notes.append("The current is not above zero, so the axis is linear.")
        return
    heights = [each for each in heights if each > 0]
    usual = min([np.quantile(mean[mean > 0], 0.05), *heights])
    bottom = max(min([low.min(), *heights]), usual / _DEEPEST) / _ROOM
    clipped = {key: np.maximum(getattr(found, key), bottom).tolist() for key in ("min", "mean", "max")}
    seconds = draw(found.model_copy(update=clipped), 1.0)
    _draw_levels(canvas, levels, found, seconds, 1.0)
    if (under := low < bottom).any():
        times = np.array(found.time_s)[under] / seconds
        style: Style = {"color": COLOURS[3], "markersize": 3.5, "markeredgewidth": 0, "clip_on": False, "zorder": 3}
        (marks,) = canvas.axes.plot(times, np.full(len(times), bottom), "v", in_layout=False, **style)
        canvas.legend.append((marks, f"down to {_amperes(low.min())}"))
        canvas.notes.append("Triangles: readings under the axis, which every mean includes.")
    canvas.axes.set_ylim(bottom, max([high.max(), *heights]) * _ROOM)
    canvas.label("y", "Current", log=True)
    canvas.axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _amperes(value)))


def _levels(activities: Sequence[Activity]) -> dict[str, list[tuple[float, Activity]]]:
    return {
        "sleep": [(own.sleep_current_a, own) for own in activities if own.sleep_current_a is not None],
        "threshold": [(kind.above_a, own) for own in activities for kind in own.kinds if kind.above_a],
    }


def _draw_levels(
    canvas: Canvas, levels: dict[str, list[tuple[float, Activity]]], found: Buckets, seconds: int, scale: float
) -> None:
    """Each runs along its own trial's window."""
    for (name, own), style in zip(levels.items(), (_SLEEP, _THRESHOLD), strict=True):
        if own and found.time_s:
            heights = np.array([height for height, _ in own])
            ends = np.clip([(each.from_s, each.to_s) for _, each in own], found.time_s[0], found.time_s[-1]) / seconds
            lines = canvas.axes.hlines(heights * scale, ends[:, 0], ends[:, 1], zorder=2.5, **style)
            sizes = dict.fromkeys(map(_amperes, (heights.min(), heights.max())))
            canvas.legend.append((lines, f"{name}: {' to '.join(sizes)}"))


def _amperes(value: float) -> str:
    return reading(float(f"{value:.3g}"), "A", "g").replace("-", "−")
