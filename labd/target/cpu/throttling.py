"""Whether the device slowed its CPU by itself, as far as its kernel tells."""

from collections.abc import Sequence

Signs = dict[str, str]
"""The contents of files, by their paths in sysfs."""

# Counters first: they also show what was over by the time they are read.
SCRIPT = """for file in devices/system/cpu/cpu*/thermal_throttle/*_throttle_count \
devices/platform/*firmware/get_throttled devices/platform/*/*firmware/get_throttled
do show "${file%/*}" "${file##*/}"; done
for folder in class/thermal/cooling_device* class/hwmon/*; do
kind=; read -r kind <"$folder/type" || read -r kind <"$folder/name"; case $kind in
*cpufreq*|Processor|intel_powerclamp) show "$folder" stats/total_trans; show "$folder" cur_state;;
rpi_volt) show "$folder" in0_lcrit_alarm;; esac; done"""

PI_POLL_S = 2.1
"""How often a Pi's voltage driver fetches the firmware's flags, and clears them. sysfs shows what it last fetched."""

_FLAGS, _ALARM = "get_throttled", "in0_lcrit_alarm"
_PI_CAUSES = ("under-voltage", "a capped frequency", "throttling", "its soft temperature limit")
_PI_NOW, _PI_EARLIER = 0b1111, 16  # each cause has a bit for now, and one 16 higher for "since they were cleared"


def throttled(before: Signs, after: Signs) -> str | None:
    """The kernel's sign that shows it."""
    for file, value in after.items():
        if not file.endswith((_FLAGS, _ALARM)) and value != before.get(file, value):
            return f"{file} went from {before[file]} to {value}"
    return cooling(after)


def cooling(signs: Signs) -> str | None:
    """The sign that a thermal limit holds the CPU back now."""
    active = (file for file, value in signs.items() if file.endswith("cur_state") and value.isdigit() and int(value))
    return next((f"{file} reads {signs[file]}" for file in active), None)


def pi_file(signs: Signs) -> str | None:
    """Where a Pi shows its firmware's flags. A mainline kernel has only the one for under-voltage."""
    return next((file for name in (_FLAGS, _ALARM) for file in signs if file.endswith(name)), None)


def is_polled(signs: Signs) -> bool:
    """Without the voltage driver, nothing clears the flags of what happened since the boot."""
    return any(file.endswith(_ALARM) for file in signs)


def pi_causes(readings: Sequence[str], *, polled: bool) -> str | None:
    """What the firmware reported in these readings of `pi_file`."""
    seen, earlier = 0, 0 if polled else int(readings[0], 16)
    for flags in (int(reading, 16) for reading in readings):
        seen |= flags & _PI_NOW | (flags & ~earlier) >> _PI_EARLIER
        earlier &= flags
    return " and ".join(cause for bit, cause in enumerate(_PI_CAUSES) if seen >> bit & 1) or None
