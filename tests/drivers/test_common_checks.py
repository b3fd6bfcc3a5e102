"""The checks of labd.testing, on the papers' instruments."""

import itertools
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from labd.testing import CHECKS, LocalDevice, Rig
from labd.virtual.emulators.battery import BatteryEmulator
from labd.virtual.emulators.km001 import Km001Emulator
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers.battery import Battery
from labd_drivers.cpu import Cpu
from labd_drivers.km001 import Km001
from labd_drivers.lindy import Lindy
from labd_drivers.lm35 import Lm35
from labd_drivers.powerspy2 import PowerSpy2
from labd_drivers.thermal_zone import ThermalZone
from tests.drivers.test_cpu import write_stat


@contextmanager
def powerspy2(load):
    with PowerSpyEmulator(load) as meter:
        settings = PowerSpy2.Settings(port=meter.port, interval=0.04)
        yield Rig(
            lambda: PowerSpy2(settings, None),
            meter.lose_byte,
            meter.vanish,
            leave_streaming=meter.leave_streaming,
            at_rest=lambda: not meter.streaming,
        )


@contextmanager
def km001(load):
    with Km001Emulator(load) as meter:
        yield Rig(
            lambda: Km001(Km001.Settings(), None, meter),
            meter.lose_byte,
            meter.vanish,
            leave_streaming=meter.leave_streaming,
            at_rest=lambda: not meter.claimed,
        )


@contextmanager
def lindy(_):
    # It reads whole watts.
    with LindyEmulator(Steady(watts=12)) as unit:
        settings = Lindy.Settings(url=unit.url, outlet=1, interval=0.04)
        yield Rig(lambda: Lindy(settings, None), unit.lose_byte, unit.vanish, load=12)


@contextmanager
def lm35(load, sketch=None, offsets=(2, 25, 28), **keys):
    with Lm35Emulator(load, interval_s=0.04, sketch=sketch) as board:
        settings = Lm35.Settings(port=board.port, interval=0.04, **keys)
        yield Rig(lambda: Lm35(settings, None), board.lose_byte, board.vanish, offsets=offsets)


@contextmanager
def thermal_zone(load):
    with tempfile.TemporaryDirectory() as sysfs:
        zone = Path(sysfs, "class/thermal/thermal_zone0")
        zone.mkdir(parents=True)
        (zone / "temp").write_text(f"{load.celsius * 1000:.0f}\n")
        device, settings = LocalDevice(sysfs), ThermalZone.Settings(interval=0.05)
        yield Rig(lambda: ThermalZone(settings, device), device.lose_byte, device.vanish, offsets=(1, 7))


@contextmanager
def battery(load):
    with tempfile.TemporaryDirectory() as sysfs, BatteryEmulator(load, Path(sysfs)):
        device, settings = LocalDevice(sysfs), Battery.Settings(interval=0.05)
        yield Rig(lambda: Battery(settings, device), device.lose_byte, device.vanish, offsets=(1, 11, 14))


@contextmanager
def cpu(_):
    """Its counters are played too, since this host's own load is anything but steady."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as kernel:
        root, stopped = Path(folder), threading.Event()
        (policy := root / "sys/devices/system/cpu/cpufreq/policy0").mkdir(parents=True)
        (policy / "scaling_cur_freq").write_text("1200000\n")
        (root / "proc").mkdir()
        write_stat(root, 0)

        def count():
            for rounds in itertools.count(1):
                if stopped.wait(0.01):
                    return
                write_stat(root, rounds)

        kernel.submit(count)
        device, settings = LocalDevice(str(root / "sys")), Cpu.Settings(interval=0.05)
        try:
            yield Rig(lambda: Cpu(settings, device), device.lose_byte, device.vanish, offsets=(12,), load=1.2e9)
        finally:
            stopped.set()


RIGS = {
    "powerspy2": powerspy2,
    "km001": km001,
    "lindy": lindy,
    "lm35": lm35,
    "sketch": partial(lm35, sketch="T={celsius:.1f}\n", offsets=(2, 4, 6), pattern=r"T=(\S+)", unit="degC"),
    "thermal-zone": thermal_zone,
    "battery": battery,
    "cpu": cpu,
}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)
def test_the_driver_passes(rig, check):
    check(rig)
