"""A figure over the runs of an experiment, with its levels and what changed."""

from itertools import groupby

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from labd.model.grouping import grouped
from labd.model.history import History
from labd.model.text import without_middle
from labd.report.figures.canvas import COLOURS, Canvas, Style, image
from labd.report.figures.typeface import typeface
from labd.report.history import history_title, shown_unit
from labd.report.table import SIMULATED

_MOST_WITH_BARS = 200
_LONGEST_TICK = 10


def history_figure(history: History, kind: str) -> bytes:
    values = [*dict.fromkeys(point.at for point in history.points)]
    places, title = {value: place for place, value in enumerate(values)}, history_title(history)
    unit, scale = shown_unit(history)
    with typeface(set("".join([title, unit or "", *values])), kind) as face:
        canvas = Canvas(face)
        _draw_runs(canvas, history, places, scale)
        _draw_levels(canvas, history, places, scale)
        steps = [each.at for each in history.changes if each.kind == "step"]
        _draw_marks(canvas, [places[at] for at in steps], "step", {"color": COLOURS[5], "linestyle": "--"})
        unlike = [each.at for each in history.setup_changes if not each.comparable]
        _draw_marks(canvas, [places[at] for at in unlike], "setup changed", {"color": "0.4", "linestyle": ":"})
        canvas.label("y", history.metric + (f" ({unit})" if unit else ""))
        canvas.label("x", history.by)
        ticks = {place: face.plain(without_middle(value, _LONGEST_TICK)) for value, place in places.items()}
        canvas.axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        canvas.axes.xaxis.set_major_formatter(FuncFormatter(lambda place, _: ticks.get(place, "")))
        named = [f"Steps at {', '.join(steps)}."] if 0 < len(steps) <= len(COLOURS) else []
        return image(canvas.finish([f"{title}.", *named, *[SIMULATED] * history.simulated]), kind)


def _draw_runs(canvas: Canvas, history: History, places: dict[str, int], scale: float) -> None:
    is_crowded = len(history.points) > _MOST_WITH_BARS
    for is_outlier, own in sorted(grouped(history.points, lambda point: point.outlier).items()):
        x, y = [places[point.at] for point in own], [point.mean * scale for point in own]
        style: Style = {"color": COLOURS[3 * is_outlier], "marker": "ox"[is_outlier], "linestyle": "none"}
        bars = None if is_crowded else [(point.ci95 or 0) * scale for point in own]
        drawn = canvas.axes.errorbar(x, y, bars, markersize=1 if is_crowded else 3, elinewidth=0.6, **style)
        canvas.legend.append((drawn.lines[0], "outlier" if is_outlier else "run"))
    for point in history.points:
        canvas.flags.update(point.flags)
        canvas.flag(() if is_crowded else point.flags, places[point.at], point.mean * scale)


def _draw_levels(canvas: Canvas, history: History, places: dict[str, int], scale: float) -> None:
    """The line breaks at each step, and between setups."""
    stepped, corners = {each.run_id for each in history.changes if each.kind == "step"}, []
    for own in grouped(history.points, lambda point: point.setup).values():
        pieces = np.cumsum([point.run_id in stepped for point in own])
        for _, piece in groupby(zip(pieces, own, strict=True), lambda pair: pair[0]):
            line = [(float(places[point.at]), point.level * scale) for _, point in piece]
            corners += [(line[0][0] - 0.4, line[0][1]), *line, (line[-1][0] + 0.4, line[-1][1]), (np.nan, np.nan)]
    if corners:
        (drawn,) = canvas.axes.plot(*np.transpose(corners), color="black", linewidth=0.8, zorder=3)
        canvas.legend.append((drawn, "level"))


def _draw_marks(canvas: Canvas, places: list[int], name: str, style: Style) -> None:
    if places:
        between, tall = np.array(places) - 0.5, canvas.axes.get_xaxis_transform()
        canvas.legend.append((canvas.axes.vlines(between, 0, 1, transform=tall, linewidth=0.8, **style), name))
