"""The rigs of the USB-C and Bluetooth meters, for the common checks and for whole runs."""

import json
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from labd.model import clock
from labd.testing import Rig
from labd.virtual.emulators.atorch import AtorchEmulator
from labd.virtual.emulators.km003c import Km003cEmulator
from labd.virtual.emulators.tc66c import Tc66cEmulator
from labd_drivers import _bluetooth_le
from labd_drivers.atorch import Atorch
from labd_drivers.km003c import Km003c
from labd_drivers.tc66c import Tc66c
from tests.rigs.bluez import ATORCH, TC66C_NEWER, Radio, bluez
from tests.rigs.needs import outside_data

ADDRESS = "C4:A9:B8:3A:5D:01"
IDLE_W, BUSY_W = 1.0, 4.0


def captured(name):
    return [json.loads(line) for line in outside_data(f"captures/{name}.jsonl").read_text().splitlines()]


@contextmanager
def km003c(load, **keys):
    with Km003cEmulator(load) as meter:
        yield Rig(
            lambda: Km003c(Km003c.Settings(**keys), None, meter),
            meter.lose_byte,
            meter.vanish,
            leave_streaming=meter.leave_streaming,
            at_rest=lambda: meter.kernel_driver and not meter.claimed and not meter.period_ms,
            offsets=(0, 1, 5, 13, 17),
        )


@contextmanager
def tc66c_serial(load):
    with Tc66cEmulator(load) as meter:
        settings = Tc66c.Settings(port=meter.port)
        yield Rig(
            lambda: Tc66c(settings, None),
            meter.lose_byte,
            meter.vanish,
            leave_streaming=meter.leave_streaming,
            offsets=(50, 191),
        )


def tc66c_bluetooth(load):
    meter = Tc66cEmulator(load, bluetooth=True)
    return _over_the_air(Tc66c, Tc66c.Settings(address=ADDRESS), meter, TC66C_NEWER, (50,))


def atorch(load, checksum=True):
    """Five times as fast as a real one."""
    settings = Atorch.Settings(address=ADDRESS, checksum=checksum).model_copy(update={"interval": 0.2})
    meter = AtorchEmulator(load, checksum=checksum, interval_s=0.2)
    return _over_the_air(Atorch, settings, meter, ATORCH, (0, 5, 8))


@contextmanager
def _over_the_air(driver, settings, meter, gatt, offsets):
    def vanish():
        meter.vanish()
        stack.enter_context(mock.patch.object(_bluetooth_le, "_SEARCH_S", 0.2))

    with meter, ExitStack() as stack:
        # It begins as a client that was killed leaves it: connected, and so not advertising.
        radio = Radio("meter", ADDRESS, gatt, meter.port, connected=True)
        stack.enter_context(bluez(radio))
        yield Rig(
            lambda: driver(settings, None),
            meter.lose_byte,
            vanish,
            at_rest=lambda: not radio.connected,
            offsets=offsets,
        )


@dataclass
class Stepped:
    """A load that goes from idle to busy, and back, at the wall times in a file."""

    path: Path

    def busy(self):
        shift = clock.now() - time.time_ns()
        edges = [int(line) + shift for line in self.path.read_text().split()]
        return list(zip(edges[::2], [*edges[1::2], 2**62], strict=False))

    def power(self, at):
        return BUSY_W if any(start <= at < end for start, end in self.busy()) else IDLE_W

    def energy(self, start, end):
        busy = sum(max(min(end, off) - max(start, on), 0) for on, off in self.busy())
        return (IDLE_W * (end - start) + (BUSY_W - IDLE_W) * busy) / clock.SECOND
