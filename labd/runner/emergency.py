"""What follows when the guard trips."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext
from typing import Any, NoReturn

from labd.bench.connected import ConnectedBench
from labd.bench.machines import on_machine
from labd.model.errors import LimitError
from labd.runner.recovery import switch_power
from labd.runner.tasks import first_of, uninterrupted

LOOK_EVERY_S = 0.05
COOLING_S = 30.0
_GRACE_S = 2.0
_NEW_BREACH_AFTER_S = 300.0


async def guarded(work: Coroutine[Any, Any, None], bench: ConnectedBench, *, has_workloads: bool = True) -> None:
    """Cancels `work` when a limit is passed, and raises LimitError with how the device was made safe.

    The benches that run its services are guarded too, each with its own limits and switch.
    """
    making_safe: list[asyncio.Task[str]] = []

    def make_safe(hot: ConnectedBench) -> None:
        is_working = has_workloads and (hot.busy or hot.has_device)
        making_safe.append(asyncio.create_task(_stop_workload(hot) if is_working else _cut_unless_falling(hot)))

    def look(*, at_sensors: bool) -> None:
        for each in (bench, *bench.machines.benches.values()):
            try:
                with nullcontext() if each is bench else on_machine(each.definition.name):
                    each.check_limits() if at_sensors else each.guard.check()
            except LimitError:
                # Beside the cancelling of the work, which takes long just when the device will not stop.
                make_safe(each)
                raise

    async def watch() -> NoReturn:
        while True:
            # With no workload, a sensor that is lost endangers nothing, and whoever opens it reports it.
            look(at_sensors=has_workloads)
            await asyncio.sleep(LOOK_EVERY_S)

    try:
        await first_of(watch(), work)
        look(at_sensors=False)
    except LimitError as error:
        if not making_safe:
            make_safe(bench)
        await uninterrupted(asyncio.wait(making_safe))
        raise LimitError(f"{error} {making_safe[0].result()}") from None


async def keep_guarding(
    bench: ConnectedBench, tell: Callable[[LimitError], Awaitable[None]], cooling_until: float = 0.0
) -> NoReturn:
    """For a bench with no run. `tell` hears of a breach, and not again while it lasts unless more is done about it.

    A workload that was stopped may have left the device past its limit, which is borne until `cooling_until`.
    """
    guard, told, breached_at = bench.guard, set[str](), 0.0
    while True:
        while guard.past_limit_now() and time.monotonic() < cooling_until:
            await asyncio.sleep(LOOK_EVERY_S)
        guard.forget_breach()
        breach = await _next_breach(bench)
        if time.monotonic() - breached_at > _NEW_BREACH_AFTER_S:
            told.clear()
        outcome = await _cut_unless_falling(bench)
        if outcome not in told:
            told.add(outcome)
            await tell(LimitError(f"{breach} {outcome}"))
        breached_at = time.monotonic()
        cooling_until = breached_at + COOLING_S


async def _next_breach(bench: ConnectedBench) -> LimitError:
    try:
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            bench.guard.check()
    except LimitError as breach:
        return breach


async def _stop_workload(bench: ConnectedBench) -> str:
    deadline = time.monotonic() + _GRACE_S
    while bench.busy and time.monotonic() < deadline:
        await asyncio.sleep(LOOK_EVERY_S)
    if not bench.busy:
        return "The workload was stopped."
    if cause := await _cut_power(bench):
        return f"The workload did not stop in {_GRACE_S:g} s, and {cause}. It may still be running: go and look."
    return f"The workload would not stop, so {bench.switch} cut the power. Switch it on again by hand."


async def _cut_unless_falling(bench: ConnectedBench) -> str:
    """With no workload to stop, as in a boot, only the power is left. A device that is cooling down keeps it."""
    past = bench.guard.past_limit_now()
    while past and bench.switch:
        await asyncio.sleep(max(_GRACE_S, *(1.5 * channel.interval_s for channel in past)))
        before, past = past, bench.guard.past_limit_now()
        if any(reading >= before.get(channel, reading) for channel, reading in past.items()):
            break
    if not past:
        return "No workload was running."
    if cause := await _cut_power(bench):
        return f"No workload was running, and {cause}. Go and look."
    return f"No workload was running, and it did not fall, so {bench.switch} cut the power. Switch it on again by hand."


async def _cut_power(bench: ConnectedBench) -> str | None:
    """Gives the cause if it could not."""
    if not bench.switch:
        return "the bench has no switch"
    problem = await switch_power(bench, on=False)
    return f"the power could not be cut ({problem})" if problem else None
