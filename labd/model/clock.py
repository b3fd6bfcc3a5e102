"""The one clock that stamps samples and markers."""

import time

SECOND = 1_000_000_000

# Linux's monotonic clock stands still while the host is suspended, and the device does not.
STEADY: int = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
WALL_OFFSET = time.time_ns() - time.clock_gettime_ns(STEADY)


def steady() -> int:
    """Nanoseconds from a moment that all the processes of this host share."""
    return time.clock_gettime_ns(STEADY)


def now() -> int:
    """Unix nanoseconds. Tied to wall time once, so a step of the wall clock changes no result."""
    return time.clock_gettime_ns(STEADY) + WALL_OFFSET


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def in_utc(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment // SECOND))
