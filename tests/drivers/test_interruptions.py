"""A line with no checksum, a reader that stalls, an instrument that is away for a while."""

import time

import pytest

from labd.model import clock
from labd.virtual.emulators.km001 import Km001Emulator
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers.km001 import Km001
from labd_drivers.lm35 import DamageCheck, Lm35, Lm35LineSplitter, decode_sketch
from labd_drivers.powerspy2 import PowerSpy2
from tests.drivers.support import collect, failure_to_read, opened

SOURCE = Steady(watts=12.5, celsius=12.5)
SERIAL = {
    "powerspy2": (PowerSpy2, lambda: PowerSpyEmulator(SOURCE), "power"),
    "lm35": (Lm35, lambda: Lm35Emulator(SOURCE, interval_s=0.1), "temperature"),
}


@pytest.mark.parametrize(("driver", "emulate", "channel"), SERIAL.values(), ids=SERIAL)
def test_a_serial_meter_is_read_after_a_stall_and_after_it_comes_back(driver, emulate, channel):
    with emulate() as far_end:
        with opened(driver, port=far_end.port) as (instrument, _):
            times, _ = collect(instrument, 2, channel)
            time.sleep(1)
            later, values = collect(instrument, 13, channel)
            assert values == pytest.approx(12.5, abs=0.06)
            assert later[0] - times[-1] >= 1e9

            far_end.vanish()
            assert "was lost" in failure_to_read(instrument)
        far_end.reappear()
        with opened(driver, port=far_end.port) as (instrument, _):
            assert collect(instrument, 2, channel)[1] == pytest.approx(12.5, abs=0.06)


def test_a_usb_meter_that_is_not_read_leaves_a_gap():
    with Km001Emulator(SOURCE) as meter, opened(Km001, backend=meter) as (instrument, _):
        before, _ = collect(instrument, 5)
        time.sleep(1)
        resumed = clock.now()
        times, watts = collect(instrument, 20)
    assert watts == pytest.approx(12.5)
    assert times[0] - before[-1] >= 1e9
    # Counted from `resumed`, since a busy host may stamp the first sample late.
    assert times[-1] - resumed >= (len(times) - 2) * 1e7, "no backlog is stamped as new"


@pytest.mark.parametrize("line", [b"T=12.5\n", b"T=61.27\r\n", b"T=-5.25\n", b"T=104\n", b"T=7\n"])
def test_no_lost_byte_gives_a_sketch_a_wild_reading(line):
    for at in range(len(line)):
        check, stream = DamageCheck(), line * 2 + line[:at] + line[at + 1 :] + line * 3
        readings = [
            (text, decode_sketch(text, r"T=([-\d.]+)", "degC")) for text in Lm35LineSplitter(False).feed(stream)
        ]
        kept = [reading.celsius for text, reading in readings if reading and check.passes(text, reading.celsius)]
        assert kept == pytest.approx([float(line[2:])] * len(kept), abs=1)
        assert len(kept) >= 5


def test_a_true_leap_costs_a_sketch_one_reading_at_most():
    check = DamageCheck()
    assert [value for value in (50, 70, 90, 110, 130) if check.passes(str(value), value)] == [50, 70, 90, 130]
