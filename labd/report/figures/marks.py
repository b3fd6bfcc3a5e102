"""What is drawn in a row: bars, boxes, ranges, stacks and ratios."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.patches import Patch

from labd.model.comparison import CellRatio
from labd.report.figures.canvas import COLOURS, FLAGGED, Canvas, Style, fill_style, point_style, spans_decades
from labd.report.figures.cells import Cell, Measure
from labd.report.figures.rows import Item, Mark

_INTERVALS = "Whiskers: 95 % intervals."
_TITLE_WIDTH = 115.0
_MOST_SEGMENTS = 16


def bars(measure: Measure, cells: Sequence[Cell], canvas: Canvas, marks: Sequence[Mark[Cell]]) -> None:
    """The axis covers all the `cells`, so that parts can be set side by side."""
    known = [(mean, measure.half_width(cell) or 0) for cell in cells if (mean := measure.mean(cell)) is not None]
    log = spans_decades(mean for mean, _ in known)
    reach = [end for mean, half in known for end in (mean if log else mean - half, mean + half)]
    _set_axis(canvas, measure.axis, reach if log else [0, *reach], log=log)
    whiskers = []
    for mark in marks:
        mean, half = measure.mean(mark.item), measure.half_width(mark.item)
        if mean is None:
            _no_figure(canvas, mark, mark.item.entry.flags)
            continue
        if log:
            canvas.axes.plot(mean, mark.y, **point_style(mark.series))
        else:
            canvas.axes.barh(mark.y, mean, 0.92 * mark.thickness, **fill_style(mark.series))
        whiskers += [(mean, mark.y, half)] if half else []
        canvas.flag(mark.item.entry.flags, mean + (half or 0), mark.y)
    if whiskers:
        means, ys, halves = zip(*whiskers, strict=True)
        canvas.axes.errorbar(means, ys, xerr=halves, fmt="none", ecolor="black", elinewidth=0.7, capsize=1.5)
        note_intervals(canvas, measure, [mark.item for mark in marks])


def note_intervals(canvas: Canvas, measure: Measure, cells: Sequence[Cell]) -> None:
    counts = {own.n for cell in cells if (own := measure.statistics(cell)) and own.ci95}
    if counts:
        canvas.notes.append(_INTERVALS)
    if 1 in counts:
        canvas.notes.append("With one trial, that is the measurement's own uncertainty.")


def boxes(measure: Measure, cells: Sequence[Cell], canvas: Canvas, marks: Sequence[Mark[Cell]]) -> None:
    figures = [figure for cell in cells for figure in measure.of_trials(cell)]
    _set_axis(canvas, measure.axis, figures, log=spans_decades(figures))
    for mark in marks:
        if not (own := measure.of_trials(mark.item)):
            _no_figure(canvas, mark, mark.item.entry.flags)
            continue
        low, first, median, third, high = np.quantile(own, [0, 0.25, 0.5, 0.75, 1])
        canvas.axes.barh(mark.y, third - first, 0.8 * mark.thickness, first, **fill_style(mark.series))
        canvas.axes.plot([low, high], [mark.y] * 2, color=COLOURS[mark.series])
        canvas.axes.plot(median, mark.y, markerfacecolor="white", markeredgewidth=0.8, **point_style(mark.series))
        canvas.flag(mark.item.entry.flags, high, mark.y)
    canvas.notes.append("Boxes: the trials' quartiles. Points: median. Lines: least to greatest.")


def ranges(measure: Measure, cells: Sequence[Cell], canvas: Canvas, marks: Sequence[Mark[Cell]]) -> None:
    def spread(cell: Cell) -> list[float]:
        own = cell.entry.values[measure.title]
        return [measure.scale * (figure or 0) for figure in (own.min, own.median, own.p99, own.max)]

    ends = [figure for cell in cells for figure in spread(cell)]
    _set_axis(canvas, measure.axis, ends, log=spans_decades(ends))
    for mark in marks:
        low, median, p99, high = spread(mark.item)
        canvas.axes.plot([low, median, high], [mark.y] * 3, markevery=[1], **point_style(mark.series))
        canvas.axes.plot(p99, mark.y, "|", color="black")
        canvas.flag(mark.item.entry.flags, high, mark.y)
    canvas.notes.append("Lines: least to worst. Points: median. Ticks: 99th percentile.")


def stacks(cells: Sequence[Cell], canvas: Canvas, marks: Sequence[Mark[Cell]]) -> None:
    totals: Counter[str] = Counter()
    for cell in cells:
        totals.update(_shares(cell))
    largest = dict(totals.most_common(_MOST_SEGMENTS))
    named = [name for name in totals if name in largest]
    shares = [_shares(mark.item) for mark in marks]
    ys, left = [mark.y for mark in marks], np.zeros(len(marks))
    for at, name in enumerate(named):
        widths = [own.get(name, 0) for own in shares]
        canvas.axes.barh(ys, widths, 0.8, left, **fill_style(at))
        canvas.legend.append((Patch(**fill_style(at)), name))
        left = left + widths
    if len(named) < len(totals):
        canvas.axes.barh(ys, [sum(own.values()) for own in shares] - left, 0.8, left, color="0.85")
        canvas.legend.append((Patch(color="0.85"), f"{len(totals) - len(named)} others"))
    canvas.axes.set_xlim(0, 108)
    canvas.label("x", "Share of the time (%)", room=_TITLE_WIDTH)
    for mark in marks:
        canvas.flag(mark.item.entry.flags, 100, mark.y)


def ratios(title: str, entries: Sequence[CellRatio], canvas: Canvas, marks: Sequence[Mark[CellRatio]]) -> None:
    ends = [end for entry in entries for end in (entry.low, entry.ratio, entry.high) if end is not None]
    _set_axis(canvas, title, [1, *ends], log=spans_decades([1, *ends]))
    canvas.axes.axvline(1, color="0.4", linewidth=0.6)
    for mark in marks:
        low, ratio, high = mark.item.low, mark.item.ratio, mark.item.high
        if ratio is None:
            _no_figure(canvas, mark, mark.item.flags)
            continue
        if low is not None and high is not None:
            canvas.axes.plot([low, high], [mark.y] * 2, color="black", linewidth=0.7)
        hollow: Style = {} if mark.item.different else {"markerfacecolor": "white"}
        canvas.axes.plot(ratio, mark.y, **point_style(mark.series), **hollow)
        canvas.flag(mark.item.flags, ratio if high is None else high, mark.y)
    canvas.notes += [_INTERVALS, "A hollow point means that no difference was shown."]


def _shares(cell: Cell) -> dict[str, float]:
    whole = cell.entry.duration_s.mean or 1
    return {f"{gap.from_} → {gap.to}": 100 * (gap.duration_s.mean or 0) / whole for gap in cell.entry.points}


def _set_axis(canvas: Canvas, title: str, reach: Sequence[float], *, log: bool) -> None:
    low, high = min(reach), max(reach)
    if log:
        room = (high / low) ** 0.08
        canvas.axes.set_xlim(low / room, high * room)
    else:
        room = 0.08 * (high - low or abs(high) or 1)
        canvas.axes.set_xlim(low and low - room, high + room)
    canvas.label("x", title, log=log, room=_TITLE_WIDTH)


def _no_figure(canvas: Canvas, mark: Mark[Item], flags: Sequence[str]) -> None:
    canvas.flags.update(flags)
    text = "no figure" + (f" {FLAGGED}" if flags else "")
    canvas.axes.text(0.02, mark.y, text, transform=canvas.axes.get_yaxis_transform(), va="center", color="0.35")
