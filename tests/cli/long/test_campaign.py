"""The keys that shape a campaign, and markers that carry the device's time."""

import hashlib
import json
import sys

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.test_energy import LIKE_A_REAL_METER, assert_true_energy, device
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal

PRINTS_AFTERWARDS = """
import subprocess, time
now = lambda: time.monotonic_ns() + 7 * 10**17
start = now()
subprocess.run(["labd-load", "4", "3.3"])
stop = now()
time.sleep(1.5)
print(f"@labd start work t={start}\\n@labd stop work ops=1000 t={stop}\\n@labd clock t={now()}")
open("durations", "a").write(f"{(stop - start) / 1e9} ")
"""


def test_markers_printed_late_with_another_clock_on_a_meter_that_averages_over_a_second(user):
    (user.folder / "late.py").write_text(PRINTS_AFTERWARDS)
    with Board() as board, sshd(board.env) as server, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall:
        user.write_lab(
            device(board, ssh=server.ssh), {"wall": {"driver": "powerspy2", "port": wall.port, "interval": "1s"}}
        )
        run = user.run(repeat=2, baseline="5s", upload="late.py", run=f"{sys.executable} late.py")
        durations = [float(each) for each in (board.workdir / "durations").read_text().split()]
    assert_true_energy(run["spans"], board.loads, within=0.015)
    assert [span["duration_s"] for span in run["spans"]] == pytest.approx(durations, abs=0.02)
    shares = [span["uncertainty_j"] / span["net_energy_j"] for span in run["spans"]]
    print(
        "uncertainty:",
        shares,
        "durations less the load's:",
        [own - (load.end - load.start) / 1e9 for own, load in zip(durations, board.loads, strict=True)],
    )
    assert 0 < max(shares) < 0.05
    assert user.json("analyze", "last") == run


def test_a_window_of_a_load_that_until_stops_with_a_tail_and_a_cooldown_that_runs_out(user):
    with Board((1, 3)) as board, PowerSpyEmulator(board) as wall, Lm35Emulator(board) as chip:
        instruments = {
            "wall": {"driver": "powerspy2", "port": wall.port},
            "chip": {"driver": "lm35", "port": chip.port},
        }
        user.write_lab(device(board, local=True), instruments)
        user.env |= board.env
        run = user.run(
            baseline="1s",
            run="labd-load 1 1; labd-load 4 100",
            window={"skip": "2s", "length": "1.5s"},
            until="4s",
            tail="2s",
            cooldown={"chip": "5 degC", "timeout": "1s"},
        )
        assert "no thermometer" in user.run(run="true", cooldown={"chop": "5 degC"}, status=1)["error"]
    (span,) = run["spans"]
    assert (span["duration_s"], span["flags"]) == (1.5, ["not-cooled"])
    assert span["net_energy_j"] == pytest.approx(2 * 1.5, rel=0.01)
    ((timeline, ended),) = user.sql("SELECT timeline, ended_at FROM attempts")
    assert ended - json.loads(timeline)["command_end"] >= 2e9
    assert (board.loads[1].end - board.loads[1].start) / 1e9 < 10

    (fixed,) = user.json("analyze", "1", "--baseline=2W", "--meter=wall")["spans"]
    assert fixed["net_energy_j"] == pytest.approx(1.5, rel=0.02)
    assert "1 s of idle was recorded" in user.labd("analyze", "1", "--baseline=5s").stdout
    assert user.json("show", "1") == run


def test_until_a_pattern_stops_the_command_and_the_trial_counts(user):
    user.write_lab()
    (span,) = user.run(run="echo '@labd start a'; sleep 0.5; echo 100 packets; sleep 100", until="100 packets")["spans"]
    assert span["duration_s"] == pytest.approx(0.5, abs=0.2)
    assert "until (never) matched no line" in user.run(run="true", until="never", status=1)["trials"][0]["error"]


def test_distributions_cycles_points_and_readings_in_band(user):
    user.write_lab({"local": True, "cycle_rate": "19.2 MHz"})
    script = """
        echo @labd start a t=0; echo @labd point b t=1000; echo @labd point c t=4000; echo @labd stop a t=10000
        for n in $(seq 200); do echo @labd value call $((n * 192)) cycles; done
        echo @labd sample core 60 degC t=0; echo @labd sample core 70 degC t=10000; echo @labd clock t=20000"""
    run = user.run(run=script)
    (span,) = run["spans"]
    call = span["values"]["call"]
    assert [call[key] for key in ("min", "median", "p99", "max")] == pytest.approx([10e-6, 1005e-6, 1980e-6, 2000e-6])
    assert (call["unit"], call["cycles"]["max"]) == ("s", 38400)
    assert [(gap["to"], gap["duration_s"]) for gap in span["points"]] == [("b", 1e-6), ("c", 3e-6), ("stop", 6e-6)]
    assert span["temperatures"] == {"core": {"mean_c": pytest.approx(65), "max_c": 70}}
    assert "worst" in user.labd("show", "last").stdout


def test_precision_repeats_only_the_noisy_cell(user):
    user.write_lab()
    script = (
        "echo >> $kind; t=$((1000 + noise * ($(wc -l < $kind) % 2))); echo @labd start a t=0; echo @labd stop a t=$t"
    )
    run = user.run(
        matrix={"kind": {"quiet": {"noise": 1}, "noisy": {"noise": 500}}},
        repeat={"min": 10, "max": 14, "precision": "1%"},
        run=script,
    )
    assert [cell["n"] for cell in run["summary"]] == [10, 14]
    assert [trial["trial"] for trial in run["trials"]] == list(range(1, run["trial_count"] + 1))
    (warning,) = run["warnings"]
    assert warning.startswith("kind=noisy reached ±12 % in 14 trials")


def test_throttling_flags_the_trial_that_it_struck(user):
    counter = user.folder / "sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count"
    counter.parent.mkdir(parents=True)
    counter.write_text("7\n")
    user.write_lab({"local": True, "sysfs": user.folder / "sys"})
    run = user.run(matrix={"count": [7, 9]}, order="listed", run=f"echo $count > {counter}")
    assert [span["flags"] for span in run["spans"]] == [[], ["throttled"]]


def test_downloads_come_over_a_serial_line_and_a_pattern_is_never_run(user):
    with terminal("busybox") as port:
        user.write_lab({"serial": {"port": port}, "workdir": user.folder / "device"})
        run = user.run(
            matrix={"name": ["a b;$(touch ran)"]},
            run='mkdir out; head -c 70000 /dev/urandom > "out/$name.bin"; : > out/empty.bin',
            download=["out/$name.*", "out/e*.bin", "absent"],
        )
    made = {
        f"trial-1/out/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (user.folder / "device/out").iterdir()
    }
    assert {file["path"]: file["sha256"] for file in run["files"]} == made
    assert run["warnings"] == ['download: no file matched "absent".']
    assert not (user.folder / "device/ran").exists()


def test_a_parameter_that_nothing_uses_is_pointed_out(user):
    user.write_lab()
    assert 'parameter "sizee"' in user.run("--set=sizee=1", run="true")["warnings"][0]
    user.write_experiment(matrix={"governer": ["powersave"]}, run="true")
    assert 'Did you mean "governor"?' in user.labd("check", "experiment.yaml", status=2).stderr


STEPPING_CLOCK = """
import os, time
true_ns = time.time_ns
time.time_ns = lambda: true_ns() - 2 * 10**9 * os.path.exists("stepped")
time.time = lambda: time.time_ns() / 1e9
"""


def test_a_step_of_the_hosts_wall_clock_changes_no_result(user):
    (user.folder / "sitecustomize.py").write_text(STEPPING_CLOCK)
    with Board() as board, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall:
        user.write_lab(device(board, local=True), {"wall": {"driver": "powerspy2", "port": wall.port}})
        user.env |= board.env | {"PYTHONPATH": str(user.folder)}
        step = f": > {user.folder}/stepped"
        run = user.run(
            baseline="1s", run=f"echo @labd start work; {step}; labd-load 4 3; echo @labd stop work ops=1000"
        )
    assert_true_energy(run["spans"], board.loads, within=0.02)
    assert run["spans"][0]["duration_s"] == pytest.approx(3, abs=0.3)
