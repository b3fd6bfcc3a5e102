"""Notices when labd itself could not stamp what arrived."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from labd.host import timers
from labd.model import clock
from labd.model.records import Holdup

_TICK_S = 0.05
_HARMLESS_S = 0.04


@contextmanager
def noting_stalls() -> Iterator[list[Holdup]]:
    """The list grows whenever the event loop wakes late: the host was busy or suspended, or labd was stopped."""
    loop, stalls = asyncio.get_running_loop(), list[Holdup]()
    woke, awake_s = clock.now(), timers.awake_s()
    timer: asyncio.TimerHandle
    is_catching_up = False

    def tick() -> None:
        nonlocal woke, awake_s, timer, is_catching_up
        before, woke, awake_before_s, awake_s = woke, clock.now(), awake_s, timers.awake_s()
        passed_s = (woke - before) / clock.SECOND
        # What waited during a stall is read only after the tick that saw it.
        if is_catching_up:
            stalls[-1] = stalls[-1]._replace(last=woke)
        if is_catching_up := passed_s > _TICK_S + _HARMLESS_S:
            was_suspended = awake_s - awake_before_s < passed_s / 2
            stalls.append(Holdup("suspension" if was_suspended else "stall", before, before, woke))
        timer = loop.call_later(_TICK_S, tick)

    timer = loop.call_later(_TICK_S, tick)
    try:
        yield stalls
    finally:
        timer.cancel()
        tick()
        timer.cancel()
