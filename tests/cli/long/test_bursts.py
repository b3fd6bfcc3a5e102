"""A sleeping radio on an emulated PPK2, with no console. The truth is the model's closed form."""

import pytest
from pytest import approx

from labd.queries.lookup import find_run
from labd.queries.stored_run import StoredRun
from labd.store.database import Database
from labd.virtual.radio import ADVERT_S, SleepingRadio
from tests.rigs.sensor import sensor

RADIO = SleepingRadio()
ADVERT = {"name": "advert", "above": "50 uA", "peak": "3 mA", "gap": "2ms"}


def truth(volts):
    return {
        "period_s": 0.1,
        "sleep_current_a": RADIO.sleep_current_a(volts),
        "charge_per_burst_coulomb": RADIO.charge_per_burst_coulomb(volts),
        "energy_per_burst_j": RADIO.charge_per_burst_coulomb(volts) * volts,
        "battery_life_s": 810 / RADIO.average_current_a(volts),
    }


def means(entry):
    return {key: entry[key]["mean"] for key in truth(3)}


@pytest.mark.parametrize("bursts", [ADVERT | {"after": "0.2s"}, "auto"])
def test_three_voltages_give_the_models_figures(user, bursts):
    with sensor(user):
        run = user.run(
            until="1.5s", bursts=bursts, battery="225 mAh", matrix={"supply_voltage": ["1.8 V", "3 V", "3.6 V"]}
        )
    assert [*map(means, run["summary"])] == [approx(truth(volts), rel=0.01, abs=0) for volts in (1.8, 3, 3.6)]
    assert [entry["flags"] for entry in run["summary"]] == [[]] * 3
    assert len(run["spans"]) == sum(trial["activity"]["bursts"] for trial in run["trials"]) >= 36
    assert user.json("analyze", "last") == run
    table = user.labd("show", "last").stdout
    assert all(unit in table for unit in ("(µA)", "(µC)", "(days)"))


def test_a_pins_spans_count_as_bursts_and_idle_is_what_lies_between(user):
    with sensor(user, pin=True):
        run = user.run(until="1s", baseline="between", battery="225 mAh")
    (entry,) = run["summary"]
    assert means(entry) == approx(truth(3), rel=0.01, abs=0)
    assert (entry["idle_current_a"]["mean"], entry["peak_current_a"]["mean"]) == approx((3e-6, 7e-3), rel=0.02)
    assert entry["net_charge_coulomb"]["mean"] == approx(RADIO.charge_per_burst_coulomb() - 3e-6 * ADVERT_S, rel=0.01)


def test_an_exceeded_budget_exits_3_and_the_run_is_kept(user):
    budgets = {"sleep_current_a": "5 uA", "charge_per_burst_coulomb": "17 uC", "battery_life_s": {"min": "7 weeks"}}
    with sensor(user):
        run = user.run(until="0.5s", repeat=2, bursts=ADVERT, battery="225 mAh", budgets=budgets, status=3)
    assert (run["status"], [each["verdict"] for each in run["budgets"]]) == ("done", ["kept", "exceeded", "kept"])
    assert "Budget exceeded: charge_per_burst_coulomb is 17." in user.labd("show", "last").stdout


@pytest.mark.parametrize("bursts", [ADVERT, "auto"])
def test_dead_firmware_fails_a_minimum_of_bursts(user, bursts):
    budgets = {"bursts": {"min": 3}, "sleep_current_a": "5 uA", "charge_per_burst_coulomb": "20 uC"}
    with sensor(user, None):
        run = user.run(until="0.5s", bursts=bursts, budgets=budgets, status=3)
    assert [each["verdict"] for each in run["budgets"]] == ["exceeded", "kept", "no figure"]
    assert (run["spans"], run["summary"][0]["flags"]) == ([], ["no-bursts"])
    assert "check that the device wakes" in user.labd("show", "last").stdout


def test_budgets_need_no_bursts_and_one_with_no_figure_exits_1(user):
    user.write_lab()
    script = "echo '@labd start a'; sleep 0.2; echo '@labd stop a'; echo '@labd value wait 30 ms'"
    budgets = {"duration_s": {"span": "a", "min": "100ms"}, "values.wait": "0.04 s"}
    assert [each["verdict"] for each in user.run(run=script, budgets=budgets)["budgets"]] == ["kept", "kept"]
    user.labd("show", "last", "--budget", "values.wait=29ms", status=3)
    user.labd("show", "last", "--budget", "net_energy_j=1", status=1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"budgets": {"battery_life_s": {"min": "1 year"}}}, "needs a battery"),
        ({"bursts": {"abov": "50 uA"}}, 'Did you mean "above"'),
        ({"bursts": [{"above": "1 mA"}, {"above": "5 mA"}]}, 'its own "name"'),
        ({"battery": {"capacity": "1 Ah", "self_discharge": "1%"}}, "1%/year"),
        ({"budgets": {"duration_s": {"min": "2s", "max": "1s"}}}, "Swap them"),
        ({"budgets": {"sleep_current": "1 uA"}}, 'Did you mean "sleep_current_a"'),
    ],
)
def test_a_wrong_key_is_refused_with_its_place(user, keys, cause):
    user.write_lab()
    user.write_experiment(run="true", **keys)
    said = user.labd("run", "experiment.yaml", status=2).stderr
    assert cause in said and "experiment.yaml:" in said


def test_a_bench_with_no_current_is_refused_before_the_first_trial(user):
    user.write_lab()
    run = user.run(run="true", bursts="auto", status=1)
    assert "bursts: it needs a current" in run["error"] and run["trials"][0]["status"] == "pending"


def test_a_sweeps_trace_is_in_amperes_by_each_trials_own_voltage(user):
    with sensor(user, None):
        run = user.run(until="0.5s", bursts="auto", matrix={"supply_voltage": ["1.8 V", "3.6 V"]}, order="listed")
    db = Database(user.env["LABD_DB"])
    with db.reading() as tx:
        stored = StoredRun(db, find_run(tx, "last"))
    windows = [(each["activity"]["from_s"], each["activity"]["to_s"]) for each in run["trials"]]
    drawn = [stored.buckets(stored.channel("ppk.current"), 1, *window).mean[0] for window in windows]
    assert drawn == approx([1.8e-6, 3.6e-6], rel=0.01)
