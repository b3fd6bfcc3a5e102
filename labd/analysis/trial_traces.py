"""Reads the samples of a trial that labd recorded itself, and of the rests around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from labd.analysis.charge import CurrentView
from labd.analysis.idle.rests import Rest, Rests, measure_rests
from labd.analysis.record import TrialRecord
from labd.analysis.stretch import StretchRequest
from labd.analysis.trace import Trace, margin_s
from labd.model.clock import SECOND, nanoseconds
from labd.model.samples import Channel

# A meter's true rate is fitted better with some frames from before the trial.
_RATE_HISTORY_S = 20.0


def trace_of(record: TrialRecord, channel: Channel, pin_edges: Sequence[int] = ()) -> Trace:
    timeline = record.timeline
    first = min(timeline.quiet_from, timeline.baseline[0]) if timeline.baseline else timeline.quiet_from
    start = _with_history(record, channel, timeline.quiet_from if timeline.program else first)
    end = timeline.recorded_to.get(channel.name, start)
    return record.samples.trace(StretchRequest(channel, start, end, timeline.quiet_from, pin_edges))


def trial_rests(
    record: TrialRecord, channel: Channel, trace: Trace, current: CurrentView
) -> tuple[Rests, float | None]:
    """For a trial with a rest before it. Gives its idle power, and the amperes per watt in that rest."""
    timeline = record.timeline
    assert timeline.baseline

    def read(rest: tuple[int, int]) -> Rest:
        # A program's rests may be hours from its span, and serve many others too.
        own = _rest_alone(record, channel, rest) if timeline.program else trace
        return Rest(own, *((time - timeline.quiet_from) / SECOND for time in rest))

    before = read(timeline.baseline)
    rests = measure_rests(before, timeline.rest_after and read(timeline.rest_after))
    if timeline.program:
        rests = replace(rests, before=replace(rests.before, is_shared=True))
        current = CurrentView(record.rig, before.trace, partial(_rest_alone, record, rest=timeline.baseline))
    return rests, current.amperes_per_watt(before.start, before.end)


def _rest_alone(record: TrialRecord, channel: Channel, rest: tuple[int, int]) -> Trace:
    start = _with_history(record, channel, rest[0])
    return record.samples.trace(StretchRequest(channel, start, rest[1], record.timeline.quiet_from))


def _with_history(record: TrialRecord, channel: Channel, first: int) -> int:
    start = first - nanoseconds(margin_s(channel) + _RATE_HISTORY_S * channel.fixed_rate)
    opened = record.timeline.recorded_from.get(channel.name.partition(".")[0], start)
    return start if record.timeline.program and opened > first else max(start, opened)
