import os
import socket
import threading
from contextlib import ExitStack

import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from labd.virtual.emulators.wire import SerialEmulator
from labd_drivers.powerspy2 import FrameSplitter, PowerSpy2, Scales, decode_frame, decode_frequency
from tests.drivers.support import collect, cut_up, failure_to_open, failure_to_read, opened, refusal
from tests.rigs.needs import outside_data

SCALES = Scales(0.08154758811, 0.000544977258)
FRAME = b"<007961BC 00000838 000107B0 0F95 00DC>"
ADDRESS = "00:06:66:4D:2A:1F"


class Replay(SerialEmulator):
    """Answers from a recording, which lacks only the frequency and the acknowledgements."""

    def __init__(self, recording, **edits):
        super().__init__()
        rows = [line.split("\t") for line in recording.read_text().splitlines()[1:]]
        frames = "\r\n".join(reply for request, reply in rows if request == "(stream)")
        self.replies = dict(rows) | {"<F>": "<F4E20>", "<J32>": f"<K>{frames}"} | edits

    def _receive(self, data):
        self.send(self.replies.get(data.decode(), "<K>").encode())

    def _send_due(self, now):
        return None


@pytest.fixture
def recording():
    return outside_data("captures/powerspy2/v1-wire-values.tsv")


@pytest.mark.parametrize(
    ("channel", "published"),
    [
        ("power", [161.99556, 158.83217, 161.77922, 156.81727]),
        ("voltage", [227.09954, 227.07592, 227.12271, 227.17621]),
        ("current", [0.75053, 0.73988, 0.75328, 0.72697]),
    ],
)
def test_a_real_meters_replies_give_the_known_values_after_the_first_frame(recording, channel, published):
    with Replay(recording) as meter, opened(PowerSpy2, port=meter.port, interval="1s") as (driver, description):
        assert collect(driver, 4, channel)[1] == pytest.approx(published, abs=1e-5)
    assert (description.identity["model"], description.identity["serial"]) == ("PowerSpy", "0001")


def test_a_blank_calibration_is_refused(recording):
    with Replay(recording, **{"<V10>": "<FF>", "<V11>": "<FF>"}) as meter:
        assert "no valid calibration" in failure_to_open(PowerSpy2, port=meter.port, interval="1s")


def test_power_is_signed_and_takes_no_root():
    assert decode_frame(FRAME[1:-1].decode(), SCALES) == pytest.approx((2.99998, 230, 0.025), abs=1e-5)
    assert decode_frame("00796218 00000004 FFFFFFF6 0F95 0005", SCALES).power == pytest.approx(-0.000444, abs=1e-6)


@pytest.mark.parametrize(("ticks", "version", "hertz"), [(0x4E20, 1, 50), (0x6C00, 2, 50), (0x5A00, 2, 60)])
def test_frequency_is_given_as_a_period(ticks, version, hertz):
    assert decode_frequency(ticks, version) == hertz


@given(cut_up([FRAME, b"<K>", b"<", b">", b"\n\r", b"0" * 63, b"0" * 64]))
def test_any_splitting_gives_the_same_messages(chunks):
    splitter = FrameSplitter()
    messages = [message for chunk in chunks for message in splitter.feed(chunk)]
    assert messages == FrameSplitter().feed(b"".join(chunks))
    assert sum(decode_frame(message, SCALES) is not None for message in messages) >= b"".join(chunks).count(FRAME)


@given(st.integers(0, len(FRAME) - 1), st.integers(1, 3))
def test_lost_bytes_cost_only_their_own_frame(start, count):
    stream = FRAME + b"\n\r" + FRAME[:start] + FRAME[start + count :] + b"\n\r" + FRAME
    readings = [decode_frame(message, SCALES) for message in FrameSplitter().feed(stream)]
    assert [reading.power for reading in readings if reading] == pytest.approx([2.99998] * 2, abs=1e-5)


@pytest.mark.parametrize(
    "quirks",
    [
        {},
        {"version": 1},
        {"mains_hz": 60},
        {"burst": 3, "jitter_s": 0.02, "periods_per_second": 48.3, "line_end": b"\r\n"},
    ],
    ids=str,
)
def test_every_sample_is_the_true_power(quirks):
    with PowerSpyEmulator(Steady(3.0), **quirks) as meter:
        with opened(PowerSpy2, port=meter.port, interval="100ms") as (driver, description):
            times, watts = collect(driver, 3)
        assert not meter.streaming
    assert watts == pytest.approx(3.0, abs=1e-4)
    assert np.all(np.diff(times) >= 0)
    main = description.channels[0]
    assert (main.name, main.kind, main.fixed_rate, main.interval_s) == ("power", "mean", True, pytest.approx(0.1))


def test_rfcomm_is_tried_again_on_channel_1(monkeypatch):
    ours, theirs = socket.socketpair()
    attempts = []

    class Radio(socket.socket):
        def __init__(self, family, kind, protocol):
            super().__init__(fileno=os.dup(ours.fileno()))
            self.opened_as = (family, kind, protocol)

        def connect(self, address):
            attempts.append((*self.opened_as, address))
            if len(attempts) == 1:
                raise OSError(112, "Host is down")

    monkeypatch.setattr(socket, "AF_BLUETOOTH", 31, raising=False)
    monkeypatch.setattr(socket, "BTPROTO_RFCOMM", 3, raising=False)
    monkeypatch.setattr(socket, "socket", Radio)
    emulator = PowerSpyEmulator(Steady(-0.5), link=theirs, left_streaming=True)
    with ours, emulator, opened(PowerSpy2, address=ADDRESS.lower(), interval="200ms") as (driver, _):
        assert collect(driver, 2)[1] == pytest.approx(-0.5, abs=1e-4)
        emulator.vanish()
        assert f"the link to {ADDRESS} was lost" in failure_to_read(driver)
    assert attempts == [(31, socket.SOCK_STREAM, 3, (ADDRESS, 1))] * 2


def test_a_port_may_be_a_pyserial_url():
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as stack:
        answer = threading.Thread(
            target=lambda: stack.enter_context(PowerSpyEmulator(Steady(3.0), link=server.accept()[0])), daemon=True
        )
        answer.start()
        with opened(PowerSpy2, port=f"socket://127.0.0.1:{server.getsockname()[1]}") as (driver, _):
            assert collect(driver, 2)[1] == pytest.approx(3.0, abs=1e-4)


def test_a_python_without_bluetooth_points_to_the_serial_route(monkeypatch):
    monkeypatch.delattr(socket, "AF_BLUETOOTH", raising=False)
    assert f"sudo rfcomm bind 0 {ADDRESS}" in failure_to_open(PowerSpy2, address=ADDRESS)


def test_a_meter_that_hangs_is_reported():
    with PowerSpyEmulator(Steady()) as meter, opened(PowerSpy2, port=meter.port) as (driver, _):
        meter.silent = True
        assert "has sent no reading for 3 s" in failure_to_read(driver)


@pytest.mark.parametrize(
    ("quirks", "keys", "message"),
    [
        ({"mains_hz": 0}, {}, "mains frequency of 0.0 Hz"),
        ({"version": 1}, {"interval": "3s"}, "Set interval to 2s or less"),
        ({"version": 1}, {"version": "2"}, "try version: 1"),
    ],
)
def test_a_meter_that_cannot_do_what_is_asked_says_so(quirks, keys, message):
    with PowerSpyEmulator(Steady(), **quirks) as meter:
        assert message in failure_to_open(PowerSpy2, port=meter.port, **keys)


def test_ports_that_cannot_be_opened(tmp_path):
    port = tmp_path / "rfcomm0"
    message = failure_to_open(PowerSpy2, port=str(port))
    assert message == f"{port} does not exist. Bind it with: sudo rfcomm bind 0 <address>"
    port.touch()
    assert "is not a serial port" in failure_to_open(PowerSpy2, port=str(port))
    assert "cannot open" in failure_to_open(PowerSpy2, port="nonsense://meter")
    with PowerSpyEmulator(Steady()) as meter, serial.Serial(meter.port, exclusive=True):
        assert "is in use" in failure_to_open(PowerSpy2, port=meter.port)


def test_a_link_to_a_port_is_the_same_resource(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "port")
    assert PowerSpy2.Settings(port=str(tmp_path / "by-id")).resources() == [str(tmp_path / "port")]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either port"),
        ({"port": "/dev/rfcomm0", "address": ADDRESS}, "either port"),
        ({"address": "PowerSpy"}, "not a Bluetooth address"),
        ({"address": ADDRESS, "interval": "1ms"}, "20ms or more"),
    ],
)
def test_bad_settings(keys, message):
    assert message in refusal(PowerSpy2, **keys)
