"""Current, charge, bursts and budgets in a log, through the commands."""

import json

import numpy as np
import pytest
from pytest import approx

from tests.logs.meter_files import ppk2
from tests.rigs.needs import outside_data

SLEEP_A, ADVERT_A, ADVERT_S, PERIOD_S = 3e-6, 6e-3, 0.004, 0.25
AVERAGE_A = SLEEP_A + (ADVERT_A - SLEEP_A) * ADVERT_S / PERIOD_S
REAL = ["ppk2-ibeacon.ppk2", "ppk2-thread-wake.csv", "otii-lora-listen.csv", "joulescope-ble-advert.jls"]
REAL += ["powershield-wake.csv", "keithley-lora-node.csv"]


def write_log(user, name="beacon.csv", *, uplinks=False, adverts=20, source_ohms=None):
    """5 s at 2,000 samples a second. The first advert is at 0.1 s."""
    at = np.arange(10_001)
    amperes = np.where(((at - 200) % 500 < 8) & (at < 500 * adverts), ADVERT_A, SLEEP_A)
    amperes[uplinks & ((at - 300) % 2500 < 100)] = 0.04
    columns, header = [at / 2000, amperes], "time_s,current_a"
    if source_ohms is not None:
        columns, header = [*columns, 3 - source_ohms * amperes], f"{header},voltage_v"
    np.savetxt(user.folder / name, np.array(columns).T, "%.9g", ",", header=header, comments="")
    return name


def test_a_log_of_current_alone_has_a_charge_and_no_energy(user):
    found = user.json("energy", write_log(user), "--idle", "0:0.09", "--ops", "20")
    assert [key for key, value in found.items() if key.endswith(("_j", "_w")) and value is not None] == []
    assert (found["mean_current_a"], found["peak_current_a"]) == approx((AVERAGE_A, ADVERT_A))
    assert (found["gross_charge_coulomb"], found["idle_current_a"]) == approx((5 * AVERAGE_A, SLEEP_A))
    assert found["charge_per_op_coulomb"] == approx((ADVERT_A - SLEEP_A) * ADVERT_S, rel=1e-3)
    table = user.labd("energy", "beacon.csv", "--unit", "uAh").stdout
    assert "(µA)" in table and "(uAh)" in table and f"{5 * AVERAGE_A / 3.6e-3:.3f}" in table and "(W)" not in table


def test_a_supply_that_sags_gives_the_energy_of_its_own_voltage(user):
    found = user.json("energy", write_log(user, source_ohms=50), "--bursts")
    assert found["gross_charge_coulomb"] == approx(5 * AVERAGE_A, rel=1e-3)
    assert found["activity"]["energy_per_burst_j"] == approx((3 - 50 * ADVERT_A) * ADVERT_A * ADVERT_S)


def test_mains_has_no_charge(user):
    (user.folder / "plug.csv").write_text("time_s,voltage_v,current_a,power_w\n0,230,1,200\n1,230,1,200\n2,230,1,200\n")
    assert user.json("energy", "plug.csv")["gross_charge_coulomb"] is None


def test_the_idle_current_may_be_stated(user):
    found = user.json("energy", write_log(user), "--voltage", "3V", "--idle-power", "3uA")
    assert (found["idle_power_w"], found["net_charge_coulomb"]) == approx((9e-6, 5 * (AVERAGE_A - SLEEP_A)), rel=1e-3)
    assert "as a current" in user.labd("energy", "beacon.csv", "--idle-power", "9uW", status=2).stderr


def test_picked_thresholds_can_be_pasted(user):
    said = user.labd("energy", write_log(user), "--battery", "225mAh").stdout
    assert "(days)" in said and f" {810 / AVERAGE_A / 86400:.0f} ± " in said
    options = said.partition("labd picked the thresholds: ")[2].splitlines()[0].split()
    activity = user.json("energy", "beacon.csv", *options)["activity"]
    assert [activity[key] for key in ("bursts", "period_s", "sleep_current_a")] == approx([20, PERIOD_S, SLEEP_A])


def test_kinds_that_plainly_differ_are_told_apart_or_flagged(user):
    kinds = user.json("energy", write_log(user, uplinks=True), "--bursts")["activity"]["kinds"]
    assert [(each["bursts"], each["charge_per_burst_coulomb"]) for each in kinds] == [
        (4, approx(0.04 * 0.05)),
        (20, approx(ADVERT_A * ADVERT_S)),
    ]
    assert user.json("energy", "beacon.csv", "--above", "1mA")["flags"] == ["mixed-bursts"]


def test_firmware_that_hangs_is_flagged(user):
    assert user.json("energy", write_log(user, adverts=6), "--bursts")["flags"] == ["bursts-pause"]


@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ("mean_current_a=100uA", 0),
        ("mean_current_a=98uA", 3),
        ("gross_charge_coulomb=1 C", 0),
        ("sleep_current_a=2uA", 3),
        ("bursts=20:", 0),
        ("bursts=21:30", 3),
        ("duty_cycle=1.5%", 3),
        ("gross_energy_j=1", 1),
        ("battery_life_s=1year:", 1),
    ],
)
def test_a_budget_gives_the_exit_status(user, budget, status):
    (verdict,) = user.json("energy", write_log(user), "--budget", budget, status=status)["budgets"]
    assert verdict["verdict"] == {0: "kept", 1: "no figure", 3: "exceeded"}[status]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--above 50mA", "choose --above and --peak between those"),
        ("--above 50", "has no unit"),
        ("--above 3mA --peak 50uA", "Swap them"),
        ("--battery 3Wh", "nominal voltage"),
        ("--pin D0", "no pins"),
        ("--longer-than soon", "--longer-than: "),
        ("--budget sleep_current_a=5", "would be 5 A"),
        ("--budget battery_life_s=1year", "a value alone is a maximum"),
        ("--budget sleep_curent_a=1uA", 'Did you mean "sleep_current_a"'),
        ("--budget sleep_current_a=1uW", "wrong unit"),
    ],
)
def test_a_wrong_option_is_refused(user, options, cause):
    assert cause in user.labd("energy", write_log(user), *options.split(), status=2).stderr


def test_an_import_has_a_span_for_each_burst_and_comes_out_the_same_again(user):
    run = user.json("import", write_log(user), "--battery", "225mAh", "--voltage", "3V")
    assert [span["start_s"] for span in run["spans"]] == approx([0.09975 + PERIOD_S * at for at in range(20)])
    assert run["spans"][7]["net_energy_j"] == approx(3 * (ADVERT_A - SLEEP_A) * ADVERT_S, rel=1e-4)
    (entry,) = run["summary"]
    assert entry["battery_life_s"]["mean"] == approx(810 / AVERAGE_A, rel=1e-4)
    assert user.json("analyze", "last") == run == user.json("show", "last")
    user.labd("show", "last", "--budget", "charge_per_burst_coulomb=23uC", status=3)
    assert (
        user.json("import", "beacon.csv", "--battery", "225mAh", "--after", "1s")["summary"][0]["bursts"]["mean"] == 16
    )
    gate = user.labd("compare", "1", "2", "--metric", "battery_life_s", "--fail-above", "5%", status=2)
    assert "average_current_a" in gate.stderr


@pytest.mark.parametrize("name", REAL)
def test_a_real_trace_gives_the_figures_of_an_independent_reading(user, name):
    expected, path = (
        json.loads(outside_data("low-power/expected.json").read_text())[name],
        outside_data(f"low-power/{name}"),
    )
    for asked in expected["activity"]:
        options = [f"--above={asked['above_a']}A", f"--peak={asked['peak_a']}A", f"--gap={asked['gap_s']}"]
        found = user.json("energy", path, *options)
        for own, truth in ((found, expected), (found["activity"], asked)):
            keys = own.keys() & truth.keys() - {"activity", "format"}
            near = {key: truth[key] and approx(truth[key], rel=0.005, abs=0) for key in keys}
            assert {key: own[key] for key in keys} == near
            assert len(keys) >= 4
    for each in expected["published"]:
        window = [f"--from={each['from_s']}", f"--to={each['to_s']}"] if "from_s" in each else []
        found = user.json(
            "energy", path, *window, *(options := ["--above=500uA", "--peak=3mA"] * ("period" in each["key"]))
        )
        figure = (found["activity"] if options else found)[each["key"]]
        assert abs(figure / each["value"] - 1) <= abs(each["relative_difference"]) + 5e-6


def test_auto_tells_a_real_beacons_adverts_from_its_plateaus_and_finds_a_real_radios_bursts(user):
    adverts, *others = user.json("energy", outside_data(f"low-power/{REAL[0]}"), "--bursts")["activity"]["kinds"]
    assert (adverts["bursts"], adverts["period_s"]) == (6, approx(4, rel=0.002)) and others
    (listens,) = user.json("energy", outside_data(f"low-power/{REAL[2]}"), "--bursts")["activity"]["kinds"]
    assert listens["bursts"] == 48


def test_a_budget_says_when_its_interval_straddles_the_bound(user):
    path = outside_data(f"low-power/{REAL[0]}")
    options = ["--above", "500uA", "--peak", "3mA", "--budget"]
    assert "straddles" in user.labd("energy", path, *options, "charge_per_burst_coulomb=25uC").stdout
    assert "straddles" not in user.labd("energy", path, *options, "charge_per_burst_coulomb=30uC").stdout


def test_a_pins_whole_pulses_are_the_bursts(user):
    """At 2 samples a second, D1 is high as the file begins and ends, and for two pulses between."""
    is_high = np.array([1, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 1])
    content = ppk2(np.where(is_high, 6e-3, 3e-6), np.where(is_high, 0x5559, 0x5555))
    (user.folder / "pins.ppk2").write_bytes(content)
    run = user.json("import", "pins.ppk2", "--pin", "D1")
    for activity in user.json("energy", "pins.ppk2", "--pin", "d1")["activity"], run["trials"][0]["activity"]:
        keys = "bursts", "period_s", "charge_per_burst_coulomb", "sleep_current_a"
        assert [activity[key] for key in keys] == approx([2, 2.5, 6e-3, 3e-6], rel=1e-5)
    assert user.json("analyze", "last") == run
    assert "never rises" in user.labd("energy", "pins.ppk2", "--pin", "D0", status=2).stderr
