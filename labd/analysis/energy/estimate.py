"""Defines what a rule takes, a span on one meter, and what it gives, an estimate."""

import math
from dataclasses import dataclass

from labd.analysis.idle.baseline import Idle
from labd.analysis.trace import Trace
from labd.model.flags import Doubt

HOLD, GUARD_BAND, INTERPOLATE, SUM, MEMBERS = "hold", "guard-band", "interpolate", "sum", "members"


@dataclass(frozen=True)
class MeteredSpan:
    """Places a span on one meter's trace, with its idle power and surroundings. Times are the trace's seconds."""

    trace: Trace
    start: float
    stop: float
    idle: Idle
    clear: tuple[float, float] = (-math.inf, math.inf)
    """No other span runs or has an edge between the first time and the start, or the stop and the second time."""
    cut: tuple[bool, bool] = (False, False)
    """Whether `window` or `until` set the start, and the stop, so that the load may run on through it."""
    marked: bool = True
    """The benchmark itself says that its work began and ended here. A window of a log says no such thing."""
    command: tuple[float, float] | None = None
    """When the command that holds the span began and ended."""

    @property
    def duration(self) -> float:
        return self.stop - self.start

    @property
    def idle_w(self) -> float:
        return self.idle.power_w or 0.0

    @property
    def expects_steps(self) -> bool:
        """Whether the load should step up from idle at the start, and back down at the stop."""
        return self.marked and not self.trace.is_log and self.idle.power_w is not None

    @property
    def outward_s(self) -> tuple[float, float]:
        """How far outside each marker the span's own energy may be stamped."""
        return self.trace.early_s + self.trace.slack_s, self.trace.late_s + self.trace.slack_s

    @property
    def inward_s(self) -> tuple[float, float]:
        """How far inside each marker a sample may still be from outside the span."""
        # A fast meter's short span would otherwise be all edge.
        slack_s = min(self.trace.slack_s, self.duration / 10)
        return self.trace.late_s + slack_s, self.trace.early_s + slack_s


@dataclass(frozen=True)
class OutsideWork:
    """Bounds the energy next to one marker that may belong to other work, on a meter that averages."""

    least_j: float
    most_j: float
    left_out_j: float
    disputed_j: float


@dataclass(frozen=True)
class Estimate:
    """Holds a span's energy by one rule, and each source of doubt about it as the half-width of a 95 % interval."""

    rule: str
    gross_j: float
    noise_j: float = 0.0
    """From the meter's noise, and the error of a fitted rate."""
    between_j: float = 0.0
    unseen_j: float = 0.0
    """From what the load did between the readings, and between the outer ones and the markers. Both depend on where
    in the meter's interval the span began."""
    baseline_j: float = 0.0
    steady_j: float = 0.0
    """From what is the same in every trial and too small to see, such as the meter's rounding."""
    markers_j: float = 0.0
    gaps_j: float = 0.0
    suspect_j: float = 0.0
    """How much more the edges hold than their neighbours explain, where that is counted. It has a sign."""
    disputed_j: float = 0.0
    """What may or may not belong to the span. It may be wrong by all of it, so it is not added in quadrature."""
    outside: tuple[OutsideWork | None, OutsideWork | None] = (None, None)
    summed: tuple[float, float] | None = None
    """The joules and the seconds of its instant readings, if each stands for one interval."""
    doubts: tuple[Doubt, ...] = ()

    @property
    def sampling_j(self) -> float:
        return math.hypot(self.between_j, self.unseen_j)

    @property
    def all_disputed_j(self) -> float:
        return self.disputed_j + sum(each.disputed_j for each in self.outside if each)

    @property
    def total_j(self) -> float:
        parts = self.noise_j, self.sampling_j, self.baseline_j, self.steady_j, self.markers_j, self.gaps_j
        return math.hypot(*parts, max(self.suspect_j, 0.0)) + self.all_disputed_j
