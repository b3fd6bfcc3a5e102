"""What the measuring process needs of the host's timers."""

import ctypes
import sys
import time


def wake_promptly() -> None:
    """A thread that waits its turn to stamp a sample should wait 1 ms, not Python's usual 5 or Windows's 15.6."""
    sys.setswitchinterval(0.001)
    if sys.platform == "win32":
        ctypes.windll.winmm.timeBeginPeriod(1)


def awake_s() -> float:
    """A clock that stands still while the host is suspended."""
    if sys.platform == "win32":
        ticks = ctypes.c_ulonglong()
        ctypes.windll.kernel32.QueryUnbiasedInterruptTime(ctypes.byref(ticks))
        return ticks.value / 1e7
    return time.monotonic()
