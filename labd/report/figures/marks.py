"""What is drawn in a row: bars, boxes, ranges, stacks and ratios."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgba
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
            canvas.axes.plot(mean, mark.y, zorder=3, **point_style(mark.series))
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
        colour, half = COLOURS[mark.series], 0.36 * mark.thickness
        box: Style = {"facecolor": to_rgba(colour, 0.3), "edgecolor": colour, "linewidth": 0.7, "zorder": 3}
        canvas.axes.barh(mark.y, third - first, 2 * half, first, **box)
        canvas.axes.hlines([mark.y] * 2, [low, third], [first, high], color=colour, linewidth=0.8)
        # Under the box and a little taller, so that even the narrowest box stays in sight.
        canvas.axes.vlines(median, mark.y - 1.3 * half, mark.y + 1.3 * half, color="black", linewidth=0.6)
        if any(other.series for other in marks):
            _lead_from_axis(canvas, mark, low)
        canvas.flag(mark.item.entry.flags, high, mark.y)
    canvas.notes.append("Boxes: the trials' quartiles. Black ticks: median. Solid lines: least to greatest.")


def _lead_from_axis(canvas: Canvas, mark: Mark[Cell], to: float) -> None:
    """A narrow box shows too little colour to name its series, so the series' symbol stands on the axis."""
    canvas.axes.tick_params(axis="y", pad=6)
    style: Style = point_style(mark.series) | {
        "linestyle": (0, (1, 3)),
        "linewidth": 0.5,
        "clip_on": False,
        "zorder": 2.6,
    }
    canvas.axes.plot([canvas.axes.get_xlim()[0], to], [mark.y] * 2, markevery=[0], **style)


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


@dataclass(frozen=True)
class Shares:
    """`Shares` split a cell's time or energy between its trace points."""

    cell: Cell
    whole: str

    def per_cent(self) -> dict[str, float]:
        """Empty unless all are known."""
        shares = {f"{gap.from_} → {gap.to}": getattr(gap, f"share_of_{self.whole}") for gap in self.cell.entry.points}
        return {} if None in shares.values() else {name: 100 * share for name, share in shares.items()}


def stacks(every: Sequence[Shares], canvas: Canvas, marks: Sequence[Mark[Shares]]) -> None:
    totals: Counter[str] = Counter()
    for each in every:
        totals.update(each.per_cent())
    largest = dict(totals.most_common(_MOST_SEGMENTS))
    named = [name for name in totals if name in largest]
    shares, wholes = [mark.item.per_cent() for mark in marks], list(dict.fromkeys(each.whole for each in every))
    segments = [(name, fill_style(at), [own.get(name, 0) for own in shares]) for at, name in enumerate(named)]
    if len(named) < len(totals):
        rest = [sum(share for name, share in own.items() if name not in largest) for own in shares]
        segments.append((f"{len(totals) - len(named)} others", {"color": "0.85"}, rest))
    ys, right, left = [mark.y for mark in marks], np.zeros(len(marks)), np.zeros(len(marks))
    for name, style, own in segments:
        # A stretch that drew less than idle has a negative share of the net energy.
        widths = np.array(own)
        canvas.axes.barh(ys, widths, 0.9 * marks[0].thickness, np.where(widths < 0, left, right), **style)
        canvas.legend.append((Patch(**style), name))
        right, left = right + widths.clip(min=0), left + widths.clip(max=0)
    canvas.axes.set_xlim(left.min(), max(right.max(), 100))
    canvas.label("x", f"Share of the {' or '.join(wholes)} (%)", room=_TITLE_WIDTH)
    for mark, known in zip(marks, shares, strict=True):
        canvas.flags.update(flags := mark.item.cell.entry.flags)
        words = " ".join([mark.item.whole] * (len(wholes) > 1) + [FLAGGED] * bool(flags))
        beside: Style = {"xycoords": canvas.axes.get_yaxis_transform(), "textcoords": "offset points"}
        canvas.axes.annotate(words, (1, mark.y), (2, 0), va="center", size=6, **beside)
        if not known:
            _no_figure(canvas, mark, ())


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
