import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model import clock
from labd.testing import CHECKS
from labd.virtual.emulators.km003c import Km003cEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers import _km003c_protocol as wire
from labd_drivers.km003c import Km003c, MeterClock
from tests.drivers import usb_meters
from tests.drivers.support import collect, failure_to_open, opened, refusal
from tests.drivers.usb_meters import captured
from tests.rigs.needs import ROOT, program

CAPTURES = ["handshake-1000sps", "load-1000sps-gaps", "load-slow-rates-reauth", "snapshots", "snapshots-chained"]
MS = 1_000_000


def reply(row):
    return bytes.fromhex(row["responses"][0])


def queue_rows(name):
    return [row for row in captured(f"km003c/{name}") if row["expect"].get("queue")]


@pytest.mark.parametrize("name", CAPTURES)
def test_every_real_reply_gives_the_recorded_values(name):
    samples = 0
    for row in captured(f"km003c/{name}"):
        adc, queue = row["expect"].get("adc"), row["expect"].get("queue", [])
        assert wire.decode_snapshot(reply(row)) == (adc and pytest.approx((adc["vbus_v"], adc["ibus_a"]), abs=1e-9))
        ms, volts, amps = wire.decode_queue(reply(row))
        assert np.column_stack([ms, volts * 1e6, amps * 1e6]).round().tolist() == queue
        samples += len(queue) + bool(adc)
    assert samples >= 18


def test_the_handshake_is_that_of_the_makers_program():
    rows = captured("km003c/handshake-1000sps")
    asked = next(row for row in rows if row["expect"].get("address") == "0x40010450")
    assert wire.unit_id_request(5).hex() == asked["request"]
    unit_id = wire.decode_unit_id(bytes.fromhex(asked["responses"][1]))
    assert unit_id.hex() == asked["expect"]["plaintext"]
    proof = next(row for row in rows if "auth_level" in row["expect"])
    clear = bytes.fromhex(proof["expect"]["plaintext"])
    assert wire.authentication(6, unit_id, int.from_bytes(clear[:8], "little"), clear[20:]).hex() == proof["request"]


def test_real_records_with_gaps_give_the_recorded_energy():
    meter_clock, emptied, uptimes, times, watts = MeterClock(), 0, [], [], []
    for row in queue_rows("load-1000sps-gaps"):
        ms, volts, amps = wire.decode_queue(reply(row))
        replied = clock.nanoseconds(row["response_t"][0])
        times += list(meter_clock.times(ms, emptied, replied))
        uptimes += ms.tolist()
        watts += list(-volts * amps)
        assert 0 <= replied - times[-1] < 2 * MS
        emptied = clock.nanoseconds(row["t"])
    assert (len(times), np.count_nonzero(np.diff(times) > 2 * MS)) == (1068, 4)
    assert np.trapezoid(watts, uptimes) / 1000 == pytest.approx(11.684, abs=0.0005)
    # Any one reply ties the clocks to within a record and a USB frame.
    assert np.ptp(np.array(times) - np.array(uptimes) * MS) < 2 * MS


def test_a_real_reply_that_lost_any_byte_gives_nothing():
    for row in (queue_rows("load-slow-rates-reauth")[0], captured("km003c/snapshots-chained")[0]):
        for at in range(len(reply(row))):
            short = reply(row)[:at] + reply(row)[at + 1 :]
            assert wire.decode_snapshot(short) is None
            assert not len(wire.decode_queue(short).ms)


@given(st.binary(max_size=80))
def test_any_reply_is_survived(tail):
    assert len(wire.decode_queue(b"\x41" + tail).ms) * 20 <= len(tail)
    assert wire.decode_snapshot(b"\x41" + tail) is None or len(tail) >= 47


@pytest.mark.parametrize("rate", [0.995, 1, 1.005])
@pytest.mark.parametrize("uptime", [0, 2**32 - 30_007])
def test_the_meters_clock_may_drift_and_wrap_and_replies_may_be_late(rate, uptime):
    meter_clock, lateness = MeterClock(), np.random.default_rng(0).exponential(5 * MS, 3000)
    for poll, late in enumerate(lateness):
        ticks = np.arange(20) + 20 * poll
        true = (ticks * MS / rate).round()
        ms = ((ticks + uptime) % 2**32).astype(np.uint32)
        times = meter_clock.times(ms, int(true[0]) - MS, int(true[-1] + late))
        # The wrap unties the clocks for a moment, as the start does.
        if poll > 30 and not (uptime and 1500 <= poll < 1530):
            assert np.abs(times - true).max() < 4 * MS


@pytest.mark.parametrize("check", CHECKS)
def test_the_common_checks(check):
    check(usb_meters.km003c)


@pytest.mark.parametrize(("interval", "ms"), [("1ms", 1), ("20 ms", 20), ("0.1", 100), ("500ms", 500)])
def test_the_queue_is_timed_by_the_meter(interval, ms):
    with Km003cEmulator(Steady(4.6)) as meter, opened(Km003c, backend=meter, interval=interval) as (driver, _):
        times, watts = collect(driver, max(2, 200 // ms))
        assert meter.period_ms == ms
    assert watts == pytest.approx(4.6)
    assert np.median(np.diff(times)) == pytest.approx(ms * MS, rel=0.2)
    assert meter.requests <= {0x02, 0x03, 0x0C, 0x0E, 0x0F, 0x44, 0x4C}


def test_after_a_stall_the_session_is_renewed_and_the_gap_shows():
    with Km003cEmulator(Steady(4.6)) as meter, opened(Km003c, backend=meter) as (driver, _):
        before, _ = collect(driver, 10)
        time.sleep(0.4)
        meter.end_session()
        after, watts = collect(driver, 10)
    assert after[0] - before[-1] > 400 * MS
    assert watts == pytest.approx(4.6)


@pytest.mark.parametrize(
    ("sign", "polarity", "watts"),
    [(-1, "auto", 2.3), (1, "auto", 2.3), (1, "positive", 2.3), (-1, "negative", 2.3), (1, "negative", -2.3)],
)
def test_polarity(sign, polarity, watts):
    with Km003cEmulator(Steady(2.3), sign=sign) as meter:
        with opened(Km003c, backend=meter, mode="poll", polarity=polarity) as (driver, _):
            assert collect(driver, 1)[1] == pytest.approx(watts)
        assert meter.requests == {0x0C}


def test_no_load_reads_zero_and_a_later_load_sets_the_sign():
    with Km003cEmulator(Steady(0), sign=1, noise_a=0.001) as meter, opened(Km003c, backend=meter) as (driver, _):
        # The mean of the sizes would be 7.3 mW.
        assert collect(driver, 300)[1].mean() == pytest.approx(0, abs=0.002)
        meter.source = Steady(2.3)
        assert collect(driver, 100)[1][-1] == pytest.approx(2.3, abs=0.1)
        meter.source = Steady(-2.3)
        assert collect(driver, 100)[1][-1] == pytest.approx(-2.3, abs=0.1)


@pytest.mark.parametrize(
    ("quirks", "message"),
    [
        ({"ports": ()}, "no USB device 5fc9:0063"),
        ({"denied": True}, 'ATTR{idVendor}=="5fc9", ATTR{idProduct}=="0063", GROUP="plugdev"'),
        ({"silent": True}, "does not answer"),
        ({"refuses_id": True}, "refused to start its queue. Plug it in again, or use mode: poll"),
        ({"refuses_id": True, "starts_unauthenticated": True}, "no sample for 3 s. Plug it in again, or use mode"),
    ],
)
def test_failures_to_open(quirks, message):
    with Km003cEmulator(Steady(), **quirks) as meter:
        assert message in failure_to_open(Km003c, backend=meter)
        assert meter.kernel_driver


def test_a_second_client_is_refused():
    with Km003cEmulator(Steady(1)) as meter, opened(Km003c, backend=meter, mode="poll"):
        assert "is in use" in failure_to_open(Km003c, backend=meter)
        assert meter.claimed


def test_settings():
    assert "four rates" in refusal(Km003c, interval="10ms")
    assert "100ms or more" in refusal(Km003c, interval="10ms", mode="poll")
    assert "like 5fc9:0063" in refusal(Km003c, usb_id="63")
    older = Km003c.Settings(usb_id="5FC9:0061")
    assert (older.mode, older.interval) == ("poll", 0.1)


DESCRIPTORS = (
    "1201000200000040C95F6300000100000001"  # the device, 5fc9:0063
    "090220000101008032"  # one configuration
    "0904000002FF000000"  # the maker's own interface
    "07058102400000"  # bulk in
    "07050102400000"  # bulk out
)
DEVICE = f"""\
P: /devices/usb1/1-2
N: bus/usb/001/002={DESCRIPTORS}
E: DEVNAME=/dev/bus/usb/001/002
E: DEVTYPE=usb_device
E: SUBSYSTEM=usb
E: BUSNUM=001
E: DEVNUM=002
A: busnum=1\\n
A: devnum=2\\n
A: speed=12\\n
A: bConfigurationValue=1\\n
H: descriptors={DESCRIPTORS}
"""
READ_ONCE = """
import sys, time
from labd_drivers import km003c
from tests.drivers.support import collect, opened
time.time, km003c._SETTLE_S = lambda: 0, 0
with opened(km003c.Km003c, mode=sys.argv[1]) as (driver, _):
    print(*collect(driver, 1)[1])
"""


def replayed(exchanges, mode, folder):
    """Through the real libusb. The replay fails any write that is not one of the exchanges."""

    def transfer(endpoint, size, data):
        return f"USBDEVFS_REAPURBNDELAY 0 3 {endpoint} 0 0 {size} {len(data) // 2} 0 {data.upper() or '00'}\n"

    script = transfer(0x81, 4096, "03010000") + transfer(0x81, 4096, "")
    for number, (request, responses) in enumerate(exchanges, start=1):
        # The captures' own numbers skip.
        request, first = (text[:2] + f"{number:02x}" + text[4:] for text in (request, responses[0]))
        script += transfer(0x01, len(request) // 2, request)
        for response in (responses[0] if request.startswith("4c") else first, *responses[1:]):
            script += transfer(0x81, 4096, response)
    (folder / "device").write_text(DEVICE)
    (folder / "script").write_text(script)
    replay = [program("umockdev-run"), "-d", folder / "device", "-i", f"/dev/bus/usb/001/002={folder / 'script'}"]
    command = [*replay, "--", sys.executable, "-c", READ_ONCE, mode]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return list(map(float, result.stdout.split()))


def test_a_snapshot_through_the_real_libusb(tmp_path):
    row = min(captured("km003c/snapshots"), key=lambda row: row["expect"]["adc"]["power_w"])
    watts = replayed([(row["request"], row["responses"])] * 2, "poll", tmp_path)
    assert watts == pytest.approx([-row["expect"]["adc"]["power_w"]], abs=1e-6)


def test_the_queue_through_the_real_libusb(tmp_path):
    rows = captured("km003c/handshake-1000sps")
    connect, unit_id, proof, stop, start = (
        next(row for row in rows if row["request"].startswith(head)) for head in ("02", "4405", "4c", "0f", "0e")
    )
    # Only its time and its arbitrary bytes differ from the capture's.
    proof["request"] = wire.authentication(0, bytes.fromhex(unit_id["expect"]["plaintext"]), 0).hex()
    fetches = queue_rows("load-1000sps-gaps")[:2]
    leave = {"request": "03000000", "responses": ["05000000"]}
    rows = [connect, unit_id, proof, stop, start, *fetches, stop, leave]
    watts = replayed([(row["request"], row["responses"]) for row in rows], "queue", tmp_path)
    # A replay is faster than the meter was, so the oldest records may fall before those already taken.
    recorded = [-volts * amps / 1e12 for _, volts, amps in fetches[1]["expect"]["queue"]]
    assert watts
    assert watts == pytest.approx(recorded[-len(watts) :])
