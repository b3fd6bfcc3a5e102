"""The sleeping radio, and a bench with no device. The expected figures are those of docs/virtual-bench.md."""

import numpy as np
import pytest

from labd.virtual.radio import SleepingRadio
from labd.virtual.sensor import meter_of
from labd_drivers.ppk2 import Ppk2
from tests.drivers.support import collect, opened
from tests.rigs.daemon import daemon
from tests.rigs.sensor import sensor

ADVERT_J = 17.25e-6 * 3


def mean_power_w(volts):
    return (ADVERT_J + volts**2 / 1e6 * (0.1 - 0.0045)) / 0.1


@pytest.mark.parametrize(("volts", "period_s"), [(1.8, 0.1), (3.0, 0.1), (3.6, 0.0731)])
def test_the_driver_gives_the_models_sleep_and_bursts_back(volts, period_s):
    radio = SleepingRadio(period_s)
    with meter_of(radio) as meter, opened(Ppk2, port=meter.port, voltage=volts) as (driver, description):
        amperes = collect(driver, 60_000)[1] / description.channels[0].supply_v
    awake = amperes > 50e-6
    starts = np.flatnonzero(awake[1:] & ~awake[:-1]) + 1
    whole, count = slice(starts[0], starts[-1]), len(starts) - 1
    assert np.diff(starts).mean() * 10e-6 == pytest.approx(period_s, rel=0.005)
    sleep_a, burst_c = amperes[whole][~awake[whole]].mean(), amperes[whole][awake[whole]].sum() * 10e-6 / count
    print(f"sleep {sleep_a / radio.sleep_current_a(volts):.5f}, burst {burst_c * volts / ADVERT_J:.5f} of the truth")
    assert [sleep_a, burst_c] == pytest.approx([volts * 1e-6, ADVERT_J / volts], rel=0.005)
    assert (radio.sleep_current_a(volts), radio.charge_per_burst_coulomb(volts)) == pytest.approx(
        (volts * 1e-6, ADVERT_J / volts)
    )
    assert amperes[whole].mean() == pytest.approx(radio.average_current_a(volts), rel=0.005)


def test_the_built_in_sensor_records_with_nothing_but_until(user):
    run = user.run(bench="virtual-sensor", until="2s")
    (span,) = run["spans"]
    assert (run["simulated"], run["warnings"], span["flags"]) == (True, [], ["no-baseline"])
    # The window may hold a little more or less than 20 periods.
    assert span["mean_power_w"] == pytest.approx(mean_power_w(3), rel=0.05)
    assert run["channels"][0]["supply_v"] == 3
    assert user.json("analyze", "last")["spans"] == run["spans"]


def test_dead_firmware_only_sleeps_and_the_switch_restarts_it_once(user):
    with sensor(user, None, switch="ppk", recovery={"off": "0.1s"}) as meter:
        switched = []
        meter.on_power = switched.append
        (span,) = user.run(until="0.5s", window={"skip": "0.1s"})["spans"]
    assert span["mean_power_w"] == pytest.approx(3 * 3e-6, rel=0.005)
    assert switched == [True, False, True]


def test_its_pin_marks_each_advert(user):
    with sensor(user, pin=True):
        spans = user.run(until="0.6s", baseline="9 uW")["spans"]
    whole = [span["gross_energy_j"] for span in spans if not span["cut_short"]]
    assert len(whole) >= 5
    assert whole == pytest.approx([ADVERT_J] * len(whole), rel=0.005)


def test_all_that_needs_a_device_is_refused_at_once(user):
    needs = {"run": "x", "setup": "x", "teardown": "x", "download": "x", "upload": "lab.yaml", "governor": "powersave"}
    with sensor(user) as meter:
        user.write_experiment(**needs, until="done", values={"n": r"n=(\d+)"}, services={"sink": {"run": "x"}})
        lines = user.labd("run", "experiment.yaml", status=2).stderr.splitlines()
    assert {line.split(": ")[1] for line in lines} == {*needs, "until", "values", "services"}
    assert not meter.powered


def test_check_and_monitor_read_it(user):
    user.write_experiment(bench="virtual-sensor", until="60s")
    checked = user.json("check", "experiment.yaml", "--connect")
    assert (checked["simulated"], list(checked["connected"]["readings"])) == (True, ["ppk"])
    title, *_, last = user.labd("monitor", "virtual-sensor", "--for=0.5s", "--every=0.5s").stdout.splitlines()
    assert "(simulated)" in title
    assert "W" in last


def test_a_daemon_serves_it_when_asked_and_keeps_to_its_max_voltage(user):
    with daemon(user, "--bench=virtual-sensor") as served:
        bench = served.reaches("virtual-sensor", "idle")
        refused, done = (
            served.finished(served.submit(f"bench: virtual-sensor\nuntil: 0.3s\nsupply_voltage: {volts} V"))
            for volts in (5, 1.8)
        )
    assert (bench["simulated"], bench["local"], bench["meter"]) == (True, False, "ppk")
    assert "above the max_voltage of ppk" in refused["error"]
    assert (done["status"], done["simulated"], done["channels"][0]["supply_v"]) == ("done", True, 1.8)
