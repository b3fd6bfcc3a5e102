"""The closed list of doubts that a result can carry."""

from dataclasses import dataclass
from enum import StrEnum


class Flag(StrEnum):
    GAP = "gap"
    FEW_SAMPLES = "few-samples"
    BUSY_EDGES = "busy-edges"
    UNEVEN_LOAD = "uneven-load"
    NO_BASELINE = "no-baseline"
    UNSTABLE_BASELINE = "unstable-baseline"
    BELOW_RESOLUTION = "below-resolution"
    NEGATIVE_ENERGY = "negative-energy"
    STALE = "stale"
    OVER_RANGE = "over-range"
    UNCALIBRATED = "uncalibrated"
    LATE_MARKERS = "late-markers"
    DOUBTFUL_OPS = "doubtful-ops"
    DOUBTFUL_METER = "doubtful-meter"
    DOUBTFUL_OFFSET = "doubtful-offset"
    SHORT_WINDOW = "short-window"
    THROTTLED = "throttled"
    CPU_DIFFERS = "cpu-differs"
    NOT_COOLED = "not-cooled"
    OUTLIER = "outlier"
    SLOW_FIRST = "slow-first"
    DRIFT = "drift"
    TIME_BACKWARDS = "time-backwards"
    COUNTER_WRAP = "counter-wrap"
    CUT_OFF = "cut-off"
    IMPLAUSIBLE = "implausible"


@dataclass(frozen=True)
class Doubt:
    flag: Flag
    advice: str
    """One sentence: what was seen and what to do, with a number where there is one."""
