from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model import clock
from labd.model.errors import BenchError
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers import _deadlines, _polling, lindy
from labd_drivers.lindy import Lindy, decode_layout, decode_state, decode_values
from tests.drivers.support import collect, failure_to_open, failure_to_read, opened, refusal
from tests.rigs.needs import outside_data

PASSWORD = "hûsh-word €"


def reply(fields, *rows):
    meters = [{"id": str(number)} for number in range(len(rows))]
    described = [{"name": name, "unit": unit, "decPrecision": 0} for name, unit in fields]
    return {
        "sensor_descr": [{"type": 8, "fields": described, "properties": meters}],
        "sensor_values": [{"type": 8, "values": [[{"v": value} for value in row] for row in rows]}],
    }


FIELDS = [("Voltage", "V"), ("Current", "A"), ("Frequency", "Hz"), ("PhaseIU", "degree"), ("ActivePower", "W")]
REPLY = reply(FIELDS, [230.1, 0, 50, 0, 0], [230.1, 0.412, 50, -18.2, 90])
LAYOUT = decode_layout(REPLY, "outlet", 1)


def test_the_second_outlet_is_the_second_row():
    assert decode_values(REPLY, LAYOUT) == {"power": 90, "voltage": 230.1, "current": 0.412}


def test_a_real_listings_fields_are_not_confused_with_their_namesakes():
    lines = outside_data("captures/lindy-ipower/gude-sensor-listing.txt").read_text().splitlines()
    rows = [line.strip().split(" ", 3) for line in lines if line.strip().startswith("9.0.")]
    listing = reply([(name, unit) for _, _, unit, name in rows], [float(value) for _, value, _, _ in rows])
    values = decode_values(listing, decode_layout(listing, "outlet", 0))
    assert values == {"power": 0.0, "voltage": 232.47, "current": 0.0}


@pytest.mark.parametrize("value", [None, "90", True, float("nan"), 10**400])
def test_what_is_not_a_number_is_left_out(value):
    assert "power" not in decode_values(reply(FIELDS, [], [230.1, 0.412, 50, -18.2, value]), LAYOUT)


KEYS = ["sensor_descr", "sensor_values", "type", "fields", "properties", "values", "name", "unit", "v"]
JSON = st.recursive(
    st.none() | st.sampled_from([1, 8, "W"]) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=10,
)


@given(JSON)
def test_json_of_another_shape_gives_no_reading(part):
    for odd in part, {"sensor_descr": [part], "sensor_values": [{"type": 8, "values": part}]}:
        assert decode_values(odd, LAYOUT) == {}
        assert decode_state({"outputs": odd}, 1) is None
        with pytest.raises(ValueError, match=r"\. (Check|Correct|Replace|Use) "):
            decode_layout(odd, "outlet", 1)


@pytest.mark.parametrize(
    ("model", "keys", "watts"),
    [("XM", {"outlet": "8"}, 90), ("XM", {"outlet": "7"}, 0), ("M", {"bank": "B"}, 90), ("M", {"bank": "A"}, 0)],
)
def test_it_reads_the_meter_named_in_whole_watts(model, keys, watts):
    with (
        LindyEmulator(Steady(90.3), model=model, outlet=8) as pdu,
        opened(Lindy, url=pdu.url + "/", interval="50ms", **keys) as (driver, description),
    ):
        assert set(collect(driver, 2)[1]) == {watts}
    main = description.channels[0]
    assert (main.name, main.kind, main.resolution) == ("power", "unknown", 1)
    assert description.identity["model"] == f"iPower Control 2x6{model}"


def test_the_login_goes_to_the_unit_alone(monkeypatch):
    with LindyEmulator(Steady(60), login=("admin", PASSWORD)) as pdu, LindyEmulator(Steady(), fault="error") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        keys = {"url": pdu.url, "outlet": "1", "user": "admin"}
        with opened(Lindy, password=PASSWORD, **keys) as (driver, description):
            assert collect(driver, 1)[1] == [60]
        message = failure_to_open(Lindy, password=PASSWORD + "!", **keys)
    assert "refused the login" in message
    settings = Lindy.Settings(password=PASSWORD, **keys)
    assert "sh-word" not in f"{message} {description} {settings!r} {settings.model_dump_json()} {settings.resources()}"


def test_polls_keep_to_a_grid_and_are_stamped_midway(monkeypatch):
    now = [0]
    sleeps = []
    replies_take = iter([0, 0, 0.4, 0.4, 4.5, 0.4, 0.4, 0.4])

    def sleep(seconds):
        sleeps.append(seconds)
        now[0] += clock.nanoseconds(seconds)

    def get(self, components):
        now[0] += clock.nanoseconds(next(replies_take))
        return REPLY

    monkeypatch.setattr(clock, "now", lambda: now[0])
    monkeypatch.setattr(_deadlines, "time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(Lindy, "_get", get)
    with opened(Lindy, url="http://pdu.invalid", outlet="2", interval="2s") as (driver, _):
        times, _ = collect(driver, 6)
    assert times / 1e9 == pytest.approx([0.2, 2.2, 6.25, 8.7, 10.2, 12.2])
    assert max(sleeps) <= 0.5


@pytest.mark.parametrize("fault", ["hang-up", "error", "garbage"])
def test_a_failed_poll_is_a_gap(fault):
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1", interval="50ms") as (driver, _):
        pdu.fault = fault
        assert driver.read() == []
        pdu.fault = None
        assert set(collect(driver, 2)[1]) == {60}


def test_fields_that_move_are_found_again():
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1", interval="50ms") as (driver, _):
        pdu.extra_field = True
        assert set(collect(driver, 3)[1]) == {60}


def test_a_unit_that_stays_away_is_reported():
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1", interval="100ms") as (driver, _):
        pdu.fault = "hang-up"
        assert f"{pdu.url} cannot be reached" in failure_to_read(driver)


@pytest.mark.parametrize(
    ("quirks", "outlet", "message"),
    [
        ({"model": "M"}, "1", "Replace outlet with bank"),
        ({}, "13", "meters 12 outlets"),
        ({"login": ("admin", PASSWORD)}, "1", "refused the login"),
        ({"fault": "error"}, "1", "HTTP status 503"),
        ({"fault": "garbage"}, "1", "did not answer in JSON"),
    ],
)
def test_failures_to_open(quirks, outlet, message):
    with LindyEmulator(Steady(), **quirks) as pdu:
        assert message in failure_to_open(Lindy, url=pdu.url, outlet=outlet)


def test_it_switches_its_outlet_beside_the_polls_and_after_closing():
    seen = []
    with LindyEmulator(Steady(60), outlet=3, on_switch=seen.append, login=("admin", PASSWORD)) as pdu:
        keys = {"url": pdu.url, "outlet": "3", "interval": "10ms", "user": "admin", "password": PASSWORD}
        with opened(Lindy, **keys) as (driver, _), ThreadPoolExecutor() as pool:
            polls = pool.submit(collect, driver, 10)
            driver.set_power(False)
            assert set(polls.result()[1]) <= {0, 60}
            assert set(collect(driver, 2)[1]) == {0}
        driver.set_power(True)
    assert seen == pdu.switched == [False, True]


@pytest.mark.parametrize(("keys", "channels"), [({"bank": "B"}, 3), ({}, 0)])
def test_switch_outlet_is_switched_and_locked(keys, channels):
    with LindyEmulator(Steady(60), model="M", outlet=8) as pdu:
        keys = {"url": pdu.url, "switch_outlet": "8", **keys}
        with opened(Lindy, **keys) as (driver, description):
            assert len(description.channels) == len(driver.read()) == channels
            driver.set_power(False)
        assert "no outlet 13 to switch" in failure_to_open(Lindy, **keys | {"switch_outlet": "13"})
    assert pdu.switched == [False]
    assert Lindy.Settings(**keys).cannot_switch() is None
    assert set(Lindy.Settings(**keys).resources()) >= set(Lindy.Settings(url=pdu.url, outlet=8).resources())


def test_a_bank_alone_cannot_switch():
    assert "Add switch_outlet" in Lindy.Settings(url="http://pdu.invalid", bank="A").cannot_switch()


@pytest.mark.parametrize(("fault", "message"), [("stuck", "did not switch outlet 1 off"), ("hang-up", "hung up")])
def test_a_switch_that_is_not_confirmed_fails(monkeypatch, fault, message):
    monkeypatch.setattr(_polling, "_SWITCH_PAUSES_S", (0, 0))
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1") as (driver, _):
        pdu.fault = fault
        with pytest.raises(BenchError, match=message):
            driver.set_power(False)


def test_a_unit_comes_back_at_the_same_address():
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1", interval="50ms") as (driver, _):
        pdu.vanish()
        assert driver.read() == []
        pdu.reappear()
        assert set(collect(driver, 2)[1]) == {60}


def test_a_unit_that_stalls_is_reported_after_12_seconds(monkeypatch):
    now = [0]

    def stall(unit, session, path, timeout):
        now[0] += clock.nanoseconds(timeout)
        raise BenchError("no answer")

    monkeypatch.setattr(clock, "now", lambda: now[0])
    with LindyEmulator(Steady(60)) as pdu, opened(Lindy, url=pdu.url, outlet="1") as (driver, _):
        monkeypatch.setattr(lindy.WebServer, "fetch", stall)
        assert failure_to_read(driver) == "no answer"
    assert now[0] == 12 * clock.SECOND


def test_a_stalled_unit_times_out(monkeypatch):
    monkeypatch.setattr(lindy, "_REQUEST_S", 0.2)
    with LindyEmulator(Steady(), delay_s=60) as pdu:
        assert "did not answer within 0.2 s" in failure_to_open(Lindy, url=pdu.url, outlet="1")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "http://pdu"}, "either outlet"),
        ({"url": "http://pdu", "outlet": "1", "bank": "A"}, "either outlet"),
        ({"url": "http://pdu", "outlet": "1", "password": PASSWORD}, "both user and password"),
        ({"url": f"http://admin:{PASSWORD}@pdu", "outlet": "1"}, "Give it as user and password"),
        ({"url": "pdu.example.org", "outlet": "1"}, "Write it like http://"),
        ({"url": "http://pdu:eighty", "outlet": "1"}, "Write it like http://"),
        ({"url": "http://pdu/?cmd=1&p=all&s=0", "outlet": "1"}, "Write it like http://"),
    ],
)
def test_bad_settings(keys, message):
    text = refusal(Lindy, **keys)
    assert message in text
    assert "sh-word" not in text
