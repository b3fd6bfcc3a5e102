"""The one clock that stamps samples and markers."""

import sys
import time

SECOND = 1_000_000_000

# Each of these counts on while the host is suspended, as the device does. Python's monotonic clock does not on Linux
# and macOS, and on Windows it ticks every 15.6 ms.
if sys.platform == "win32":
    _read = time.perf_counter_ns
else:
    STEADY: int = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)

    def _read() -> int:
        return time.clock_gettime_ns(STEADY)


WALL_OFFSET = time.time_ns() - _read()


def steady() -> int:
    """Nanoseconds from a moment that all the processes of this host share."""
    return _read()


def now() -> int:
    """Unix nanoseconds. Tied to wall time once, so a step of the wall clock changes no result."""
    return _read() + WALL_OFFSET


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def in_utc(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment // SECOND))
