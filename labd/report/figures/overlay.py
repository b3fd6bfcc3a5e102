"""A run's bursts of one kind, laid over each other."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.patheffects import withStroke

from labd.model.grouping import grouped
from labd.model.samples import Channel, Floats
from labd.queries.bursts import BurstTimes, burst_times
from labd.queries.stored_run import StoredRun
from labd.report.figures.canvas import Canvas, Chart, line_style
from labd.report.figures.cells import MOST_SERIES
from labd.report.figures.rows import part_name, part_note
from labd.report.figures.sleepers import Sleeper
from labd.report.numbers import prefixed_unit

_MOST_DRAWN = 100
_POINTS = 200
_MARGIN = 0.1


def overlay_charts(run: StoredRun, label: str, suffix: str, cells: Sequence[Sleeper]) -> Iterator[Chart]:
    if not (run.rig and run.rig.meter and (channel := run.rig.current_of(run.rig.meters[run.rig.meter]))):
        return
    found = ((name, cell) for cell in cells for name in cell.names if any(each.bursts for each in cell.kinds(name)))
    for name, pairs in grouped(found, lambda pair: pair[0]).items():
        parts = [pairs[first : first + MOST_SERIES] for first in range(0, len(pairs), MOST_SERIES)]
        for at, part in enumerate(parts, 1):
            caption = f'Each "{name}"{f" ({label})" * bool(suffix)}, aligned at its start.{part_note(at, len(parts))}'
            draw = partial(_overlay, run, channel, name, [cell for _, cell in part])
            yield Chart(part_name(f"overlay{suffix}-{name}", at), caption, draw, [label], at, len(pairs))


def _overlay(run: StoredRun, channel: Channel, name: str, cells: Sequence[Sleeper], canvas: Canvas) -> None:
    times = _times(run, name)
    every = [np.hstack([(own.start_s, own.duration_s) for own in times if own.trial in cell.trials]) for cell in cells]
    drawn = [_spread(own, _MOST_DRAWN // len(cells)) for own in every]
    longest_s = max(own[1].max() for own in drawn)
    margin_s = max(_MARGIN * longest_s, 2 * channel.interval_s)
    grid = np.linspace(-margin_s, longest_s + margin_s, _POINTS)
    shapes = [np.array([_shape(run, channel, start_s, grid) for start_s in own[0]]) for own in drawn]
    time_unit, time_scale = prefixed_unit([longest_s], "s")
    unit, scale = prefixed_unit([np.nanmax(np.abs(own), initial=0) for own in shapes], "A")
    for at, (cell, own) in enumerate(zip(cells, shapes, strict=True)):
        style = line_style(at)
        faint = min(max(3 / len(own), 0.08), 0.4)
        canvas.axes.plot(grid * time_scale, own.T * scale, color=style["color"], alpha=faint, linewidth=0.5)
        style |= {"color": "black"} if len(cells) == 1 else {"path_effects": [withStroke(linewidth=2, foreground="w")]}
        (line,) = canvas.axes.plot(grid * time_scale, own.mean(axis=0) * scale, linewidth=0.9, zorder=3, **style)
        canvas.legend.append((line, cell.legend(f"mean {name}")))
        canvas.flags.update(cell.flags)
    shown, total = (sum(own.shape[1] for own in each) for each in (drawn, every))
    which = f"all {total:,}" if shown == total else f"{shown} of the {total:,}, evenly spread"
    canvas.notes.append(f"Thin lines: {which}. Thick lines: their mean." if total > 1 else "There was only one.")
    if grid[1] - grid[0] > channel.interval_s:
        canvas.notes.append("Neighbouring samples are averaged, which blunts peaks.")
    canvas.label("x", f"Time from its start ({time_unit})")
    canvas.label("y", f"Current ({unit})")


def _times(run: StoredRun, name: str) -> list[BurstTimes]:
    """A kind with no mean burst is one of marked spans."""
    with run.db.reading() as tx:
        found = [own for own in burst_times(tx, run.run) if own.name == name]
    searched = {own.trial for own in found}
    marked = (span for span in run.document.spans if (span.name, span.meter) == (name, run.document.meter))
    return found + [
        BurstTimes(trial, name, np.array([each.start_s for each in own]), np.array([each.duration_s for each in own]))
        for trial, own in grouped(marked, lambda span: span.trial).items()
        if trial not in searched
    ]


def _spread(columns: Floats, most: int) -> Floats:
    total = columns.shape[1]
    return columns[:, np.linspace(0, total - 1, min(total, most)).round().astype(int)]


def _shape(run: StoredRun, channel: Channel, start_s: float, grid: Floats) -> Floats:
    """Each sample holds for the time that it stands for in the analysis, so the area under it is the charge."""
    zero_s = start_s + channel.interval_s / 2 * (channel.kind == "mean")
    reach_s = max(channel.interval_s, grid[1] - grid[0])
    found = run.buckets(channel, _POINTS, zero_s + grid[0] - reach_s, zero_s + grid[-1] + reach_s)
    if not found.time_s:
        return np.full(len(grid), np.nan)
    times = np.array(found.time_s) - zero_s
    nearest = np.searchsorted((times[:-1] + times[1:]) / 2, grid)
    return np.where(np.abs(times[nearest] - grid) > 2 * reach_s, np.nan, np.array(found.mean)[nearest])
