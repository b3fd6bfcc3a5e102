"""Several rails as one meter, through `labd run`."""

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.user import eventually

TOTAL = {"driver": "sum", "of": ["cpu", "gpu"]}


def by_meter(run):
    return {span["meter"]: span for span in run["spans"]}


def test_rails_of_different_rates_kinds_lags_and_calibrations_give_the_true_energy(user):
    with (
        Board((60, 160)) as board,
        PowerSpyEmulator(board, latency_s=0.3, periods_per_second=48.3, noise_w=0.05) as cpu,
        LindyEmulator(board) as gpu,
        PowerSpyEmulator(Steady(5), noise_w=0.05) as fan,
    ):
        user.env |= board.env
        instruments = {
            "all": {"driver": "sum", "of": ["total", "fan"], "calibration": {"gain": 2, "offset": 10}},
            "total": TOTAL,
            "cpu": {"driver": "powerspy2", "port": cpu.port, "lag": "300ms"},
            "gpu": {"driver": "lindy", "url": gpu.url, "outlet": 1, "interval": "250ms", "calibration": {"gain": 0.5}},
            "fan": {"driver": "powerspy2", "port": fan.port},
        }
        user.write_lab(instruments=instruments)
        run = user.run(baseline="2s", run="echo '@labd start work'; labd-load 4 3; echo '@labd stop work'")
    spans, true = by_meter(run), board.loads[0].net_joules
    for key in ("net_energy_j", "gross_energy_j", "idle_power_w"):
        assert spans["total"][key] == pytest.approx(spans["cpu"][key] + spans["gpu"][key])
    assert spans["total"]["net_energy_j"] == pytest.approx(1.5 * true, rel=0.03)
    assert spans["all"]["net_energy_j"] == pytest.approx(3 * true, rel=0.03)
    assert spans["all"]["idle_power_w"] == pytest.approx(2 * (60 + 30 + 5) + 10, rel=0.01)
    # A rail that stays idle is no cause for doubt about the whole.
    assert "below-resolution" in spans["fan"]["flags"]
    assert "below-resolution" not in spans["all"]["flags"]
    assert user.json("analyze", "last")["spans"] == run["spans"]
    fixed = by_meter(user.json("analyze", "last", "--baseline=90W"))["total"]
    assert fixed["net_energy_j"] == pytest.approx(1.5 * true, rel=0.03)


def test_a_lost_member_is_waited_for_and_a_hole_in_one_is_a_gap_in_the_sum(user):
    with PowerSpyEmulator(Steady(2), noise_w=0.01) as cpu, PowerSpyEmulator(Steady(3), noise_w=0.01) as gpu:
        meters = {name: {"driver": "powerspy2", "port": own.port} for name, own in (("cpu", cpu), ("gpu", gpu))}
        user.write_lab(instruments={"total": TOTAL, **meters})
        user.write_experiment(baseline="1 W", run="echo >> began; until [ -e end ]; do sleep 0.1; done; sleep 4")
        process, began = user.start("run", "experiment.yaml"), user.folder / "began"
        eventually(began.exists)
        gpu.vanish()
        eventually(lambda: user.sql("SELECT 1 FROM events WHERE kind = 'fault'"))
        gpu.reappear()
        eventually(lambda: began.read_text() == "\n\n")
        cpu.silent = True
        sent = cpu._frame_start
        eventually(lambda: cpu._frame_start > sent + 0.6e9)
        cpu.silent = False
        (user.folder / "end").touch()
        process.communicate()
    run = user.json("show", "last")
    total = by_meter(run)["total"]
    assert (run["status"], run["trials"][0]["attempts"]) == ("done", 2)
    assert (total["mean_power_w"], total["idle_power_w"]) == (pytest.approx(5, rel=0.01), 1)
    assert total["advice"]["gap"].startswith("cpu: ")
