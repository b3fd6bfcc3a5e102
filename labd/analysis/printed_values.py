"""Summarises the values that a benchmark measured and printed itself, and makes channels of its `sample` markers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from labd.analysis.trace import Trace, make_trace
from labd.model import clock
from labd.model.grouping import grouped
from labd.model.markers import Marker
from labd.model.quantities import convert
from labd.model.samples import UNITS, Block, Channel
from labd.model.spans import Distribution, PrintedValue

_QUANTITIES = {unit: quantity for quantity, unit in UNITS.items()}
_CYCLES = ("cycles", "cycle")


def describe_values(markers: Sequence[Marker], cycle_rate_hz: float | None) -> dict[str, PrintedValue]:
    described: dict[str, PrintedValue] = {}
    counted = {marker.name for marker in markers if marker.unit in _CYCLES}
    for name, (unit, figures) in figures_of(markers, cycle_rate_hz).items():
        described[name] = PrintedValue(unit=unit, n=len(figures), **dict(_distribution(figures)))
        if cycle_rate_hz and unit == "s" and name in counted:
            described[name].cycles = _distribution([round(figure * cycle_rate_hz, 3) for figure in figures])
    return described


def figures_of(markers: Sequence[Marker], cycle_rate_hz: float | None) -> dict[str, tuple[str | None, list[float]]]:
    """Gives each name's unit and figures. Cycles become seconds where their rate is known."""
    return in_one_unit(
        (marker.name, marker.number / cycle_rate_hz, "s")
        if cycle_rate_hz and marker.unit in _CYCLES
        else (marker.name, marker.number, marker.unit)
        for marker in markers
        if marker.number is not None
    )


def _distribution(figures: list[float]) -> Distribution:
    ordered = sorted(figures)
    return Distribution(
        mean=fmean(ordered),
        stdev=float(np.std(ordered, ddof=1)) if len(ordered) > 1 else None,
        min=ordered[0],
        median=median(ordered),
        p99=ordered[-(len(ordered) // 100) - 1],
        max=ordered[-1],
    )


def in_one_unit(readings: Iterable[tuple[str, float, str | None]]) -> dict[str, tuple[str | None, list[float]]]:
    """Converts each name's figures to its first unit. Those that do not convert are kept apart, as `name (unit)`."""
    units: dict[str, str | None] = {}
    figures: dict[str, list[float]] = defaultdict(list)
    for name, figure, unit in readings:
        first = units.setdefault(name, unit)
        if unit != first:
            try:
                figure = convert(figure, unit or "", first or "")
            except ValueError:
                name = f"{name} ({unit or 'no unit'})"
                units[name] = unit
        figures[name].append(figure)
    return {name: (units[name], figures[name]) for name in units}


def in_band_blocks(markers: Sequence[Marker]) -> list[tuple[str, Channel, Block]]:
    """Gives each series' printed name, a channel that cannot be mistaken for an instrument's, and its samples."""
    readings = (marker for marker in markers if marker.kind == "sample")
    series = grouped(readings, lambda marker: (marker.name, marker.unit or ""))
    found = []
    for (name, unit), own in series.items():
        full_name = f"{name.partition('.')[0]}.in-band-{name.partition('.')[2] or _QUANTITIES[unit]}"
        block = Block.of(full_name, [marker.time for marker in own], [marker.number or 0.0 for marker in own])
        interval_s = float(np.median(np.diff(block.times))) / clock.SECOND if len(own) > 1 else 0.0
        channel = Channel(full_name, _QUANTITIES[unit], "instant", max(interval_s, 1.0), in_band=True)
        found.append((name, channel, block))
    return found


def with_in_band(thermometers: dict[str, Trace], markers: Sequence[Marker], origin: int) -> dict[str, Trace]:
    """Adds the printed temperatures to the traces. Those under a thermometer's name fill the holes in its readings."""
    traces = dict(thermometers)
    labels = {trace.channel.name: label for label, trace in thermometers.items()}
    for name, channel, block in in_band_blocks(markers):
        if channel.quantity == "temperature":
            label = labels.get(name, name)
            sent = make_trace(channel, (block.times - origin) / clock.SECOND, block.values)
            traces[label] = _merged(traces[label], sent) if label in traces else sent
    return traces


def _merged(own: Trace, sent: Trace) -> Trace:
    times = np.concatenate((own.times, sent.times))
    values = np.concatenate((own.values, own.channel.gain * sent.values + own.channel.offset))
    order = times.argsort(kind="stable")
    channel = replace(own.channel, interval_s=max(own.channel.interval_s, sent.channel.interval_s))
    return replace(own, channel=channel, times=times[order], values=values[order])
