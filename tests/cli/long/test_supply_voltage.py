"""`supply_voltage` across a cancellation and a lost supply. A dead radio is a resistor of 1 MΩ."""

import signal

import pytest

from tests.cli.test_supply_voltage import analysed_at
from tests.rigs.sensor import sensor
from tests.rigs.user import eventually
from tests.runner.support import finished, kinds


def test_a_cancelled_run_puts_the_voltage_back_and_is_resumed_on_the_same_bench(user):
    with sensor(user, None) as meter:
        user.write_experiment(until="1s", order="listed", matrix={"supply_voltage": ["3.6 V", "1.8 V"]})
        process = user.start("run", "experiment.yaml")
        eventually(lambda: meter.millivolts == 1800)
        process.send_signal(signal.SIGINT)
        process.communicate()
        assert meter.millivolts == 3000
        run = user.json("resume", "last")
    assert (run["status"], run["warnings"], analysed_at(user)) == ("done", [], [3.6, 1.8])


def test_a_supply_that_was_lost_gets_the_cells_voltage_again(user):
    with sensor(user, None) as meter:
        user.write_experiment(until="2s", supply_voltage="1.8 V")
        process = user.start("run", "experiment.yaml", "--json")
        eventually(lambda: meter.millivolts == 1800)
        meter.vanish()
        meter.reappear()
        run = finished(process)
    assert ("recovery" in kinds(run), analysed_at(user), meter.millivolts) == (True, [1.8], 3000)
    assert run["spans"][0]["mean_power_w"] == pytest.approx(1.8**2 / 1e6, rel=0.005)
