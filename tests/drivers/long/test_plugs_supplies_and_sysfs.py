"""Shelly plugs, SCPI instruments, RAPL and hwmon: the common checks, and whole runs."""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from labd.testing import CHECKS, LocalDevice, Rig
from labd.virtual.board import Board
from labd.virtual.emulators.hwmon import HwmonEmulator
from labd.virtual.emulators.rapl import RaplEmulator
from labd.virtual.emulators.scpi import ScpiEmulator, ScpiSerialPort
from labd.virtual.emulators.shelly import ShellyEmulator
from labd_drivers.hwmon import Hwmon
from labd_drivers.rapl import Rapl
from labd_drivers.scpi import Scpi
from labd_drivers.shelly import Shelly
from tests.cli.test_energy import assert_true_energy, device, marked
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal


@contextmanager
def shelly(load, generation):
    with ShellyEmulator(load, generation=generation, password="secret") as plug:
        settings = Shelly.Settings(url=plug.url, password="secret", interval=0.04)
        yield Rig(lambda: Shelly(settings, None), plug.lose_byte, plug.vanish)


@contextmanager
def supply_on_a_serial_line(load):
    with ScpiEmulator(load) as supply, ScpiSerialPort(supply) as line:
        settings = Scpi.Settings(resource=line.resource, profile="supply", interval=0.04)
        yield Rig(
            lambda: Scpi(settings, None),
            line.lose_byte,
            line.vanish,
            leave_streaming=lambda: setattr(line, "unfinished", b"OUTP OF"),
            at_rest=lambda: not supply.switched,
            offsets=(1, 2, 15),
        )


@contextmanager
def wt310(load):
    with ScpiEmulator(load, model="wt310") as meter:
        settings = Scpi.Settings(resource=meter.resource, profile="yokogawa-wt310", interval=0.1)
        yield Rig(
            lambda: Scpi(settings, None),
            meter.lose_byte,
            meter.vanish,
            at_rest=lambda: not meter.clients,
            offsets=(1, 18, 23),
        )


@contextmanager
def rapl(load):
    with tempfile.TemporaryDirectory() as sysfs, RaplEmulator(load, Path(sysfs), range_j=5, start_j=3) as zone:
        shell, settings = LocalDevice(sysfs), Rapl.Settings(interval=0.3)
        # On a busy host the emulator's file lags, which moves energy between neighbouring samples.
        yield Rig(lambda: Rapl(settings, shell), shell.lose_byte, zone.vanish, tolerance=0.05, noise=0.5, offsets=[12])


@contextmanager
def hwmon(load):
    with tempfile.TemporaryDirectory() as sysfs, HwmonEmulator(load, Path(sysfs), "ina3221") as chip:
        shell, settings = LocalDevice(sysfs), Hwmon.Settings(name="ina3221", label="VDD_GPU", interval=0.05)
        yield Rig(lambda: Hwmon(settings, shell), shell.lose_byte, chip.vanish, offsets=(2, 10, 14))


RIGS = {
    "shelly-1": partial(shelly, generation=1),
    "shelly-2": partial(shelly, generation=2),
    "scpi-supply": supply_on_a_serial_line,
    "scpi-wt310": wt310,
    "rapl": rapl,
    "hwmon": hwmon,
}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)
def test_the_common_checks(rig, check):
    check(rig)


def test_a_rapl_counter_that_wraps_every_two_seconds_over_a_serial_line(user):
    with (
        Board((8, 40)) as board,
        terminal("busybox", env=board.env) as port,
        RaplEmulator(board, board.sysfs, range_j=80, start_j=70),
    ):
        cpu = {"driver": "rapl", "zone": "package-0", "interval": "500ms"}
        user.write_lab(device(board, serial={"port": port}), {"cpu": cpu})
        run = user.run(baseline="2s", run=marked(6))
    assert_true_energy(run["spans"], board.loads, within=0.02)


def test_they_agree_with_the_board_and_store_no_password(user):
    with (
        Board((8, 40)) as board,
        sshd(board.env) as server,
        RaplEmulator(board, board.sysfs, range_j=120),
        HwmonEmulator(board, board.sysfs, "ina3221", volts=19),
        ShellyEmulator(board, password="hush-word", mean_s=1) as plug,
        ScpiEmulator(board, volts=12) as supply,
        ScpiEmulator(board, model="wt310") as analyser,
    ):
        own_profile = {"read": {"MEAS:VOLT?": "voltage", "MEAS:CURR?": "current"}}
        meters = {
            "cpu": {"driver": "rapl"},
            "gpu": {"driver": "hwmon", "name": "ina3221", "label": "VDD_GPU", "interval": "200ms"},
            "plug": {"driver": "shelly", "url": plug.url, "password": "hush-word"},
            "psu": {"driver": "scpi", "resource": supply.resource, "profile": own_profile, "interval": "200ms"},
            "wall": {"driver": "scpi", "resource": analyser.resource, "profile": "yokogawa-wt310", "interval": "250ms"},
        }
        user.write_lab(device(board, ssh=server.ssh), meters)
        run = user.run(baseline="3s", run=marked(6))
    assert [span["meter"] for span in run["spans"]] == list(meters)
    assert_true_energy(run["spans"], board.loads * len(meters), within=0.02)
    assert not supply.switched + plug.switched
    assert not any(b"hush-word" in path.read_bytes() for path in user.folder.glob("labd.db*") if path.is_file())
