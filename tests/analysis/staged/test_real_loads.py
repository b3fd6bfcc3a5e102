"""Loads that are not flat, through `labd run`, against the energy that was really drawn. Every meter is emulated."""

import numpy as np
import pytest

from benchmarks.real_shapes import real_shapes
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.ppk2 import Ppk2Emulator
from tests.cli.test_energy import LIKE_A_REAL_METER
from tests.rigs.player import Player


def rise_and_fall(name, each_end, mean_w):
    (watts,) = (shape.watts for shape in real_shapes() if shape.name == name)
    watts = np.concatenate((watts[:each_end], watts[-each_end:]))
    watts = np.interp(np.linspace(0, len(watts) - 1, 2000), np.arange(len(watts)), watts)
    return watts * mean_w / watts.mean()


def holds(energy, truth):
    return abs(energy["mean"] - truth) <= energy["ci95"]


def test_a_lindy_on_a_workstations_rise_and_fall(user):
    with (
        Player(user.folder, 120, {"real": rise_and_fall("workstation RNN-T", 20, 100)}).playing() as player,
        LindyEmulator(player) as instant,
        LindyEmulator(player, mean_s=1) as mean,
    ):
        pdus = {"instant": instant, "mean": mean}
        user.write_lab(None, {name: {"driver": "lindy", "url": pdu.url, "outlet": 1} for name, pdu in pdus.items()})
        run = user.run(repeat=10, baseline="2s", run=player.command("real", 6))
    for cell in run["summary"]:
        spans, energy = [span for span in run["spans"] if span["meter"] == cell["meter"]], cell["net_energy_j"]
        print(cell["meter"], energy, [(round(span["net_energy_j"]), round(span["uncertainty_j"])) for span in spans])
        assert holds(energy, 600)
        assert energy["ci95"] < 40
        assert sum(abs(span["net_energy_j"] - 600) <= span["uncertainty_j"] for span in spans) >= 8
        assert {span["sample_kind"] for span in spans} == {cell["meter"]}
    assert user.json("analyze", "last") == run
    assert "show that they are means" in user.labd("show", "last").stdout


def test_a_slow_powerspy_on_a_servers_shape_passes_a_gate_against_a_flat_load_of_the_same_energy(user):
    shapes = {"flat": [2.5], "real": rise_and_fall("RISC-V Geant4", 30, 2.5)}
    with Player(user.folder, 1, shapes).playing() as player, PowerSpyEmulator(player, **LIKE_A_REAL_METER) as wall:
        user.write_lab(None, {"wall": {"driver": "powerspy2", "port": wall.port, "interval": "1s"}})
        run = user.run(matrix={"shape": list(shapes)}, repeat=5, baseline="4s", run=player.command("$shape", 4))
    for cell in run["summary"]:
        print(cell["params"], cell["net_energy_j"])
        assert holds(cell["net_energy_j"], 10)
        assert cell["net_energy_j"]["mean"] == pytest.approx(10, rel=0.01)
    user.labd("compare", "last", "--fail-above=2%")


def test_short_trials_count_on_a_meter_that_averages_and_spoil_the_mean_on_one_that_does_not(user):
    with (
        Player(user.folder, 1, {"flat": [2.0]}).playing() as player,
        PowerSpyEmulator(player, **LIKE_A_REAL_METER) as fast,
        PowerSpyEmulator(player, **LIKE_A_REAL_METER) as slow,
        LindyEmulator(player) as pdu,
    ):
        meters = {
            "fast": {"driver": "powerspy2", "port": fast.port, "interval": "100ms"},
            "slow": {"driver": "powerspy2", "port": slow.port, "interval": "1s"},
            "instant": {"driver": "lindy", "url": pdu.url, "outlet": 1, "interval": "250ms"},
        }
        user.write_lab(None, meters)
        turn = "if rm long 2>/dev/null; then seconds=0.8; else seconds=0.2; touch long; fi"
        run = user.run(repeat=4, baseline="4s", run=f"{turn}; {player.command('flat', '$seconds')}")
    assert player.joules == pytest.approx([0.4, 1.6] * 2)
    fast, slow, instant = (cell["net_energy_j"] for cell in run["summary"])
    for energy in (fast, slow):
        assert holds(energy, 1.0)
        assert (energy["n"], energy["mean"]) == (4, pytest.approx(1.0, rel=0.05))
    assert (instant["n"], instant["mean"], instant["median"]) == (2, None, None)
    assert "no energy unless all its trials have one" in user.labd("show", "last").stdout


def test_a_ppk2_counts_a_burst_that_ends_just_before_the_stop_marker(user):
    """0.5 s at 5 mW, with 10 ms at 150 mW that end 25 ms before the end."""
    milliseconds = np.arange(500)
    watts = np.where((milliseconds >= 465) & (milliseconds < 475), 0.15, 0.005)
    with Player(user.folder, 0.001, {"burst": watts}).playing() as player, Ppk2Emulator(player) as kit:
        user.write_lab(None, {"ppk": {"driver": "ppk2", "port": kit.port, "mode": "source", "voltage": "3 V"}})
        run = user.run(repeat=5, baseline="1s", run=player.command("burst", 0.5))
    print([(span["net_energy_j"], span["uncertainty_j"], span["flags"]) for span in run["spans"]])
    assert player.joules == pytest.approx([3.95e-3] * 5)
    assert [span["net_energy_j"] for span in run["spans"]] == pytest.approx(player.joules, rel=0.02)
    assert holds(run["summary"][0]["net_energy_j"], 3.95e-3)
