import asyncio
import time
from pathlib import Path

from labd.bench.connected import ConnectedBench
from labd.bench.opening import may_pass
from labd.model.errors import BenchError
from labd.runner.journal import Journal
from labd.runner.tasks import uninterrupted

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0
_MOST_CYCLES = 2
_CALL_AFTER_S = 60.0
_BOOT_ENDS_S = 60.0
"""Until its boot has ended, a device may refuse a sound login, or lack a sensor."""
_SWITCH_TRIES = 3


class Recovery:
    """Brings a bench back after a fault, the gentlest way first: it waits, reconnects, and at last cycles the power."""

    def __init__(self, bench: ConnectedBench, folder: Path, journal: Journal) -> None:
        self._bench = bench
        self._folder = folder
        self._journal = journal
        self._settings = bench.definition.settings

    async def recover(self, trial: int) -> bool:
        """Whether the device was connected anew without having restarted. Raises BenchError on giving up."""
        before, began = self._bench.device, time.monotonic()
        cycles = await self._reopen(trial, panicked=before.panicked)
        device = self._bench.device
        restarted = bool(cycles) or device.boot_id != before.boot_id
        what = (
            "The bench is back"
            if device is before
            else "The device restarted, and is set up again"
            if restarted
            else "Reconnected, and ended what was left running"
        )
        self._journal.note("recovery", f"{what}, after {time.monotonic() - began:.0f} s.", trial)
        return device is not before and not restarted

    async def _reopen(self, trial: int, *, panicked: bool) -> int:
        """Gives the number of power cycles that it took."""
        waits, has_switch = self._settings.recovery, bool(self._bench.switch)
        began = time.monotonic()
        device_due = began + (waits.reconnect if has_switch else waits.boot)
        cycles, pause, called, refused_from = 0, _FIRST_PAUSE_S, False, 0.0
        while True:
            if (
                has_switch
                and not self._bench.has_device
                and cycles < _MOST_CYCLES
                and (time.monotonic() > device_due or (panicked and not cycles))
            ):
                await self._bench.close_device()
                await uninterrupted(self._cycle_power(trial))
                cycles, pause, device_due = cycles + 1, _FIRST_PAUSE_S, time.monotonic() + waits.boot
            try:
                await self._bench.open(self._folder, booting=panicked or cycles > 0)
                return cycles
            except BenchError as error:
                cause = error
            waited = time.monotonic() - began
            if may_pass(cause):
                refused_from = waited
            elif waited - refused_from > _BOOT_ENDS_S:
                raise cause
            is_spent = time.monotonic() > device_due and (not has_switch or cycles == _MOST_CYCLES)
            awaits_instrument = self._bench.has_device or self._bench.lacks_power
            if waited > waits.instrument if awaits_instrument else is_spent:
                raise BenchError(f"{cause}\n  It did not come back in {waited:.0f} s.")
            if waited > min(_CALL_AFTER_S, waits.instrument / 2) and not called:
                called = True
                await self._journal.call_for_a_person(f"Still waiting after {waited:.0f} s. {cause}", trial)
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_S)

    async def _cycle_power(self, trial: int) -> None:
        simulator = self._settings.device.simulator
        mend = f"{simulator} is reset" if simulator else f"its power is cycled through {self._bench.switch}"
        self._journal.note("fault", f"The device does not answer, so {mend}.", trial)
        for on in (False, True):
            await asyncio.sleep(self._settings.recovery.off * (on and not simulator))
            if problem := await switch_power(self._bench, on):
                self._journal.note(
                    "fault", f"The power could not be switched {'on' if on else 'off'}: {problem}", trial
                )


async def switch_power(bench: ConnectedBench, on: bool) -> BenchError | None:
    problem = None
    for _ in range(_SWITCH_TRIES):
        try:
            await bench.set_power(on)
            return None
        except BenchError as error:
            problem = error
    return problem
