import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model.errors import BenchError
from labd.virtual.emulators.shelly import ShellyEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers import _polling
from labd_drivers.shelly import Outlet, Shelly, decode_identity, decode_outlet, decode_values
from tests.drivers.support import collect, failure_to_open, opened, refusal
from tests.rigs.certificate import self_signed
from tests.rigs.needs import outside_data

PASSWORD = "hûsh-word €"
both_generations = pytest.mark.parametrize("generation", [1, 2])


def capture(plug):
    about, status = (
        json.loads(outside_data(f"captures/shelly/{plug}.{part}.json").read_text()) for part in ("shelly", "status")
    )
    generation, identity = decode_identity(about)
    return identity, decode_outlet(generation, status, None), status


def test_a_real_plug_s():
    identity, outlet, status = capture("gen1-plug-s")
    assert identity == {"model": "SHPLG-S", "firmware": "20230913-113421/v1.14.0-gcb84623", "generation": 1}
    assert outlet.has_relay
    assert decode_values(status, outlet) == {"power": 0.0}


def test_a_real_plus_plug_s():
    identity, outlet, status = capture("gen2-plus-plug-s")
    assert identity == {"model": "SNPL-00112EU", "firmware": "20231219-134003/1.1.0-g34b5d4f", "generation": 2}
    assert outlet.has_relay
    values = decode_values(status["switch:0"], outlet)
    assert values == {"power": 2.7, "voltage": 227.9, "current": 0.121}
    last_minute_mwh = status["switch:0"]["aenergy"]["by_minute"][1]
    assert values["power"] == pytest.approx(last_minute_mwh * 3.6 / 60, abs=0.05)


def test_clamp_meters_of_both_generations_keep_their_sign():
    status = {"relays": [{}], "emeters": [{"power": 1, "total": 0}, {"power": -40.5, "voltage": 230, "total": 0}]}
    assert decode_values(status, decode_outlet(1, status, 1)) == {"power": -40.5, "voltage": 230}
    status = {"em1:0": {"act_power": -40.5, "aprt_power": 90}}
    assert decode_values(status["em1:0"], decode_outlet(2, status, None)) == {"power": -40.5}


KEYS = ["meters", "relays", "switch:0", "pm1:0", "total", "gen", "is_valid"]
JSON = st.recursive(
    st.none() | st.sampled_from([1, "total", "apower"]) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)


@given(JSON, st.sampled_from([1, 2]))
def test_json_of_another_shape_gives_no_reading(odd, generation):
    assert decode_values(odd, Outlet(generation, 0, "meters", ("power",), True)) == {}
    with pytest.raises(ValueError, match="Check url"):
        decode_identity(odd)
    try:
        assert not decode_outlet(generation, odd, None).meter
    except ValueError as error:
        assert ". " in str(error)


@pytest.mark.parametrize(
    ("quirks", "watts", "step"),
    [({"generation": 1}, 3.08, 0.01), ({}, 3.1, 0.1), ({"has_relay": False}, 3.1, 0.1)],
)
def test_it_reads_the_channel_named(quirks, watts, step):
    with (
        ShellyEmulator(Steady(3.081), channels=2, **quirks) as plug,
        opened(Shelly, url=plug.url, channel="1", interval="20ms") as (driver, description),
    ):
        assert set(collect(driver, 2)[1]) == {watts}
    main = description.channels[0]
    assert (main.name, main.kind, main.resolution) == ("power", "unknown", step)


@both_generations
def test_it_logs_in_and_keeps_the_password_to_itself(generation):
    with ShellyEmulator(Steady(60), generation=generation, password=PASSWORD) as plug:
        with opened(Shelly, url=plug.url, password=PASSWORD, interval="20ms") as (driver, description):
            assert set(collect(driver, 3)[1]) == {60}
            driver.set_power(False)
        wrong = failure_to_open(Shelly, url=plug.url, password=PASSWORD + "!")
        assert "Add its password" in failure_to_open(Shelly, url=plug.url)
    assert "refused the login" in wrong
    assert plug.switched == [(0, False)]
    settings = Shelly.Settings(url=plug.url, password=PASSWORD)
    assert "sh-word" not in f"{wrong} {description} {settings!r} {settings.model_dump_json()} {settings.resources()}"


@both_generations
def test_a_failed_or_invalid_poll_is_a_gap(generation):
    with (
        ShellyEmulator(Steady(60), generation=generation) as plug,
        opened(Shelly, url=plug.url, interval="20ms") as (driver, _),
    ):
        for fault in "hang-up", "error", "garbage", "invalid":
            plug.fault = fault
            assert driver.read() == []
            plug.fault = None
            assert set(collect(driver, 1)[1]) == {60}


@both_generations
def test_it_switches_only_when_told_and_reads_that_back(monkeypatch, generation):
    monkeypatch.setattr(_polling, "_SWITCH_PAUSES_S", (0, 0))
    with ShellyEmulator(Steady(60), generation=generation, channels=2) as plug:
        with opened(Shelly, url=plug.url, channel="1", interval="20ms") as (driver, _):
            driver.set_power(False)
            assert set(collect(driver, 1)[1]) == {0}
        driver.set_power(True)
        plug.fault = "stuck"
        with pytest.raises(BenchError, match="did not switch off"):
            driver.set_power(False)
    assert plug.switched == [(1, False), (1, True)]


@both_generations
def test_a_relay_with_no_meter_is_a_mere_switch(generation):
    with (
        ShellyEmulator(Steady(60), generation=generation, has_meter=False) as plug,
        opened(Shelly, url=plug.url) as (driver, description),
    ):
        assert not description.channels
        driver.set_power(False)
    assert plug.switched == [(0, False)]


def test_a_meter_with_no_relay_says_so(monkeypatch):
    monkeypatch.setattr(_polling, "_SWITCH_PAUSES_S", (0,))
    with ShellyEmulator(Steady(), has_relay=False) as plug, pytest.raises(BenchError, match="has no relay"):
        Shelly(Shelly.Settings(url=plug.url), None).set_power(False)


def test_a_channel_is_never_guessed():
    with ShellyEmulator(Steady(), channels=2) as plug:
        assert "several channels. Set channel to one of: 0, 1" in failure_to_open(Shelly, url=plug.url)
        assert "no channel 2" in failure_to_open(Shelly, url=plug.url, channel="2")


def test_bad_settings():
    assert "needs a password" in refusal(Shelly, url="http://plug.invalid", user="admin")
    assert "sh-word" not in refusal(Shelly, url=f"http://admin:{PASSWORD}@plug.invalid")
    assert "64 hex digits" in refusal(Shelly, url="https://plug.invalid", certificate="plug.pem")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_plug_that_serves_only_https_is_trusted_by_the_line_that_labd_prints(user, scheme):
    with ShellyEmulator(Steady(60), password=PASSWORD) as plug:
        plug.tls, fingerprint = self_signed(user.folder)
        keys = {"driver": "shelly", "url": plug.url.replace("http", scheme), "password": PASSWORD}
        user.write_lab(instruments={"plug": keys}, switch="plug")
        printed = user.labd("power", user.bench, "off", status=1).stderr.partition('add certificate: "')[2][:64]
        assert (printed, plug.nonces) == (fingerprint.replace(":", "").lower(), {})
        user.write_lab(instruments={"plug": keys | {"certificate": printed}}, switch="plug")
        assert user.labd("power", user.bench, "off").stderr == ""
    assert plug.switched == [(0, False)]


def test_only_the_pinned_certificate_is_accepted(tmp_path):
    with ShellyEmulator(Steady(60)) as plug:
        plug.tls, fingerprint = self_signed(tmp_path)
        with opened(Shelly, url=plug.url, certificate=fingerprint, interval="20ms") as (driver, _):
            assert set(collect(driver, 2)[1]) == {60}
        plug.tls, _ = self_signed(tmp_path)
        assert "another certificate" in failure_to_open(Shelly, url=plug.url, certificate=fingerprint)


def test_a_redirect_to_another_host_is_not_followed():
    class Redirecting(ShellyEmulator):
        def _serve(self, request):
            request.send_response(307)
            request.send_header("Location", f"https://localhost:{self.port}/shelly")
            request.end_headers()

    with Redirecting(Steady()) as plug:
        assert "HTTP status 307" in failure_to_open(Shelly, url=plug.url)


def test_a_cut_needs_no_new_nonce_and_waits_for_one_if_the_plug_has_forgotten_the_old():
    with (
        ShellyEmulator(Steady(60), password=PASSWORD) as plug,
        opened(Shelly, url=plug.url, password=PASSWORD) as (driver, _),
        ThreadPoolExecutor() as other_thread,
    ):
        plug.table_is_full = True
        other_thread.submit(driver.set_power, False).result()
        assert (plug.switched, len(plug.nonces), plug.throttled) == ([(0, False)], 1, 0)
        plug.nonces.clear()
        other_thread.submit(driver.set_power, True).result()
        assert (plug.switched[-1], len(plug.nonces), plug.throttled) == ((0, True), 1, 1)
