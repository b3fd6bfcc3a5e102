"""Switches a bench's power. Nothing but the switch is opened, since the device may be off or hung."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from typing import NoReturn

from labd.bench.board import HeldBoard
from labd.bench.guard import LimitGuard
from labd.bench.locks import locked
from labd.bench.opening import AccessOnceOpen, NotConnected
from labd.bench.recorder import blocks_of, channels_of
from labd.model.errors import BenchError, InputError, LimitError
from labd.model.instrument import DeviceAccess, Instrument, Switch
from labd.model.samples import Channel
from labd.spec.definition import BenchDefinition
from labd.spec.plug_ins import load_driver


def switch_bench(bench: BenchDefinition, action: str, off_s: float | None, say: Callable[[str], None]) -> None:
    """`action` is on, off or cycle. A cycle that is interrupted still ends with the power on."""
    name = bench.settings.switch
    if not (name or bench.settings.device.is_shared):
        able = [each for each, entry in bench.settings.instruments.items() if not entry.settings.cannot_switch()]
        mend = (
            f"Add `switch: {able[0]}` to it" if able else "Add an instrument that can switch, and name it as `switch`"
        )
        raise InputError(f"{bench.name} has no switch. {mend} in the lab file.")
    holder = f"labd power {bench.name} {action}"
    off_s = bench.settings.recovery.off if off_s is None else off_s
    board = HeldBoard(bench)
    with locked(bench.resources(), holder), asyncio.Runner() as loop:
        try:
            loop.run(board.take())
            if name:
                _switch_instrument(bench, name, action, off_s, say)
            else:
                _switch(board.name, lambda on: loop.run(board.set_power(on)), action, lambda: time.sleep(off_s), say)
        finally:
            loop.run(board.release())


def _switch(
    name: str, set_power: Callable[[bool], None], action: str, wait: Callable[[], None], say: Callable[[str], None]
) -> None:
    try:
        if action != "on":
            set_power(False)
            say(f"off, through {name}.")
        if action == "cycle":
            wait()
    finally:
        if action != "off":
            set_power(True)
            say(f"on, through {name}.")


def _switch_instrument(
    bench: BenchDefinition, name: str, action: str, off_s: float, say: Callable[[str], None]
) -> None:
    with _opened(bench, name) as (instrument, channels):
        assert isinstance(instrument, Switch)
        if action == "off" or not getattr(instrument, "powers_only_while_open", False):
            _switch(name, instrument.set_power, action, lambda: time.sleep(off_s), say)
            return
        try:
            _switch(name, instrument.set_power, action, lambda: _read_for(off_s, instrument), say)
            say(f"{name} gives power only while its port is open. Holding it until Ctrl-C, which ends the power.")
            own = [each for each in bench.settings.limits.items() if each[0].partition(".")[0] == name]
            _hold(name, instrument, LimitGuard(lambda: own, lambda: channels))
        finally:
            # A lost port takes no command, and what ended the hold says more.
            with suppress(BenchError):
                instrument.set_power(False)
                say(f"off, through {name}.")


def _hold(name: str, instrument: Instrument, guard: LimitGuard) -> NoReturn:
    guard.verify()
    while True:
        for block in blocks_of(name, instrument.read()):
            guard.see(block)
        guard.check()


def _read_for(seconds: float, streaming: Instrument) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        streaming.read()


@contextmanager
def _opened(bench: BenchDefinition, name: str) -> Iterator[tuple[Instrument, list[Channel]]]:
    entry = bench.settings.instruments[name]
    no_device: Future[DeviceAccess] = Future()
    no_device.set_exception(NotConnected())
    access = AccessOnceOpen(bench.settings.device.sysfs, no_device, name, set())
    try:
        with closing(load_driver(entry.driver)(entry.settings, access)) as instrument:
            stays_shut = getattr(instrument, "switches_unopened", False)
            yield instrument, [] if stays_shut else channels_of(name, entry, instrument.open())
    except (BrokenPipeError, InputError, LimitError):
        raise
    except Exception as error:
        # A driver may be anyone's, and may raise anything.
        cause = str(error) if isinstance(error, BenchError) else repr(error)
        raise BenchError(f"{name} ({entry.driver}): {cause}") from None
