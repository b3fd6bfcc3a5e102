"""`labd calibrate` on emulated meters whose lag is known."""

import psutil
import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.user import eventually

LOAD = "--load=labd-load 4 $seconds"
SHORT = ("--steps=4", "--step=1s")


def test_a_lag_of_300_ms_is_found_and_pasting_it_lowers_the_error_of_a_run(user):
    with (
        Board() as board,
        PowerSpyEmulator(board, latency_s=0.3, periods_per_second=48.3, jitter_s=0.005, noise_w=0.005) as wall,
        PowerSpyEmulator(board, noise_w=0.005) as other,
    ):
        user.env |= board.env

        def write_lab(**keys):
            wall_keys = {"driver": "powerspy2", "port": wall.port}
            other_keys = {"driver": "powerspy2", "port": other.port, "calibration": {"gain": 1.25}}
            user.write_lab(instruments={"wall": wall_keys | keys, "other": other_keys})

        def error_of_a_run():
            run = user.run(baseline="1s", run="echo '@labd start work'; labd-load 4 2; echo '@labd stop work'")
            return abs(run["spans"][0]["net_energy_j"] / board.loads[-1].net_joules - 1)

        write_lab()
        found, before = user.json("calibrate", user.bench, "wall", LOAD, *SHORT), error_of_a_run()
        write_lab(**found["settings"])
        after, again = error_of_a_run(), user.labd("calibrate", user.bench, "wall", LOAD, *SHORT).stdout
    print(f"lag {found['lag_s']:.3f} ± {found['lag_uncertainty_s']:.3f} s; error {before:.2%}, then {after:.2%}", again)
    assert found["lag_s"] == pytest.approx(0.3, abs=0.05)
    assert after < 0.02 < before
    assert (found["rate_hz"], found["load_w"]) == pytest.approx((48.3 / 5, 2.3), rel=0.01)
    assert found["noise_w"] == pytest.approx(0.005, rel=0.5)
    assert found["others"][0]["load_difference"] == pytest.approx(1 / 1.25 - 1, abs=0.01)
    # The lag that is now in the lab file is neither counted twice nor lost.
    assert float(again.split("  lag: ")[1].split("ms")[0]) == pytest.approx(300, abs=50)


def test_a_meter_on_something_else_is_refused_after_the_default_load(user):
    # One core, and briefly: other tests share this host.
    (user.folder / "nproc").write_text("#!/bin/sh\necho 1\n")
    (user.folder / "nproc").chmod(0o755)
    user.env["PATH"] = f"{user.folder}:{user.env['PATH']}"
    with PowerSpyEmulator(Steady(2)) as wall:
        user.write_lab(instruments={"wall": {"driver": "powerspy2", "port": wall.port, "interval": "40ms"}})
        refused = user.labd("calibrate", user.bench, "wall", "--steps=4", "--step=0.3s", status=1)
    assert "it read 2 W with the load and without" in refused.stderr
    assert not refused.stdout


def test_a_limit_stops_the_load_and_all_that_it_started(user):
    with Board() as board, PowerSpyEmulator(board) as wall:
        user.env |= board.env
        user.write_lab(instruments={"wall": {"driver": "powerspy2", "port": wall.port}}, limits={"wall": "2 W"})
        load = "--load=labd-load 4 $((100 + ${seconds%.*})) & echo $! > pid; wait"
        stopped = user.labd("calibrate", user.bench, "wall", load, status=1)
        assert "past its limit of 2 W" in stopped.stderr
        eventually(lambda: board.loads)
    pid = int((user.folder / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
