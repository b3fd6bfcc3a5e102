"""The shell loop that repeats a step on the device, at the least cost that its shell allows."""

import re
from collections.abc import Callable

# A pipe that is open at both ends never delivers, so `read -t` on it waits without starting a process.
_OPEN_SILENT_PIPE = "exec 4<<END\n.\nEND\n[ -p /proc/self/fd/4 ] && exec 5<>/proc/self/fd/4 && read -r _ <&5"
_TIMED_OUT = re.compile(r"waited (1|142)")


def shell_loop(step: str, interval_s: float, output: Callable[[str], str]) -> str | None:
    """`output` runs a script on the device. None if the interval has a fraction, which the device cannot wait."""
    seconds = f"{interval_s:.3f}".rstrip("0").rstrip(".")
    # dash has no read -t, and in some shells a here-document is no pipe.
    trial = f'({_OPEN_SILENT_PIPE} && {{ read -r -t 0.01 _ <&5; echo "waited $?"; }}) 2>&1; :'
    if _TIMED_OUT.fullmatch(output(trial).strip()):
        return f"{_OPEN_SILENT_PIPE} && while {step}; do read -r -t {seconds} _ <&5; done"
    if "." in seconds and "refused" in output("sleep 0.01 2>/dev/null || echo refused"):
        return None
    return f"while {step} && sleep {seconds}; do :; done"
