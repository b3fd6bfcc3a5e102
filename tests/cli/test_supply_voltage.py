"""The parameter `supply_voltage`, and limits in amperes. A dead radio is a resistor of 1 MΩ."""

import json

import pytest

from labd.api.experiments.inputs import find_bench
from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.queries.lookup import find_run
from labd.queries.stored_run import StoredRun
from labd.store.database import Database
from labd.virtual.emulators.scpi import ScpiEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.sensor import sensor

PPK = {"driver": "ppk2", "port": "/dev/null", "voltage": "3 V"}
LIMITED = PPK | {"max_voltage": "3.6 V"}
PSU = {"driver": "scpi", "profile": "supply", "voltage": "3.3 V", "max_voltage": "5 V", "interval": "50ms"}
UNPLUGGED = PSU | {"resource": "ASRL/dev/null::INSTR"}


def analysed_at(user):
    db = Database(user.env["LABD_DB"])
    with db.reading() as tx:
        run = find_run(tx, "last")
    return [record.rig.meters["ppk"].supply_v for record in StoredRun(db, run).records()]


def test_each_cell_is_measured_and_stored_at_its_own_voltage(user):
    cases = {"low": {"supply_voltage": "1800 mV"}, "usual": {"n": 1}, "high": {"supply_voltage": "3.6 V"}}
    # 4 µA would be passed if watts at 3.6 V were ever divided by another voltage.
    with sensor(user, None, limits={"ppk": "4 uA"}) as meter:
        run = user.run(until="0.3s", order="listed", matrix={"battery": cases})
        assert meter.millivolts == 3000
    watts = [span["mean_power_w"] for span in run["spans"]]
    assert watts == pytest.approx([1.8**2 / 1e6, 3**2 / 1e6, 3.6**2 / 1e6], rel=0.005)
    assert (run["warnings"], run["events"], analysed_at(user)) == ([], [], [1.8, 3, 3.6])
    assert user.json("analyze", "last")["spans"] == run["spans"]


@pytest.mark.parametrize("name", ["ppk", "ppk.current"])
def test_a_limit_in_amperes_follows_the_voltage(user, name):
    """The advert's peak is 21 mW at any voltage: 7 mA at 3 V, and 11.7 mA at 1.8 V."""
    with sensor(user, limits={name: "10 mA"}) as meter:
        run = user.run(until="0.3s", order="listed", matrix={"supply_voltage": ["3 V", "1.8 V"]}, status=1)
        assert meter.millivolts == 3000
    assert [trial["status"] for trial in run["trials"]] == ["done", "failed"]
    assert "A, past its limit of 0.01 A" in run["error"]


def test_a_scpi_supply_is_set_and_put_back_after_a_failure_and_its_own_current_is_guarded(user):
    with ScpiEmulator(Steady(0.9)) as supply:
        user.write_lab(None, {"psu": PSU | {"resource": supply.resource}}, limits={"psu": "400 mA"})
        matrix = {"supply_voltage": ["4.5 V", "1.8 V"]}
        run = user.run(run="sleep 0.3", baseline="none", order="listed", matrix=matrix, status=1)
    assert [each for each in supply.heard if each.startswith("VOLT ")] == [f"VOLT {v}" for v in (3.3, 4.5, 1.8, 3.3)]
    assert run["error"].startswith("psu.current read 0.5 A, past its limit of 0.4 A")


def test_too_high_a_voltage_never_reaches_the_wire(user):
    with sensor(user) as meter:
        meter.on_voltage = (sent := []).append
        user.write_experiment(until="1s", matrix={"supply_voltage": ["3.3 V", "33 V"]})
        refused = user.labd("run", "experiment.yaml", status=2).stderr
    assert refused.startswith('experiment.yaml:4: supply_voltage: "33 V" is above the max_voltage of ppk')
    assert not sent


@pytest.mark.parametrize(
    ("instruments", "typed", "cause"),
    [
        ({"ppk": LIMITED}, "3.601 V", "above the max_voltage of ppk, which is 3.6 V"),
        ({"ppk": LIMITED}, "3.3", '"3.3" has no unit. Add mV or V'),
        ({"ppk": LIMITED}, "3 mA", "the wrong unit"),
        ({"ppk": LIMITED}, "3 mV", "below the 0.8 V"),
        ({"psu": UNPLUGGED}, "-3 V", "below the 0.01 V"),
        ({"ppk": PPK}, "1.8 V", "give ppk a max_voltage"),
        ({"ppk": PPK | {"mode": "ampere"}}, "1.8 V", "no instrument of the bench can set a voltage"),
        ({"ppk": LIMITED, "psu": UNPLUGGED}, "1.8 V", "ppk and psu could each set it"),
        ({"ppk": PPK | {"mode": "ampere"}, "psu": UNPLUGGED}, "1.8 V", "its watts would be wrong"),
        ({"ppk": LIMITED | {"voltage": "5 V"}}, "1.8 V", "voltage is above max_voltage"),
        ({"ppk": LIMITED | {"max_voltage": 3.6}}, "1.8 V", "has no unit"),
        ({"ppk": LIMITED | {"mode": "ampere"}}, "1.8 V", "Remove max_voltage"),
    ],
)
def test_refusals(user, instruments, typed, cause):
    user.write_lab({}, instruments)
    text = json.dumps({"until": "1s", "vars": {"supply_voltage": typed}})
    request = RunRequest.read(ExperimentSource("e.yaml", text, {}), user.bench)
    with pytest.raises(InputError, match=r"\.yaml:\d+: ") as refused:
        find_bench(request, user.folder / "lab.yaml")
    assert cause in str(refused.value)
