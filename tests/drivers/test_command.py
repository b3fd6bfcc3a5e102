from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model.errors import BenchError
from labd.testing import LocalDevice
from labd_drivers.command import Command, decode
from tests.drivers.support import collect, failure_to_open, opened, refusal

SECRETS = {"LABD_TOKEN": "a-token", "LABD_DB": "postgresql://labd:a-password@db.example.org/labd"}


@pytest.mark.parametrize(
    ("line", "pattern", "unit", "value"),
    [
        ("45.27", None, "W", 45.27),
        (" 45.27 W\r", None, "W", 45.27),
        ("-1,5", None, "mW", -0.0015),
        ("3100000", None, "uW", 3.1),
        ("temp=45.1'C", r"=([\d.]+)", "degC", 45.1),
        ("212", None, "degF", 100),
        ("RAM 1/7MB VDD_IN 4556mW/4400mW", r"VDD_IN (\d+)mW", "mW", 4.556),
    ],
)
def test_a_line_gives_its_number(line, pattern, unit, value):
    assert decode(line, pattern, unit) == pytest.approx(value)


@pytest.mark.parametrize(
    "line", ["", "[N/A]", "power.draw [W]", "45.27 mW", "45.27, 3", "1,234", "nan", "1e999", "0" * 70_000]
)
def test_what_is_not_plainly_a_number_is_no_reading(line):
    assert decode(line, None, "W") is None


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_is_read_back(value):
    assert decode(f"{value!r} W", None, "W") == value


def test_a_run_is_stamped_midway_to_its_reading():
    device = LocalDevice()
    lines = [(10**9, "@command began"), (2 * 10**9, "power"), (3 * 10**9, "\x1b[1m7 W\x1b[0m@command ended 0.")]
    device.stream = lambda script: SimpleNamespace(read=lambda timeout: lines.pop(0), close=lambda: None)
    with opened(Command, device, run="meter", unit="W", where="device") as (driver, _):
        (block,) = driver.read()
    assert (list(block.times), list(block.values), block.width_s) == ([2 * 10**9], [7], 2)


def test_what_a_failed_run_printed_is_no_reading(tmp_path):
    run = f"cd {tmp_path}; if rm flip; then echo 0; exit 1; else touch flip; echo 7; fi"
    with opened(Command, run=run, unit="W", interval="50ms") as (driver, _):
        assert set(collect(driver, 3)[1]) == {7}


def test_a_program_that_buffers_in_a_pipe_is_read_at_once():
    run = "while echo P7; do sleep 0.1; done | sed s/P//"
    with opened(Command, run=run, unit="W", streams="true", interval="100ms") as (driver, _):
        assert set(collect(driver, 2)[1]) == {7}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"run": "no-such-meter", "timeout": "1h"}, "exit status 127"),
        ({"run": "echo 70; echo 12"}, "several readings"),
        ({"run": "while echo 7; do sleep 0.05; done"}, "add streams: true"),
        ({"run": "echo 7", "streams": "true"}, "remove streams"),
        ({"run": "echo 7; sleep 0.1", "streams": "true"}, "remove streams"),
        ({"run": "echo no GPU >&2; exit 9", "streams": "true"}, "exit status 9, after printing 'no GPU'"),
        ({"run": f"echo {'a' * 200}!", "pattern": "^(a|aa)+$"}, "Simplify it"),
        ({"run": "echo 12.5 W", "pattern": r"(\d+) W"}, '"5" from a longer number'),
        ({"run": "sleep 100", "timeout": "0.1s"}, "has not ended"),
    ],
)
def test_a_wrong_command_shows_on_opening(keys, message):
    assert message in failure_to_open(Command, unit="W", interval="50ms", **keys)


def test_a_switch_runs_its_commands_without_labds_secrets(tmp_path, monkeypatch):
    for name, value in (SECRETS | {"RELAY": "3"}).items():
        monkeypatch.setenv(name, value)
    on, off = (f'echo {state} "$RELAY$LABD_TOKEN$LABD_DB" >> {tmp_path}/log' for state in ("on", "off"))
    with opened(Command, on=on, off=off) as (driver, description):
        driver.set_power(False)
    driver.set_power(True)
    assert not description.channels
    assert (tmp_path / "log").read_text() == "off 3\non 3\n"


@pytest.mark.parametrize(
    ("off", "timeout", "message"),
    [
        ("echo no hub; exit 3", 60, "off: the command failed with exit status 3, after printing 'no hub'"),
        ("sleep 100", 0.1, "took over 0.1 s"),
    ],
)
def test_a_switch_that_fails_says_why(off, timeout, message):
    with opened(Command, on="true", off=off, timeout=timeout) as (driver, _), pytest.raises(BenchError, match=message):
        driver.set_power(False)


def test_a_mere_meter_cannot_switch():
    assert "Add on and off" in Command.Settings(run="echo 7", unit="W").cannot_switch()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "give run"),
        ({"on": "true"}, "both commands"),
        ({"on": "true", "off": " "}, "at least 1"),
        ({"on": "true", "off": "true", "where": "device"}, "where only applies to run"),
        ({"run": "meter"}, "Add unit"),
        ({"run": "meter", "unit": "J"}, "not a unit of temperature, power"),
        ({"run": "meter", "unit": "MW"}, "mW"),
        ({"run": "meter", "unit": "W", "pattern": r"\d+"}, "exactly one group"),
        ({"run": "meter", "unit": "W", "kind": "mean"}, "Remove kind"),
        ({"run": "meter", "unit": "W", "interval": "1ms"}, "50ms or more"),
    ],
)
def test_bad_settings(keys, message):
    assert message in refusal(Command, **keys)
