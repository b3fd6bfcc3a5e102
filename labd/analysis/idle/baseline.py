"""Measures the device's idle power in one stretch of a trace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labd.analysis.energy import advice
from labd.analysis.statistics.scatter import Scatter, measure_scatter, rounding_w, sample_noise
from labd.analysis.trace import JITTER_S, Trace, memory_s
from labd.model.flags import Doubt, Flag
from labd.model.samples import Floats

_FEWEST_SAMPLES = 2
_MOST_MISSING = 0.25
_MOST_WANDER = 0.25  # of the idle power


@dataclass(frozen=True)
class Idle:
    """Holds the idle power that is subtracted from a span, and how well it is known."""

    power_w: float | None
    """None with no doubts if no baseline was asked for; None with a doubt if it could not be measured."""
    doubts: tuple[Doubt, ...] = ()
    noise_w: float = 0.0
    """The standard deviation of one sample."""
    error_w: float = 0.0
    """The 95 % bound on what noise does to `power_w`, with `drift_w` added."""
    drift_w: float = 0.0
    """How much further a drift within a rest may put `power_w` off."""
    wander_w: float = 0.0
    """How far the level moved during the baseline, if further than noise explains."""
    rounding_w: float = 0.0
    """The 95 % bound on what the meter's steps do to `power_w`."""
    scatter: Scatter = field(default_factory=Scatter)
    length_s: float = 0.0
    is_shared: bool = False
    """It was measured once for all the trials."""
    before_w: float | None = None
    """The idle power of the rest before the command alone, if there was a rest after it too."""
    stepped_w: float = 0.0
    """How far it rose from the rest before to the rest after, beyond what noise and a steady drift explain."""
    disputed_w: float = 0.0
    """How far that step may put `power_w` off during the span. It has the step's sign."""

    @property
    def is_two_sided(self) -> bool:
        return self.before_w is not None

    def flicker_w(self, trace: Trace) -> float:
        """Gives how far one sample may lie from the idle power, and still count as idle."""
        return max(3 * self.noise_w, 1.5 * self.scatter.of_mean(trace.channel.interval_s)) + trace.step_w


def resting_samples(trace: Trace, start: float, end: float) -> tuple[Floats, Floats]:
    """Gives a rest's times and values. The device is idle from `margin_s` before `start` until `end`."""
    # The margin is an interval longer than the meter needs, so the sample before `start` is clean too.
    first, last = np.searchsorted(trace.times, [start - trace.channel.interval_s, end - trace.early_s - JITTER_S])
    return trace.times[first:last], trace.values[first:last]


def measure_idle(trace: Trace, start: float, end: float) -> Idle:
    interval, (times, values) = trace.channel.interval_s, resting_samples(trace, start, end)
    doubts = []
    missing = trace.missing_s(start, end)
    if missing > _MOST_MISSING * (end - start):
        seen = f"{missing:.3g} s of the baseline has no samples"
        doubts.append(advice.gap(seen, interval, trace.delivered_s(start, end)))
    if len(values) < _FEWEST_SAMPLES:
        return Idle(None, tuple(doubts) or (advice.short_baseline(_FEWEST_SAMPLES * trace.longest_step_s),))
    idle = idle_of(trace, times, values)
    return replace(idle, doubts=(*doubts, *idle.doubts))


def idle_within(trace: Trace, start: float, end: float) -> Idle:
    """Measures idle power between two times. If too few samples lie there, it adds the one on each side."""
    inside = trace.within(start, end)
    if trace.channel.kind == "mean" and trace.begins(inside)[:1].tolist() == trace.times[inside][:1].tolist():
        inside = slice(inside.start + 1, inside.stop)
    if inside.stop - inside.start < _FEWEST_SAMPLES:
        inside = trace.around(start, end)
    return idle_of(trace, trace.times[inside], trace.values[inside], trace.begins(inside))


def idle_between(trace: Trace, spans: Sequence[tuple[float, float]], window: tuple[float, float]) -> Idle:
    """Measures idle power in what the spans leave free. The window may cut one, so its ends serve only a lone span."""
    starts, stops = np.array(sorted(spans)).T
    stops = np.maximum.accumulate(stops)
    first, last = (starts[0], stops[-1]) if (starts[1:] > stops[:-1]).any() else window
    is_exact = trace.pinned or trace.is_log
    margin = trace.marker_jitter_s if is_exact else memory_s(trace.channel) + trace.channel.interval_s + JITTER_S
    times, begins = trace.times, trace.begins(slice(0, len(trace.times)))
    latest = np.append(-np.inf, stops)[starts.searchsorted(times + margin + trace.early_s)]
    is_free = (begins >= np.maximum(latest + margin + trace.late_s, first)) & (times <= last)
    if is_free.sum() < _FEWEST_SAMPLES:
        seen = f"Under {_FEWEST_SAMPLES} samples lie clear between the spans"
        mend = f"leave over {2 * (margin + trace.channel.interval_s):.2g} s between them, or give a fixed baseline"
        return Idle(None, (Doubt(Flag.FEW_SAMPLES, f"{seen}: {mend}."),))
    return idle_of(trace, times[is_free], trace.values[is_free], begins[is_free])


def idle_of(trace: Trace, times: Floats, values: Floats, begins: Floats | None = None) -> Idle:
    interval, doubts = trace.channel.interval_s, []
    weights = times - begins if begins is not None and trace.gapless else _durations(trace, times)
    power = float(np.average(values, weights=weights))
    length = len(values) * interval
    wander = _wander(values, trace.step_w)
    if wander > _MOST_WANDER * abs(power):
        doubts.append(advice.unstable_baseline(wander, length))
    scatter = measure_scatter(values, interval)
    return Idle(
        power,
        tuple(doubts),
        noise_w=sample_noise(values) if wander > _MOST_WANDER * abs(power) else float(values.std(ddof=1)),
        error_w=scatter.of_mean(length),
        wander_w=wander,
        rounding_w=rounding_w(values, trace.step_w),
        scatter=scatter,
        length_s=length,
    )


def _durations(trace: Trace, times: Floats) -> Floats:
    """Gives the time that each sample stands for. No sample stands for the time in a hole."""
    steps = np.diff(times)
    steps[(steps > trace.longest_step_s) | (times[0] == times[-1])] = trace.channel.interval_s
    before, after = np.append(steps[0], steps), np.append(steps, steps[-1])
    return before if trace.channel.kind == "mean" else (before + after) / 2


def _wander(values: Floats, resolution: float) -> float:
    """Gives the range of the means of the baseline's quarters, or 0 if noise explains it."""
    if len(values) < 4:
        # Too few to tell noise from change, so only a large change counts.
        moved = float(np.ptp(values))
        return moved if moved > max(resolution, _MOST_WANDER * abs(values.mean())) else 0.0
    moved = float(np.ptp([quarter.mean() for quarter in np.array_split(values, 4)]))
    return moved if moved > resolution + 6 * sample_noise(values) / math.sqrt(len(values) // 4) else 0.0
