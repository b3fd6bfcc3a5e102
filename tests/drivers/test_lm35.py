from functools import reduce
from operator import xor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model.errors import BenchError
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.source import Steady
from labd_drivers.lm35 import Lm35, Lm35LineSplitter, decode_own, decode_sketch
from tests.drivers.support import collect, cut_up, failure_to_open, failure_to_read, opened, refusal
from tests.rigs.needs import ROOT


def own_line(code, vref_mv=1100, bits=10):
    text = f"LM35 seq=7 ms=7000 code={code} vref_mv={vref_mv} bits={bits}"
    return f"{text} *{reduce(xor, text.encode()):02X}"


@pytest.mark.parametrize(("code", "vref_mv", "celsius"), [(52, 5000, 25.39), (233, 1100, 25.03), (791, 1100, 84.97)])
def test_a_code_is_a_1024th_of_the_reference_at_10_mv_a_degree(code, vref_mv, celsius):
    assert decode_own(own_line(code, vref_mv)).celsius == pytest.approx(celsius, abs=0.005)


def test_the_line_in_the_manual():
    (line,) = [line for line in (ROOT / "docs/instruments/lm35.md").read_text().splitlines() if "LM35 seq=" in line]
    assert decode_own(line).celsius == pytest.approx(25.06, abs=0.005)


@pytest.mark.parametrize("code", [0, 1023, 1024])
def test_the_ends_of_the_converters_range_are_no_temperature(code):
    assert decode_own(own_line(code)) is None


@given(st.integers(0, len(own_line(233)) - 1), st.characters() | st.just(""))
def test_a_damaged_line_never_gives_another_value(place, character):
    line = own_line(233)
    assert decode_own(line[:place] + character + line[place + 1 :]) in (None, decode_own(line))


@given(cut_up([own_line(233).encode(), "25.4°C".encode(), b"\r\n", b"\n", b"9" * 1024]), st.booleans())
def test_any_splitting_gives_the_same_lines(chunks, skip_first):
    splitter = Lm35LineSplitter(skip_first)
    lines = [line for chunk in chunks for line in splitter.feed(chunk)]
    assert lines == Lm35LineSplitter(skip_first).feed(b"".join(chunks))
    for line in lines:
        for reading in decode_own(line), decode_sketch(line, r"([^°]*)", "degC"):
            assert reading is None or -55 <= reading.celsius <= 150


@pytest.mark.parametrize(
    ("line", "pattern", "unit", "celsius"),
    [
        ("Temperature = 25.27 ºC", r"= (\S+)", "degC", 25.27),
        ("Current temperature: -3.5°C", r": (.+)°C", "degC", -3.5),
        ("52 > 25.39 degrees Celsius, 77.70 degrees Fahrenheit", r"(\S+) degrees F", "degF", 25.39),
        ("253.9", r"^(\S+)$", "mV", 25.39),
        ("RAW DATA: 52 ", r"CELSIUS: (\S+)\*C", "degC", None),
        ("Temp : nan", r": (\S+)", "degC", None),
        ("Temp : 25,39", r": (\S+)", "degC", None),
        ("Temp : 499.51", r": (\S+)", "degC", None),
        ("Temp :", r":( \S+)?", "degC", None),
    ],
)
def test_other_peoples_sketches(line, pattern, unit, celsius):
    reading = decode_sketch(line, pattern, unit)
    assert (reading and round(reading.celsius, 2)) == celsius


def test_a_pattern_that_would_lose_the_sign_is_refused():
    with pytest.raises(BenchError, match="from a longer number"):
        decode_sketch("Temp = -3.5 C", r"([\d.]+) C", "degC")


def test_the_tail_of_a_line_at_the_start_is_dropped():
    assert Lm35LineSplitter(skip_first=True).feed(b"5.39\r\n25.39\r\n") == ["25.39"]


@pytest.mark.parametrize(
    ("sketch", "keys"),
    [(None, {}), ("RAW: {code} \r\nTemp = {fahrenheit:.2f}\r\n", {"pattern": r"Temp = (\S+)", "unit": "degF"})],
)
def test_a_board_that_boots_and_prints(sketch, keys):
    with (
        Lm35Emulator(
            Steady(celsius=61.2), interval_s=0.05, sketch=sketch, boot_s=0.3, banner=b"\xffready\r\n"
        ) as board,
        opened(Lm35, port=board.port, **keys) as (driver, description),
    ):
        assert collect(driver, 3, "temperature")[1] == pytest.approx(61.2, abs=0.06)
        board.vanish()
        assert "was lost" in failure_to_read(driver)
    assert description.channels[0].name == "temperature"


def test_an_unknown_sketch_is_quoted():
    with Lm35Emulator(Steady(), interval_s=0.05, sketch="T: {celsius:.0f}\n") as board:
        message = failure_to_open(Lm35, port=board.port, interval="50ms")
    assert "its last line was 'T: 25'. Check baud; for a sketch of your own, set pattern and unit" in message


def test_a_board_that_falls_silent_is_reported():
    with (
        Lm35Emulator(Steady(), interval_s=0.05) as board,
        opened(Lm35, port=board.port, interval="50ms") as (driver, _),
    ):
        board.silent = True
        assert "has given no temperature for 3 s" in failure_to_read(driver)


def test_a_pattern_that_never_ends_is_stopped():
    with Lm35Emulator(Steady(), interval_s=0.05, sketch="a" * 200 + "!\n") as board:
        assert "Simplify it" in failure_to_open(Lm35, port=board.port, pattern="^(a|aa)+$", unit="degC")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pattern": r"(\S+", "unit": "degC"}, "not a regular expression"),
        ({"pattern": r"\S+", "unit": "degC"}, "exactly one group"),
        ({"pattern": r"(\S+)"}, "Add unit"),
        ({"unit": "mV"}, "Add a pattern"),
    ],
)
def test_bad_settings(keys, message):
    assert message in refusal(Lm35, port="/dev/ttyACM0", **keys)
