from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model import clock
from labd.virtual.emulators.source import Steady
from labd.virtual.emulators.tc66c import Tc66cEmulator
from labd_drivers import _bluetooth_le
from labd_drivers.tc66c import BLUETOOTH_REQUEST, Tc66c, decode
from tests.drivers.support import collect, failure_to_open, failure_to_read, opened, refusal
from tests.drivers.usb_meters import ADDRESS, captured
from tests.rigs.bluez import ATORCH, TC66C_NEWER, TC66C_OLDER, Radio, bluez, private_bus


def test_a_real_reply_gives_the_recorded_values():
    (row,) = captured("tc66c/poll")
    assert BLUETOOTH_REQUEST.hex() == row["request"]
    keys = ("power_w", "voltage_v", "current_a", "product", "firmware", "serial")
    assert decode(bytes.fromhex(row["response"])) == tuple(row["expect"][key] for key in keys)


def test_a_real_reply_with_any_byte_wrong_or_lost_gives_nothing():
    reply = bytes.fromhex(captured("tc66c/poll")[0]["response"])
    for at in range(len(reply)):
        assert decode(reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :]) is None
        assert decode(reply[:at] + reply[at + 1 :]) is None
    assert decode(reply[64:] + reply[:64]) is None


@given(st.binary(min_size=190, max_size=194))
def test_noise_gives_nothing(reply):
    assert decode(reply) is None


@pytest.mark.parametrize(("gatt", "piece"), [(TC66C_OLDER, 20), (TC66C_NEWER, 192), (TC66C_NEWER, 7)])
def test_both_radios_through_bleak_and_a_link_that_drops(gatt, piece):
    with Tc66cEmulator(Steady(2.5), bluetooth=True) as meter, bluez(Radio("TC66C", ADDRESS, gatt, meter.port, piece)):
        with opened(Tc66c, address=ADDRESS.lower()) as (driver, description):
            assert set(collect(driver, 2)[1]) == {2.5}
            meter.vanish()
            assert f"the link to {ADDRESS} was lost" in failure_to_read(driver)
        meter.reappear()
        with opened(Tc66c, address=ADDRESS) as (driver, _):
            assert set(collect(driver, 1)[1]) == {2.5}
    assert description.identity == {"model": "TC66", "firmware": "1.18", "serial": "7"}


def test_two_meters_open_at_once():
    def measure(radio):
        with closing(Tc66c(Tc66c.Settings(address=radio.address), None)) as driver:
            driver.open()
            return set(collect(driver, 2)[1])

    with Tc66cEmulator(Steady(1), bluetooth=True) as one, Tc66cEmulator(Steady(2), bluetooth=True) as two:
        radios = (
            Radio("TC66C", ADDRESS, TC66C_OLDER, one.port),
            Radio("BT24-M", "02:" * 5 + "02", TC66C_NEWER, two.port),
        )
        with bluez(*radios), ThreadPoolExecutor() as threads:
            assert list(threads.map(measure, radios)) == [{1}, {2}]


def test_a_reply_that_comes_too_late_is_not_taken_for_a_later_one():
    class Ramp:
        """One watt more each second."""

        def energy(self, start, end):
            return (end - began) * (end - start) / 1e18

    began = clock.now()
    with Tc66cEmulator(Ramp()) as meter, opened(Tc66c, port=meter.port, interval="500ms") as (driver, _):
        meter.reply_s = 1.15
        blocks = driver.read()
        meter.reply_s = 0.2
        while len(blocks) < 9:
            blocks += driver.read()
    for block in blocks[::3]:
        assert np.abs((block.times - began) / 1e9 - block.values) <= block.width_s / 2 + 0.001


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (private_bus, "sudo apt install bluez"),
        (lambda: bluez(adapter=False), "no Bluetooth LE adapter"),
        (lambda: bluez(powered=False), "bluetoothctl power on"),
        (lambda: bluez(denied=True), "usermod -aG bluetooth"),
        (lambda: bluez(Radio("UD18-BLE", ADDRESS, ATORCH)), "lacks this meter's Bluetooth services"),
    ],
)
def test_failures_to_connect(host, message):
    with host():
        assert message in failure_to_open(Tc66c, address=ADDRESS)


def test_a_meter_out_of_range(monkeypatch):
    monkeypatch.setattr(_bluetooth_le, "_SEARCH_S", 0.2)
    with bluez():
        assert f"{ADDRESS} was not seen" in failure_to_open(Tc66c, address=ADDRESS)


def test_bad_settings():
    assert "either address" in refusal(Tc66c)
    assert "either address" in refusal(Tc66c, port="/dev/ttyACM0", address=ADDRESS)
    assert "not a Bluetooth address" in refusal(Tc66c, address="TC66C")
    assert "100ms or more" in refusal(Tc66c, address=ADDRESS, interval="10ms")
