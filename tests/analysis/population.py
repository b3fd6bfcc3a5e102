"""Spans drawn at random over meters, noise, loads and timing, for counting how often an interval holds the truth.

The truth is the energy of the load alone. The analysis is told only what a meter's driver would tell it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import measure_idle
from labd.analysis.trace import make_trace, margin_s
from labd.model.samples import Channel
from tests.analysis.simulation import arrivals

METERS = {
    "instant, 1 to 10 ms": ("instant", (0.001, 0.01)),
    "instant, 0.1 to 1 s": ("instant", (0.1, 0.25, 1.0)),
    "mean, polled, 0.1 to 1 s": ("mean", (0.1, 0.25, 1.0)),
    "mean, own pace, 20 to 100 ms": ("paced", (0.02, 0.1)),
    "mean, own pace, 0.5 to 1 s": ("paced", (0.5, 1.0)),
    "unknown, 0.25 to 2 s": ("unknown", (0.25, 1.0, 2.0)),
}
COMMAND = -0.35


@dataclass(frozen=True)
class Case:
    meter: str
    interval: float
    span: float
    baseline: float
    idle: float
    load: float
    white: float
    """The meter's noise in each sample, in W."""
    proportional: float
    """More of it, as a fraction of the reading."""
    wander: float
    """The device's own noise, in W, correlated over `correlation` seconds."""
    correlation: float
    ripple: float
    step: float | None
    lag: float
    unstated_lag: float
    busy: tuple[float, float]
    """Seconds of work before the start and after the stop."""
    shape: str

    @property
    def steady(self):
        return self.shape == "flat" and not any(self.busy) and not self.unstated_lag


def draw(rng, meter):
    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def sometimes(chance, value):
        return value if rng.random() < chance else 0.0

    interval = float(rng.choice(METERS[meter][1]))
    idle = spread(0.5, 60)
    load = idle * spread(0.3, 4)
    return Case(
        meter,
        interval,
        span=spread(max(3 * interval, 0.05), max(60 * interval, 5)),
        baseline=max(rng.uniform(3, 10), 3 * interval),
        idle=idle,
        load=load,
        white=load * spread(0.001, 0.03),
        proportional=sometimes(0.25, spread(0.001, 0.005)),
        wander=sometimes(0.5, load * spread(0.003, 0.03)),
        correlation=spread(0.1, 1),
        ripple=sometimes(0.7, spread(0.005, 0.05)),
        step=sometimes(0.35, load * spread(0.005, 0.08)) or None,
        lag=sometimes(0.3, rng.uniform(0, 1)),
        unstated_lag=sometimes(0.1, rng.uniform(0, 0.3) * interval),
        busy=(sometimes(0.12, spread(0.01, 0.3)), sometimes(0.12, spread(0.01, 0.3))),
        shape=str(rng.choice(["flat", "slope", "phases"], p=[0.8, 0.1, 0.1])),
    )


@dataclass(frozen=True)
class Result:
    case: Case
    energy: object
    truth: float

    @property
    def miss(self):
        """The error over the uncertainty."""
        return abs(self.energy.net_j - self.truth) / self.energy.uncertainty.total_j


def _load(rng, case, times):
    level = {
        "flat": 1.0,
        "slope": 1 + rng.uniform(-0.3, 0.3) * times / case.span,
        "phases": np.where(times > rng.uniform(0.2, 0.8) * case.span, rng.uniform(0.5, 1.5), 1),
    }[case.shape]
    wave = np.sin(2 * np.pi * (rng.uniform(2, 5) * times + rng.random()))
    running = (times >= -case.busy[0]) & (times < case.span + case.busy[1])
    return case.load * running * level * (1 + case.ripple * wave)


def _marker_lateness(rng):
    """A few milliseconds, and one time in thirty up to 40."""
    return rng.uniform(0.01, 0.04) if rng.random() < 1 / 30 else rng.exponential(0.003)


def measure(rng, case):
    kind, interval = METERS[case.meter][0], case.interval
    paced = kind == "paced"
    channel = Channel("power", "power", "mean" if paced else kind, interval, paced, case.step, lag_s=case.lag)
    first, last = COMMAND - case.baseline - margin_s(channel), case.span + margin_s(channel)

    tick = min(interval / 4, 0.005)
    tick = case.span / round(case.span / tick)
    ticks = np.arange(round((first - 8) / tick), round((last + 1) / tick)) * tick
    middles = ticks[:-1] + tick / 2
    load = _load(rng, case, middles)
    kept = np.exp(-tick / case.correlation)
    wander = lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(0, case.wander, len(middles)))
    joules = np.append(0, np.cumsum(case.idle + load + wander) * tick)

    period = interval / rng.uniform(0.96, 1) if paced else interval
    stamps = np.arange(first + rng.uniform(0, period), last, period)
    width = rng.uniform(0.02, 0.3) * min(interval, 1) if kind == "unknown" else 0.0
    taken = stamps - case.lag - case.unstated_lag + rng.uniform(-width / 2, width / 2, len(stamps))
    window = {"instant": tick / 100, "unknown": rng.choice([tick / 100, rng.uniform(0.2, 1), 1])}.get(kind, period)
    watts = (np.interp(taken, ticks, joules) - np.interp(taken - window, ticks, joules)) / window
    watts = watts * rng.normal(1, case.proportional, len(watts)) + rng.normal(0, case.white, len(watts))
    if case.step:
        watts = np.round(watts / case.step) * case.step
    if paced:
        stamps = arrivals(rng, stamps)

    start, stop = _marker_lateness(rng), case.span + _marker_lateness(rng)
    trace = make_trace(channel, stamps, watts, width)
    idle = measure_idle(trace, COMMAND - case.baseline, COMMAND)
    energy = span_energy(MeteredSpan(trace, start, stop, idle))
    truth = load[(middles > 0) & (middles < case.span)].sum() * tick
    return Result(case, energy, truth)


def population(seed, each, **fixed):
    """`each` spans for each class of meter. `fixed` overrides what is drawn."""
    rng = np.random.default_rng(seed)
    return [measure(rng, replace(draw(rng, meter), **fixed)) for meter in METERS for _ in range(each)]


def numbered(results):
    return [result for result in results if result.energy.net_j is not None]


def coverage(results):
    """The per cent of the intervals that hold the truth."""
    return 100 * np.mean([result.miss <= 1 for result in numbered(results)])


def answered(results):
    """The per cent of the spans of 5 samples or more that get a number."""
    return 100 * np.mean([result.energy.net_j is not None for result in results if result.energy.samples >= 5])


def flagged(results):
    """The per cent of the steady spans with a number that have a flag."""
    return 100 * np.mean([bool(result.energy.doubts) for result in numbered(results) if result.case.steady])
