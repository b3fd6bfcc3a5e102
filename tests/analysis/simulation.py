"""Loads whose energy is known, and what meters would report of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import measure_idle
from labd.analysis.trace import make_trace, margin_s
from labd.model.samples import Channel

TICK = 0.001


@dataclass(frozen=True)
class Scene:
    """A trial whose span runs from 0 to `span`. `shape` gives the fraction of `load` drawn at each time."""

    span: float
    idle: float = 0.78
    load: float = 2.3
    shape: object = None
    baseline: float = 5.0
    ripple: float = 0.02
    noise: float = 0.01
    jitter: float = 0.03

    def power(self, rng, times):
        active = self.shape(times) if self.shape else (times >= 0) & (times < self.span)
        wave = np.sin(2 * np.pi * (rng.uniform(2, 5) * times + rng.random()))
        return self.idle + self.load * active * (1 + self.ripple * wave)


class Board:
    def __init__(self, rng, scene, first, last):
        self.first, self.last = first, last
        self.ticks = np.arange(round(first / TICK) - 3000, round(last / TICK) + 1000) * TICK
        self.watts = scene.power(rng, self.ticks[:-1] + TICK / 2)
        self.joules = np.append(0, np.cumsum(self.watts) * TICK)

    def at(self, times):
        return self.watts[np.searchsorted(self.ticks, times) - 1]

    def mean(self, begins, ends):
        return (np.interp(ends, self.ticks, self.joules) - np.interp(begins, self.ticks, self.joules)) / (ends - begins)

    def pace(self, rng, period):
        return np.arange(self.first + rng.uniform(0, period), self.last, period)


def lateness(rng, count):
    """Like a PowerSpy2's over Bluetooth: 47 ms at the median, and up to 160 ms."""
    return np.minimum(rng.gamma(2.5, 0.0216, count), 0.16)


def arrivals(rng, ends, late=lateness, stall_at=None):
    stamps = ends + late(rng, len(ends))
    if stall_at is not None:
        stamps[(stamps > stall_at) & (stamps < stall_at + 1)] = stall_at + 1
    return np.maximum.accumulate(stamps)


@dataclass(frozen=True)
class Ideal:
    """Exact stamps, but for a `delay` in the readings."""

    channel: Channel
    delay: float = 0.0
    width = 0.0

    def read(self, rng, board):
        stamps = board.pace(rng, self.channel.interval_s)
        taken = stamps - self.delay
        averages = self.channel.kind == "mean"
        return stamps, board.mean(taken - self.channel.interval_s, taken) if averages else board.at(taken)


@dataclass(frozen=True)
class PowerSpy:
    interval: float
    late: object = lateness
    stalls: bool = False
    loses: bool = False
    width = 0.0

    @property
    def channel(self):
        return Channel("power", "power", "mean", self.interval, fixed_rate=True)

    def read(self, rng, board):
        period = self.interval / rng.uniform(0.96, 1)
        ends = board.pace(rng, period)
        if self.loses:
            ends = np.delete(ends, rng.integers(len(ends)))
        stall_at = rng.uniform(board.first, board.last - 1) if self.stalls else None
        return arrivals(rng, ends, self.late, stall_at), board.mean(ends - period, ends)


@dataclass(frozen=True)
class Lindy:
    hidden_mean: bool
    channel = Channel("power", "power", "unknown", 1.0, resolution=1.0)
    width = 0.4

    def read(self, rng, board):
        stamps = board.pace(rng, rng.uniform(1, 1.4))
        taken = stamps + rng.uniform(-0.2, 0.2, len(stamps))
        return stamps + rng.uniform(0, 0.03, len(stamps)), (
            board.mean(taken - 1, taken) if self.hidden_mean else board.at(taken)
        )


def ideal(kind, interval=1.0, delay=0.0, lag=0.0):
    return Ideal(Channel("power", "power", kind, interval, lag_s=lag), delay)


@dataclass(frozen=True)
class Outcome:
    energy: object
    error: float
    """Of labd's net energy, in per cent."""
    inside_error: float
    """Of the trapezoid over only the samples stamped inside the span."""
    uncertainty: float

    @property
    def covered(self):
        return abs(self.error) <= self.uncertainty

    @property
    def flags(self):
        return {doubt.flag for doubt in self.energy.doubts}


def trial(seed, meter, scene):
    rng = np.random.default_rng(seed)
    margin, command = margin_s(meter.channel), -0.35
    board = Board(rng, scene, command - scene.baseline - margin, scene.span + margin)
    stamps, watts = meter.read(rng, board)
    watts = watts + rng.normal(0, scene.noise, len(watts))
    if step := meter.channel.resolution:
        watts = np.round(watts / step) * step
    start, stop = np.array([0, scene.span]) + rng.uniform(scene.jitter / 30, scene.jitter, 2)

    trace = make_trace(meter.channel, stamps, watts, meter.width)
    idle = measure_idle(trace, command - scene.baseline, command)
    energy = span_energy(MeteredSpan(trace, start, stop, idle))
    truth = (board.mean(0, scene.span) - scene.idle) * scene.span
    inside = (stamps >= start) & (stamps <= stop)
    usual = np.trapezoid(watts[inside] - scene.idle, stamps[inside])
    net = np.nan if energy.net_j is None else energy.net_j
    bound = np.nan if energy.net_j is None else energy.uncertainty.total_j
    return Outcome(energy, 100 * (net / truth - 1), 100 * (usual / truth - 1), 100 * bound / abs(truth))


def trials(meter, scene, count=400):
    return [trial(seed, meter, scene) for seed in range(count)]


def worst(outcomes):
    """NaN, which is within no bound, if any span got no number."""
    return np.max(np.abs([outcome.error for outcome in outcomes]))


def between(begin, end, times):
    return (times >= begin) & (times < end)


EXACT_MARKERS = partial(Scene, jitter=0.0, baseline=10.0)
SERVER = Scene(6, idle=60, load=100, noise=0.3, ripple=0.005)
BUSY_BEFORE = Scene(4, shape=partial(between, -0.3, 4))
BUSY_AFTER = Scene(4, shape=partial(between, 0, 4.3))
RAMP = Scene(10, idle=0, load=10, shape=lambda t: between(0, 10, t) * t / 10, ripple=0, noise=0, jitter=0)
