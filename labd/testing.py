"""The checks that every driver must pass. They need no test framework, and fail with AssertionError.

A driver's author writes a context manager that starts an emulator of the meter on the load given, and yields a `Rig`:

    @contextmanager
    def rig(load):
        with MyEmulator(load) as meter:
            settings = MyDriver.Settings(port=meter.port)
            yield Rig(lambda: MyDriver(settings, LocalDevice()), meter.lose_byte, meter.vanish)

    for check in CHECKS:
        check(rig)

The checks wait for readings, so they are quick when the emulator gives ten or more a second.
"""

import os
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import numpy as np
import psutil

from labd.model import clock
from labd.model.errors import BenchError
from labd.model.instrument import Instrument
from labd.model.samples import Block
from labd.virtual.emulators.source import Steady
from labd.virtual.emulators.wire import SerialEmulator
from labd.virtual.local_device import LocalDevice

__all__ = ["CHECKS", "LocalDevice", "Rig", "SerialEmulator", "Steady"]

_LOAD = Steady(watts=2.5, celsius=42.5)
_STAMP_SLACK_S = 0.25
_T = TypeVar("_T")


@dataclass(frozen=True)
class Rig:
    """A `Rig` gives the checks a driver on an emulator, and the means to make that emulator fail."""

    make: Callable[[], Instrument]
    """A new, unopened driver on the emulator."""
    lose_byte: Callable[[int], object]
    """The next message lacks its byte at this offset. On a link of whole messages, it is cut short or spoiled."""
    vanish: Callable[[], object]
    """The meter goes away for good."""
    _: KW_ONLY
    leave_streaming: Callable[[], object] = lambda: None
    """Puts the meter as a client that crashed would leave it. Not needed if it always streams, or never does."""
    at_rest: Callable[[], bool] = lambda: True
    """Whether the meter has been stopped and released, if the emulator can tell."""
    load: float | None = None
    """What the main channel should read, where the rig could not use the load given."""
    tolerance: float = 0.005
    """Of the mean reading, as a fraction."""
    noise: float = 0.0
    """How much further a single reading may be off, as a fraction."""
    offsets: Sequence[int] = (2, 7, 20)
    """The bytes to lose, one after another. Include some of the reading's own."""
    patience_s: float = 20.0
    """The longest wait for anything, such as the error that follows `vanish`."""


_RigFactory = Callable[[Steady], AbstractContextManager[Rig]]


def known_load(start_rig: _RigFactory) -> None:
    """A second of a steady load gives its energy (or temperature), stamped by labd's clock at the stated pace."""
    with start_rig(_LOAD) as rig, _driving(rig) as driver:
        driver.open()
        driver.read_for(1.0)
        driver.check_readings()


def left_streaming(start_rig: _RigFactory) -> None:
    """A meter that is already sending gives true readings, and no backlog passes for new."""
    with start_rig(_LOAD) as rig:
        rig.leave_streaming()
        time.sleep(0.3)
        with _driving(rig) as driver:
            driver.open()
            driver.read_for(0.2)
            driver.check_readings()


def lost_byte(start_rig: _RigFactory) -> None:
    """It never gives a wrong value, on any channel, and reading goes on."""
    with start_rig(_LOAD) as rig, _driving(rig) as driver:
        driver.open()
        driver.read_for(0.1)
        before = {name: Block.joined(name, blocks).values for name, blocks in driver.blocks.items()}
        for offset in rig.offsets:
            rig.lose_byte(offset)
            driver.read_for(0.1)
        driver.check_readings()
        for name, sound in before.items():
            values = Block.joined(name, driver.blocks[name]).values
            margin = (rig.tolerance + rig.noise) * np.abs(sound).max() + np.ptp(sound)
            wrong = values[np.abs(values - np.median(sound)) > margin]
            _require(not len(wrong), f"{name} read {wrong[:3]} after a lost byte, and {np.median(sound):g} before")


def vanished_meter(start_rig: _RigFactory) -> None:
    """`read` raises BenchError in time, and so does a new `open`. `close` is safe after either."""
    with start_rig(_LOAD) as rig:
        with _driving(rig) as driver:
            driver.open()
            driver.read_for(0.1)
            rig.vanish()
            with suppress(BenchError):
                for _ in _until(rig, "read raised no BenchError after the meter vanished"):
                    driver.read()
            driver.check_readings()
        with _driving(rig) as driver, suppress(BenchError):
            driver.open()
            for _ in _until(rig, "neither open nor read raised BenchError with no meter there"):
                driver.read()


def clean_close(start_rig: _RigFactory) -> None:
    """`close` is safe before `open` and twice, and leaves no thread, file or process, and the meter at rest."""
    with start_rig(_LOAD) as rig:
        with _driving(rig):
            pass
        # A library may keep something from its first use on, so only the second use is judged.
        for judged in (False, True):
            with _driving(rig) as driver:
                before = _resources()
                driver.open()
                driver.read_for(0.1)
                driver.close()
                for _ in _until(rig, "the meter was not at rest after close"):
                    if rig.at_rest():
                        break
                    time.sleep(0.01)
                for kind, held in before.items() if judged else ():
                    for _ in _until(rig, f"close left a {kind} behind"):
                        if _resources()[kind] <= held:
                            break
                        time.sleep(0.01)


CHECKS = (known_load, left_streaming, lost_byte, vanished_meter, clean_close)


class _Driving:
    """Calls one driver in a thread of its own, as labd does, and keeps what it reads."""

    def __init__(self, rig: Rig, thread: ThreadPool) -> None:
        self.blocks: dict[str, list[Block]] = defaultdict(list)
        self._rig = rig
        self._thread = thread
        self._instrument = rig.make()

    def open(self) -> None:
        self._opened = clock.now()
        self._channels = {channel.name: channel for channel in self._call(self._instrument.open).channels}
        _require(bool(self._channels), "open described no channel")
        self._main = next(iter(self._channels.values()))

    def close(self) -> None:
        self._call(self._instrument.close)

    def read(self) -> None:
        blocks = self._call(self._instrument.read)
        slack = clock.nanoseconds(_STAMP_SLACK_S)
        for block in blocks:
            name, times = block.channel, block.times
            _require(name in self._channels, f"open did not describe the channel {name}")
            _require(times.shape == block.values.shape, f"{name} has not as many times as values")
            _require(bool(np.isfinite(block.values).all()), f"{name} has a value that is not a number. Leave it out")
            if len(times):
                timely = self._opened - slack <= times[0] and times[-1] <= clock.now() + slack
                _require(timely, f"{name} is stamped before open, or in the future. Use clock.now()")
                last = self.blocks[name][-1].times[-1] if self.blocks[name] else times[0]
                _require(bool((np.diff(times, prepend=last) >= 0).all()), f"the stamps of {name} go back")
                self.blocks[name].append(block)

    def read_for(self, seconds: float) -> None:
        """Until the main channel has three samples from now on, that cover `seconds`, and is up to date."""
        start, name = clock.now(), self._main.name
        fresh = clock.nanoseconds(2 * _STAMP_SLACK_S + self._main.interval_s)
        for _ in _until(self._rig, f"the readings of {name} stopped, or their stamps fell behind"):
            self.read()
            times = Block.joined(name, self.blocks[name]).times
            times = times[times >= start]
            if len(times) >= 3 and np.ptp(times) >= clock.nanoseconds(seconds) and clock.now() - times[-1] < fresh:
                return

    def check_readings(self) -> None:
        rig, main = self._rig, self._main
        true = rig.load or (_LOAD.celsius if main.quantity == "temperature" else _LOAD.watts)
        samples = Block.joined(main.name, self.blocks[main.name])
        seconds = (samples.times - samples.times[0]) / clock.SECOND
        wrong = samples.values[np.abs(samples.values / true - 1) > rig.tolerance + rig.noise]
        _require(not len(wrong), f"{main.name} read {wrong[:3]}, and the truth is {true:g}")
        if main.kind == "mean":
            mean = np.average(samples.values[1:], weights=np.diff(seconds))
        else:
            mean = np.trapezoid(samples.values, seconds) / seconds[-1]
        _require(
            abs(float(mean) / true - 1) <= rig.tolerance, f"{main.name} averaged {mean:g}, and the truth is {true:g}"
        )
        due = (clock.now() - self._opened) / clock.SECOND / main.interval_s
        _require(
            len(seconds) <= 1.25 * due + 2,
            f"{len(seconds)} samples came where {due:.0f} were due. Drop a backlog, and check interval_s",
        )

    def _call(self, method: Callable[[], _T]) -> _T:
        result = self._thread.apply_async(method)
        result.wait(self._rig.patience_s)
        _require(result.ready(), f"{method.__name__} did not return within {self._rig.patience_s:g} s")
        return result.get()


@contextmanager
def _driving(rig: Rig) -> Iterator[_Driving]:
    with ThreadPool(1) as thread:
        driver = _Driving(rig, thread)
        try:
            yield driver
        except BaseException as error:
            with suppress(Exception):
                driver.close()
            if isinstance(error, Exception) and not isinstance(error, AssertionError):
                raise AssertionError(f"the driver raised {error!r}") from error
            raise
        try:
            driver.close()
            driver.close()
        except Exception as error:
            raise AssertionError(f"close raised {error!r}") from error


def _resources() -> Mapping[str, set[object]]:
    process, files = psutil.Process(), set[object]()
    for name in range(2048) if sys.platform == "win32" else os.listdir("/dev/fd"):  # noqa: PTH208
        with suppress(OSError):
            files.add((name, os.fstat(int(name)).st_ino))
    return {"thread": set(threading.enumerate()), "process": set(process.children(recursive=True)), "file": files}


def _until(rig: Rig, problem: str) -> Iterator[None]:
    """For a loop that fails unless it is left in time."""
    give_up = time.monotonic() + rig.patience_s
    while time.monotonic() < give_up:
        yield
    raise AssertionError(f"{problem} (waited {rig.patience_s:g} s)")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)
