"""Checks a meter against its witnesses: its own noise, the rest after the command, and the markers."""

from dataclasses import dataclass

import numpy as np

from labd.analysis.energy import noise
from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.idle.baseline import Idle
from labd.analysis.trace import Trace, margin_s
from labd.model.samples import Floats

_FEWEST_REPEATS = 10  # of a reading that had noise
_FEWEST_FINE_REPEATS, _FINE_STEPS = 4, 20  # if that noise was of so many steps
_SHORTEST_FREEZE_S = 0.25  # among a fast meter's millions of readings, a few in a row are equal by chance
_LONG_TAIL_S, _SAME_LEVEL = 1.5, 0.7
_NOISE_STEPS, _LAST_DIGITS = 1.5, 1e-6
_FEWEST_INTERVALS = 4  # in a span, for a live meter surely to answer it
CLEAR_LOAD = 4  # times the flicker
_LONG_WAIT, _LONG_WAIT_S = 0.1, 0.25  # of the span
_MOST_BURSTS = 2


@dataclass(frozen=True)
class Freeze:
    """A `Freeze` is a time in which the reading stood still while the power did not."""

    reading_w: float
    start: float
    end: float
    is_sure: bool
    """If not, the meter may lag instead, or the load may have run on after the command."""


def find_freezes(trace: Trace, idle: Idle, began: float, ended: float) -> list[Freeze]:
    """Finds the freezes around a command that `began` and `ended` then. `ended` is infinite if it may not have."""
    times, watts = trace.times, trace.values
    if len(watts) < 2:
        return []
    changes = np.abs(np.diff(watts))
    firsts = np.append(0, np.flatnonzero(changes) + 1)
    lasts = np.append(firsts[1:], len(watts)) - 1
    step_w = trace.step_w or changes[changes > 0].min(initial=np.inf)
    at_rest = max(int(times.searchsorted(began)) - 1, 1)
    noise_w = idle.noise_w if idle.length_s else float(np.median(changes[:at_rest][-_FEWEST_REPEATS:]))
    is_long = (noise_w > _NOISE_STEPS * step_w) & (lasts - firsts >= _FEWEST_FINE_REPEATS - 1)
    is_long &= times[lasts] - times[firsts] >= _SHORTEST_FREEZE_S
    # It rose with the command, and did not fall after it.
    rise_w, margin = watts[firsts] - (idle.power_w if idle.length_s else watts[at_rest - 1]), margin_s(trace.channel)
    outlasts = (times[firsts] < ended) & (times[lasts] >= ended + margin - trace.channel.lag_s)
    outlasts &= rise_w > CLEAR_LOAD * (noise_w + trace.step_w) + _LAST_DIGITS * watts[firsts]
    found = []
    for at in np.flatnonzero((is_long | outlasts) & (watts[firsts] > 0)):
        first, start, end = firsts[at], float(times[firsts[at]]), float(times[lasts[at]])
        before = changes[max(first - _FEWEST_REPEATS, 0) : first]
        lost_its_noise = bool(is_long[at] and _too_noisy_to_repeat(before, step_w, lasts[at] - first + 1))
        if (lost_its_noise or outlasts[at]) and not trace.is_clipped(start, end):
            stays = end == times[-1] and end > ended + 2 * margin
            found.append(Freeze(float(watts[first]), start, end, lost_its_noise or stays))
    return found


def _too_noisy_to_repeat(changes: Floats, step_w: float, repeats: int) -> bool:
    """Tells whether a reading that changed by that much from one to the next would hardly ever repeat so often."""
    if len(changes) < 3:
        return False
    usual_w = float(np.median(changes))
    is_fine = changes.all() and usual_w > _FINE_STEPS * step_w
    return bool(is_fine or (repeats >= _FEWEST_REPEATS and usual_w > _NOISE_STEPS * step_w))


def switched_on_w(span: MeteredSpan) -> float:
    """Gives a power that holds after the command, if the same showed before the span, or as a rise within it.

    That is other work, such as a fan, and no tail of the load's.
    """
    trace, margin = span.trace, margin_s(span.trace.channel)
    if not (span.command and span.idle.is_two_sided) or span.idle.disputed_w:
        return 0.0

    def above(start: float, stop: float) -> Floats:
        return trace.values[trace.within(start, stop)] - span.idle_w

    after = above(span.command[1] + margin / 2, span.command[1] + margin + _LONG_TAIL_S)
    if len(after) < 2 or after.min() <= max(noise.flicker_w(span), _SAME_LEVEL * after.max()):
        return 0.0
    quarter, reach = span.duration / 4, span.outward_s[0] + trace.channel.interval_s
    first, last = above(span.start + reach, span.start + reach + quarter), above(span.stop - quarter, span.stop)
    level_w, shown = float(after.mean()), [*above(span.start - 3 * reach, span.start)[-1:]]
    shown += [np.median(last) - np.median(first)] if len(first) and len(last) else []
    return level_w if any(abs(each / level_w - 1) < 1 - _SAME_LEVEL for each in shown) else 0.0


def has_noise(span: MeteredSpan) -> bool:
    """Tells whether the readings differ from their neighbours both at rest and under load."""
    trace = span.trace
    changes = np.abs(np.diff(trace.values[trace.around(span.start, span.stop)]))
    noisy_w = _NOISE_STEPS * trace.step_w + _LAST_DIGITS * abs(span.idle_w)
    return len(changes) >= _FEWEST_REPEATS and min(span.idle.noise_w, float(np.median(changes))) > noisy_w


def still_s(trace: Trace, span: tuple[float, float], clear: tuple[float, float]) -> float:
    """Gives how long the reading stood still, if it did so all through a span that a live meter would show."""
    if span[1] - span[0] < _FEWEST_INTERVALS * trace.channel.interval_s:
        return 0.0
    answered = span[0] - trace.channel.interval_s, span[1] + margin_s(trace.channel)
    stood_s = 0.0
    for near in (trace.around(*answered), trace.around(*clear)):
        if len(trace.values[near]) < 2 or np.ptp(trace.values[near]):
            break
        stood_s = max(stood_s, float(np.ptp(trace.times[near])))
    return stood_s


def answers_the_markers(span: MeteredSpan) -> bool | None:
    """Tells whether the load follows the markers, rather than lying between two long rests. None means no load."""
    trace = span.trace
    inside = trace.within(span.start, span.stop)
    above = trace.values[inside] - span.idle_w
    if not span.expects_steps or not len(above) or above.max() <= CLEAR_LOAD * noise.flicker_w(span):
        return None
    loaded = np.flatnonzero(above > noise.flicker_w(span, above.max()) / 2)
    if trace.pinned or any(span.cut) or not loaded[0] or loaded[-1] == len(above) - 1:
        return True
    times = trace.times[inside]
    waited_s = min(times[loaded[0] - 1] - span.start, span.stop - times[loaded[-1] + 1])
    bursts = 1 + np.count_nonzero(np.diff(loaded) > 1)
    return bool(waited_s < max(_LONG_WAIT * span.duration, _LONG_WAIT_S) or bursts > _MOST_BURSTS)
