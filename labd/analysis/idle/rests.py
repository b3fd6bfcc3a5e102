"""Measures idle power from the rests on both sides of a command, and checks each against the other."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labd.analysis.idle.baseline import Idle, idle_of, measure_idle, resting_samples
from labd.analysis.statistics.scatter import CLEAR_OF_NOISE, sample_noise
from labd.analysis.statistics.student import student_t
from labd.analysis.trace import Trace, margin_s
from labd.model.samples import Floats

_FEWEST_FOR_A_LINE, _FEWEST_FOR_A_SLOPE = 3, 6
_FEWEST_NEAREST = 12
_MOST_BEND = 2.0  # times the noise between neighbours
_DRIFTING = 0.5  # the share of a rest's variance that its slope explains

_Readings = tuple[Floats, Floats]  # a rest's times and watts


class Rest(NamedTuple):
    """A `Rest` is a stretch of a trace in which the device was left idle."""

    trace: Trace
    start: float
    end: float


@dataclass(frozen=True)
class Rests:
    """Gives the idle power at any time between two rests. Where they agree, it is the same throughout."""

    before: Idle
    centres: tuple[float, float] = (0.0, 1.0)
    drifted_w: float = 0.0
    """How much of the change between the rests is taken to have come steadily."""
    after_error_w: float = 0.0
    unexplained_w: float = 0.0
    is_step: bool = False
    """The slope within the rests rules out a steady drift from one to the other."""
    reached_w: float = math.inf
    """The most that idle power can have moved by the end of the command."""
    least_doubt_w: float = 0.0
    """How far all this is from where the rests point at the command's two ends."""

    def at(self, time: float) -> Idle:
        idle = self._followed_to(time)
        drift_w = max(self.least_doubt_w - abs(idle.disputed_w) - idle.error_w, 0.0)
        return replace(idle, error_w=idle.error_w + drift_w, drift_w=drift_w)

    def _followed_to(self, time: float) -> Idle:
        idle = self.before
        if idle.power_w is None or not (self.drifted_w or self.unexplained_w):
            return idle
        late = max(time - self.centres[0], 0.0) / (self.centres[1] - self.centres[0])
        idle = replace(idle, power_w=idle.power_w + late * self.drifted_w, stepped_w=self.unexplained_w)
        taken_w = abs(late * self.drifted_w)
        doubt_w = abs(self.unexplained_w) * (1.0 if self.is_step else max(late, 1 - late))
        disputed_w = math.copysign(min(doubt_w, max(taken_w, self.reached_w - taken_w)), self.unexplained_w)
        error_w = idle.error_w if self.is_step else math.hypot((1 - late) * idle.error_w, late * self.after_error_w)
        return replace(idle, error_w=error_w, disputed_w=disputed_w)


def measure_rests(before: Rest, after: Rest | None) -> Rests:
    trace, first, second = before.trace, measure_idle(*before), after and measure_idle(*after)
    if first.power_w is None or not after or not second or second.power_w is None:
        return Rests(first)
    sides = resting_samples(*before), resting_samples(*after)
    rests = _reconciled(trace, sides, first, second)
    if not any(map(_drifts, sides, (first, second))):
        return rests
    # A drift passes for noise, and so excuses the difference that it made, or a step that it undid.
    ends = before.end, after.start - margin_s(trace.channel)
    offs_w = (_off_line_w(rests, _nearest(rest, end), end, trace.step_w) for rest, end in zip(sides, ends, strict=True))
    return replace(rests, least_doubt_w=max(offs_w))


def _reconciled(trace: Trace, sides: tuple[_Readings, _Readings], first: Idle, second: Idle) -> Rests:
    assert first.power_w is not None and second.power_w is not None
    moved_w = second.power_w - first.power_w
    if abs(moved_w) <= CLEAR_OF_NOISE * math.hypot(first.error_w, second.error_w) + trace.step_w:
        pooled = idle_of(trace, *map(np.concatenate, zip(*sides, strict=True)))
        return Rests(replace(pooled, doubts=(*first.doubts, *pooled.doubts), before_w=first.power_w))

    centres = float(sides[0][0].mean()), float(sides[1][0].mean())
    apart_s = centres[1] - centres[0]
    slope, slope_bound = _slope_within(sides, trace.step_w)
    unexplained_w = abs(moved_w - slope * apart_s)
    direction = math.copysign(1, moved_w)
    away = sides[1][0], direction * (sides[1][1] - first.power_w)
    rise, least_rise = _clear_rise(away, trace.step_w)
    reached_w = _reached_w(away, least_rise, trace) if rise else math.inf
    if unexplained_w > slope_bound * apart_s:
        # A slope that runs against the change, as a tail's does, explains none of it.
        surely_w = max(direction * slope - slope_bound, 0.0) * apart_s
        first = replace(first, before_w=first.power_w)
        if surely_w >= abs(moved_w):
            # So steep a drift began late. It may be a step in disguise, so none of it counts as explained.
            began_s = centres[1] - abs(moved_w) / max(rise, abs(slope))
            return Rests(first, (began_s, centres[1]), moved_w, 0.0, moved_w, is_step=True, reached_w=reached_w)
        drifted_w = math.copysign(surely_w, moved_w)
        return Rests(first, centres, drifted_w, 0.0, moved_w - drifted_w, is_step=True, reached_w=reached_w)
    first, second = (
        idle_of(trace, times, watts - moved_w / apart_s * (times - times.mean())) for times, watts in sides
    )
    unexplained_w = math.copysign(min(unexplained_w + slope_bound * apart_s, abs(moved_w)), moved_w)
    first = replace(first, before_w=first.power_w)
    return Rests(first, centres, moved_w, second.error_w, unexplained_w, reached_w=reached_w)


def _drifts(rest: _Readings, idle: Idle) -> bool:
    if not idle.wander_w or len(rest[0]) < _FEWEST_FOR_A_SLOPE:
        return False
    times, watts = (each - each.mean() for each in rest)
    return bool((times @ watts) ** 2 > _DRIFTING * (times @ times) * (watts @ watts))


def _nearest(rest: _Readings, time: float) -> _Readings:
    """Gives the quarter of a rest that is nearest to `time`, or more if that holds few samples."""
    times, watts = rest
    count = max(_FEWEST_NEAREST, len(times) // 4)
    kept = slice(count) if time < times.mean() else slice(-count, None)
    return times[kept], watts[kept]


def _off_line_w(rests: Rests, readings: _Readings, time: float, step_w: float) -> float:
    """Gives how far `rests` is at `time` from the readings' line, or 0 if they lie on none or noise explains it."""
    times, watts = readings
    if len(times) < _FEWEST_FOR_A_LINE or times[0] == times[-1]:
        return 0.0
    slope, bound = _slope_within((readings,), step_w)
    levels = watts + slope * (time - times)
    off_w = float(abs(levels.mean() - (rests.at(time).power_w or 0.0)))
    noise_w = CLEAR_OF_NOISE * bound * math.hypot(time - times.mean(), times.std())
    is_line = levels.std() <= _MOST_BEND * sample_noise(levels) + step_w
    return off_w if is_line and off_w > noise_w + step_w else 0.0


def _clear_rise(rest: _Readings, step_w: float) -> tuple[float, float]:
    """Gives the rest's slope and the least that it may be, or zeros unless it clearly rises."""
    if len(rest[0]) < _FEWEST_FOR_A_SLOPE:
        return 0.0, 0.0
    slope, bound = _slope_within((rest,), step_w)
    return (slope, slope - bound) if slope > bound else (0.0, 0.0)


def _reached_w(away: _Readings, least_rise: float, trace: Trace) -> float:
    """Bounds how far idle power had moved when the command ended, by taking off what it gained in the second rest.

    `away` gives that rest's times, and how far each reading lies from the first rest, in the direction of the change.
    """
    times, watts = away
    # The first readings still show a step that a second one, later in the rest, would hide. One spike is no step.
    at_first_w = max(watts.mean() - least_rise * (times.mean() - times[0]), np.median(watts[:3]))
    return float(max(at_first_w - least_rise * margin_s(trace.channel), at_first_w / 2))


def _slope_within(sides: tuple[_Readings, ...], step_w: float) -> tuple[float, float]:
    """Gives the slope that the rests have in common, each about its own mean, and its 95 % bound."""
    times, watts = (np.concatenate([each - each.mean() for each in own]) for own in zip(*sides, strict=True))
    slope, freedom = float(times @ watts / (times @ times)), len(times) - len(sides) - 1
    variance = max(float(np.sum((watts - slope * times) ** 2)) / freedom, step_w**2 / 12)
    return slope, student_t(min(freedom, 1000)) * math.sqrt(variance / (times @ times))
