"""Waits for a device's services to start, since it takes a login before that, and their work would be measured."""

import asyncio
import time

from labd.target.device import Device

_ASK = "systemctl is-system-running 2>/dev/null; cat /proc/uptime"
_ASK_EVERY_S = 1.0


async def wait_for_end_of_boot(device: Device, longest_s: float) -> bool:
    """Whether it is known to have ended. A start that has taken over `longest_s` is stuck, and is not waited for."""
    deadline = time.monotonic() + longest_s
    while True:
        *state, uptime, _ = (await device.output(_ASK, root=False)).split()
        if state not in (["initializing"], ["starting"]) or float(uptime) > longest_s or time.monotonic() > deadline:
            return state in (["running"], ["degraded"])
        await asyncio.sleep(_ASK_EVERY_S)
