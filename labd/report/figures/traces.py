"""Power and temperature against time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from matplotlib.patches import Patch

from labd.model.document import TrialResult
from labd.model.imports import METER, origin_of
from labd.model.live import Buckets
from labd.model.samples import Channel
from labd.model.spans import SpanResult
from labd.queries.stored_run import StoredRun
from labd.report.figures.canvas import FLAGGED, Canvas, Chart, Style, line_style
from labd.report.figures.cells import MOST_SERIES, label_of
from labd.report.numbers import prefixed_unit
from labd.report.table import cell_name
from labd.spec.bench import Limit
from labd.spec.yaml_tree import TreeReader

_POINTS = 600
_MOST_SHADED = 60
_MOST_NAMED = 6
SHADE = "0.88"

_Channels = Mapping[str, Channel]
_Stretch = tuple[float | None, float | None]


def trace_charts(run: StoredRun, label: str, suffix: str) -> Iterator[Chart]:
    if not run.rig:
        return
    rig, document = run.rig, run.document
    spans = [span for span in document.spans if span.meter == document.meter]
    of_run = f" ({label})" if suffix else ""
    meters = rig.meters | {each.name: each for each in rig.channels if each.quantity == "power" and each.in_band}
    if meters := _with_samples(run, meters):
        draw = partial(_power, run, meters, spans, (None, None))
        yield Chart(f"power{suffix}", f"Power over the whole run{of_run}.", draw, [label])
        if spans and len(document.trials) > 1:
            trial = next(each for each in document.trials if each.trial == spans[0].trial)
            own = [span for span in spans if span.trial == trial.trial]
            cell = f" ({cell_name(trial.params)})" if trial.params else ""
            draw = partial(_power, run, meters, own, _around(trial, own))
            yield Chart(f"power-trial{suffix}", f"Power in trial {trial.trial}{cell}{of_run}.", draw, [label])
    if (origin := origin_of(document)) and origin.rails:
        rails = {name: run.channel(f"{METER}.{name}") for name in origin.rails}
        draw = partial(_power, run, rails, spans, (None, None))
        yield Chart(f"rails{suffix}", f"Power of each rail of the log{of_run}.", draw, [label])
    thermometers = {rig.label(each): each for each in rig.channels if each.quantity == "temperature"}
    if thermometers := _with_samples(run, thermometers):
        draw = partial(_temperature, run, thermometers, spans)
        yield Chart(f"temperature{suffix}", f"Temperature over the whole run{of_run}.", draw, [label])


def temperature_limits(run: StoredRun) -> dict[str, float]:
    """In °C, by the name that the lab file gives the channel."""
    if not run.rig or not run.rig.lab:
        return {"chip": 85.0} if run.run.bench == "virtual" else {}
    (bench,) = TreeReader(run.rig.lab).read().plain()["benches"].values()
    found = {}
    for name, typed in (bench.get("limits") or {}).items():
        with suppress(ValueError):  # one that came from the environment was not kept
            if (limit := Limit.model_validate(typed)).unit == "°C":
                found[name] = limit.value
    return found


def _with_samples(run: StoredRun, channels: _Channels) -> dict[str, Channel]:
    return {name: channel for name, channel in channels.items() if run.buckets(channel, 1).count}


def _around(trial: TrialResult, spans: Sequence[SpanResult]) -> tuple[float, float]:
    start, stop = min(span.start_s for span in spans), max(span.start_s + span.duration_s for span in spans)
    margin = max(0.1 * (stop - start), 1.0)
    # An imported run's one idle stretch may lie after the span.
    idle = trial.baseline_s
    return idle[0] if idle and idle[0] <= start else start - margin, stop + margin


def _power(run: StoredRun, channels: _Channels, spans: Sequence[SpanResult], between: _Stretch, canvas: Canvas) -> None:
    found = {name: run.buckets(channel, _POINTS, *between) for name, channel in channels.items()}
    unit, scale = prefixed_unit((figure for own in found.values() for figure in own.max), "W")
    _draw(canvas, channels, found, spans, scale)
    canvas.axes.set_ylim(bottom=min(canvas.axes.get_ylim()[0], 0))
    canvas.label("y", f"Power ({unit})")


def _temperature(run: StoredRun, channels: _Channels, spans: Sequence[SpanResult], canvas: Canvas) -> None:
    _draw(canvas, channels, {name: run.buckets(channel, _POINTS) for name, channel in channels.items()}, spans, 1.0)
    for name, limit in temperature_limits(run).items():
        line = canvas.axes.axhline(limit, color="black", linewidth=0.7, linestyle=(0, (6, 2)))
        canvas.legend.append((line, f"{name} limit, {limit:g} °C"))
        canvas.axes.update_datalim([(0, limit)], updatex=False)
    canvas.axes.autoscale_view()
    canvas.label("y", "Temperature (°C)")


def _draw(
    canvas: Canvas, channels: _Channels, found: Mapping[str, Buckets], spans: Sequence[SpanResult], scale: float
) -> None:
    last = max((own.time_s[-1] for own in found.values() if own.time_s), default=0)
    unit, seconds = ("h", 3600) if last > 3 * 3600 else ("min", 60) if last > 300 else ("s", 1)
    for at, (name, own) in enumerate(list(found.items())[:MOST_SERIES]):
        draw_buckets(canvas, at, name, own, channels[name].interval_s, seconds, scale)
    if len(found) > MOST_SERIES:
        canvas.notes.append(f"The first {MOST_SERIES} of {len(found)} channels.")
    flags = {flag for span in spans for flag in span.flags}
    canvas.flags.update(flags)
    if 0 < len(spans) <= _MOST_SHADED:
        for span in spans:
            start, stop = span.start_s, span.start_s + span.duration_s
            canvas.axes.axvspan(start / seconds, stop / seconds, color=SHADE, linewidth=0, zorder=0)
        canvas.legend.append((Patch(color=SHADE), f"span {FLAGGED}" if flags else "span"))
        _name_spans(canvas, spans, seconds)
    canvas.label("x", f"Time from the start of the run ({unit})")


def draw_buckets(
    canvas: Canvas, at: int, name: str, own: Buckets, interval_s: float, seconds: int, scale: float
) -> None:
    times, low, mean, high = (np.array(each, float) for each in (own.time_s, own.min, own.mean, own.max))
    # A line across a hole would show readings that were never made.
    step = max(interval_s, np.ptp(times) / _POINTS if len(times) else 0)
    holes = np.flatnonzero(np.diff(times) > 3 * step) + 1
    times, low, mean, high = (np.insert(each, holes, np.nan) for each in (times, low, mean, high))
    style: Style = line_style(at) | ({"marker": ".", "markersize": 2} if len(times) < 3 * (len(holes) + 1) else {})
    (line,) = canvas.axes.plot(times / seconds, mean * scale, linewidth=0.8, **style)
    canvas.legend.append((line, name))
    if max(own.count, default=0) > 1:
        canvas.axes.fill_between(times / seconds, low * scale, high * scale, color=style["color"], alpha=0.25, lw=0)
        canvas.notes.append("Lines: the mean of neighbouring samples. Bands: their range.")


def _name_spans(canvas: Canvas, spans: Sequence[SpanResult], seconds: int) -> None:
    """Where a few trials of one span each follow each other, says which cell is which."""
    varying = [name for name in spans[0].params if len({span.params.get(name) for span in spans}) > 1]
    if not varying or len(spans) > _MOST_NAMED or len({span.trial for span in spans}) < len(spans):
        return
    for span in spans:
        label = canvas.face.fit(label_of({name: span.params[name] for name in varying}), canvas.height / 2, 1)
        style: Style = {"rotation": 90, "ha": "left", "va": "top", "color": "0.35", "in_layout": False}
        canvas.axes.text(span.start_s / seconds, 0.9, label, transform=canvas.axes.get_xaxis_transform(), **style)
