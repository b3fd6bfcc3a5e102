"""Keeps a command, and all that it starts, on some of the device's cores."""

from labd.model.cpu import format_cpus, parse_cpus
from labd.model.errors import TrialError
from labd.target.device import Device, ScriptError
from labd.target.firmware import Firmware
from labd.target.shell.invocation import pinning

_ALLOWED = 'while read -r key value; do [ "$key" != Cpus_allowed_list: ] || echo "$value"; done </proc/self/status'


async def check_pinning(device: Device | Firmware, cpus: frozenset[int]) -> None:
    """The kernel leaves out a core that is absent, offline or another cpuset's, and says nothing."""
    script = f"command -v taskset >/dev/null || exit 1; {_ALLOWED}; {pinning(cpus)} 2>/dev/null; {_ALLOWED}"
    try:
        usual, pinned = (await device.output(script, root=False)).split()
    except ScriptError:
        raise TrialError("pin_cpus: the device has no taskset. Install util-linux, or leave pin_cpus out.") from None
    if parse_cpus(pinned) != cpus:
        raise TrialError(
            f"pin_cpus: the device cannot run a command on all of {format_cpus(cpus)}. Choose from {usual}."
        )
