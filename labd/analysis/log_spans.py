"""Handles what is special about a span of another program's log: its timing, its ends and its advice."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from labd.analysis.idle.baseline import Idle, idle_within
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.stretch import StretchRequest
from labd.analysis.trace import JITTER_S, MARKER_JITTER_S, Trace, margin_s
from labd.markers.pairing import Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.flags import Doubt, Flag
from labd.model.imports import MarkerTiming
from labd.model.samples import Channel
from labd.model.text import count

_FEWEST_SAMPLES, _FEWEST_STEPS = 3, 10
_ROUNDING = 1e-4  # of a span, whose end is often typed from a rounded figure
_SLACK_IN_SPAN = 50
_NO_IDLE = Doubt(Flag.NO_BASELINE, "Idle power is not subtracted: give --idle A:B or --idle-power W.")


def span_request(channel: Channel, start: int, stop: int, origin: int, timing: MarkerTiming | None) -> StretchRequest:
    doubt_s = timing.late_s + timing.early_s if timing and _is_coarse(timing) else 0.0
    margin = nanoseconds(margin_s(channel) + 2 * channel.interval_s + doubt_s)
    return StretchRequest(channel, start - margin, stop + margin, origin, (start - 1, start, stop), is_log=True)


def idle_request(channel: Channel, start: int, stop: int, origin: int) -> StretchRequest:
    return StretchRequest(channel, start, stop, origin, (start - 1, start, stop), is_log=True)


def log_trace(record: TrialRecord, log: LogFacts, channel: Channel, span: Span) -> Trace:
    """Reads the trace around a span. A log's times are trusted as far as its samples can resolve them."""
    start = max(span.start, log.first)
    trace = _as_log(record.samples.trace(span_request(channel, start, span.stop, record.origin, log.markers)), log)
    slack_s = min(JITTER_S, max((span.stop - span.start) / SECOND / _SLACK_IN_SPAN, channel.interval_s / 2))
    trace = replace(trace, slack_s=slack_s, marker_jitter_s=slack_s * MARKER_JITTER_S / JITTER_S)
    if not (timing := log.markers) or not _is_coarse(timing):
        return trace
    return replace(trace, markers_late_s=timing.late_s, markers_early_s=timing.early_s, marker_jitter_s=timing.jitter_s)


def log_idle(record: TrialRecord, log: LogFacts, channel: Channel, start: int, stop: int) -> Idle:
    trace = _as_log(record.samples.trace(idle_request(channel, start, stop, record.origin)), log)
    ends = (start - record.origin) / SECOND, (stop - record.origin) / SECOND
    idle = idle_within(trace, *ends)
    doubts = [
        Doubt(each.flag, f"Power moves by {idle.wander_w:.3g} W within --idle: pick a stretch where it is at rest.")
        for each in idle.doubts
    ]
    doubts += size_doubts("idle stretch", trace.count(*ends), (idle.power_w or 0.0) * (ends[1] - ends[0]), channel, log)
    return replace(idle, doubts=tuple(doubts), is_shared=True)


def outside_the_log(span: Span, log: LogFacts, channel: Channel) -> Doubt | None:
    """Gives a doubt if the log does not cover the span. A stop just after the last sample only cuts it short."""
    start, stop, end = ((time - log.first) / SECOND for time in (span.start, span.stop, log.last))
    if -_ROUNDING * (stop - start) <= start < end and stop <= end + min(channel.interval_s, (stop - start) / 2):
        return None
    seen = f"The span runs from {start:.3f} to {stop:.3f} s, but the log from 0 to {end:.3f} s, so it has no energy"
    return Doubt(Flag.GAP, f"{seen}: check the offset, or log for longer.")


def cut_by_the_end(what: str, start: int, stop: int, log: LogFacts) -> Iterator[Doubt]:
    if stop - log.last > _ROUNDING * (log.last - start):
        end_s, stop_s = (log.last - log.first) / SECOND, (stop - log.first) / SECOND
        seen = f"The log ends at {end_s:.9g} s, before the {what} does, at {stop_s:g} s"
        yield Doubt(Flag.SHORT_WINDOW, f"{seen}: the figure covers only the part that was logged.")


def size_doubts(what: str, samples: int, joules: float | None, channel: Channel, log: LogFacts) -> Iterator[Doubt]:
    if samples < _FEWEST_SAMPLES:
        seen = f"The {what} holds {count(samples, 'sample')}"
        yield Doubt(Flag.FEW_SAMPLES, f"{seen}: make it at least {_FEWEST_SAMPLES * channel.interval_s:.3g} s.")
    if log.counter_step_j == math.inf:
        seen = "The counter never moves"
        yield Doubt(Flag.BELOW_RESOLUTION, f"{seen}: check that it is a running total, or log for longer.")
    elif joules is not None and abs(joules) < _FEWEST_STEPS * log.counter_step_j:
        seen = f"The {what} holds under {_FEWEST_STEPS} of the counter's {log.counter_step_j:.3g} J steps"
        yield Doubt(Flag.BELOW_RESOLUTION, f"{seen}: make it longer, or read a column of power.")


def reworded(doubts: Iterable[Doubt], log: LogFacts, power_w: float | None, idle_w: float | None) -> Iterator[Doubt]:
    """Rewords the rules' doubts for someone who has no bench. The log's reader has reported its holes already."""
    # A window claims no steps in the load, and its interval says the rest.
    unsaid = {Flag.GAP, Flag.NEGATIVE_ENERGY} | (set() if log.markers else {Flag.UNEVEN_LOAD})
    for doubt in doubts:
        if doubt.flag == Flag.NO_BASELINE:
            yield _NO_IDLE
        elif doubt.flag not in unsaid:
            yield doubt
    if power_w is not None and power_w < 0:
        yield Doubt(Flag.NEGATIVE_ENERGY, f"The mean power is {power_w:.3g} W: check the meter's polarity.")
    elif power_w is not None and idle_w is not None and power_w < idle_w * (1 - 1e-6):
        seen = f"The span draws {power_w:.3g} W, less than the idle power of {idle_w:.3g} W"
        yield Doubt(Flag.NEGATIVE_ENERGY, f"{seen}: check its times, and the idle power.")


def _is_coarse(timing: MarkerTiming) -> bool:
    return max(timing.late_s, timing.early_s, timing.jitter_s) > MARKER_JITTER_S


def _as_log(trace: Trace, log: LogFacts) -> Trace:
    if log.is_total and (condensed := trace.condensed):
        nothing = condensed.holes_open[:0]
        trace = replace(trace, condensed=replace(condensed, holes_open=nothing, holes_close=nothing))
    step_j = log.counter_step_j if log.counter_step_j < math.inf else 0.0
    return replace(trace, is_log=True, gapless=trace.gapless or log.is_total, counter_step_j=step_j)
