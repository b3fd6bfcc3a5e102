"""Joules through the real command, links and drivers, against the energy that a simulated board really drew."""

import json

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.rigs.needs import program
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal

# As in real logs: 48.3 periods a second, not 50, and frames that come late.
LIKE_A_REAL_METER = {"periods_per_second": 48.3, "jitter_s": 0.01, "noise_w": 0.005}


def marked(seconds):
    return f"echo '@labd start work'; labd-load 4 {seconds}; echo '@labd stop work ops=1000'"


def device(board, **link):
    return {**link, "sysfs": board.sysfs, "workdir": board.workdir}


def assert_true_energy(spans, loads, within):
    truths = [load.net_joules for load in loads]
    print(
        "errors in %:",
        [f"{100 * (span['net_energy_j'] / true - 1):+.2f}" for span, true in zip(spans, truths, strict=True)],
    )
    assert truths
    assert [span["net_energy_j"] for span in spans] == pytest.approx(truths, rel=within)
    assert [span["energy_per_op_j"] * 1000 for span in spans] == pytest.approx(truths, rel=within)


def test_ssh_with_a_powerspy_and_governors_whose_idle_powers_differ(user):
    watts = {"ondemand": (0.8, 3.1), "performance": (1.4, 3.3), "powersave": (0.5, 1.6)}
    with (
        Board(watts) as board,
        sshd(board.env) as server,
        PowerSpyEmulator(board, left_streaming=True, **LIKE_A_REAL_METER) as wall,
        Lm35Emulator(board) as chip,
    ):
        user.write_lab(
            device(board, ssh=server.ssh),
            {
                "chip": {"driver": "lm35", "port": chip.port},
                "soc": {"driver": "thermal-zone"},
                "wall": {"driver": "powerspy2", "port": wall.port, "interval": "100ms"},
            },
        )
        # At half the frequency, half the work takes the same 3 s.
        cases = {name: {"governor": name, "work": 1.5 if name == "powersave" else 3} for name in watts}
        run = user.run(matrix={"case": cases}, repeat=2, baseline="2s", run=marked("$work"))
        assert (board.sysfs / "devices/system/cpu/cpufreq/policy0/scaling_governor").read_text().strip() == "ondemand"
    assert_true_energy(run["spans"], board.loads, within=0.01)
    for span, load in zip(run["spans"], board.loads, strict=True):
        assert span["params"]["case"] == load.governor
        assert span["idle_power_w"] == pytest.approx(watts[load.governor][0], abs=0.01)
        assert span["temperatures"]["chip"]["mean_c"] == pytest.approx(
            board.temperature((load.start + load.end) // 2), abs=0.5
        )
        assert 40 < span["temperatures"]["soc"]["max_c"] < span["temperatures"]["chip"]["max_c"]
    assert (run["meter"], run["simulated"]) == ("wall", False)


def test_a_meter_that_averages_over_a_second_with_full_load_just_before_the_start(user):
    with Board() as board, sshd(board.env) as server, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall:
        user.write_lab(
            device(board, ssh=server.ssh), {"wall": {"driver": "powerspy2", "port": wall.port, "interval": "1s"}}
        )
        run = user.run(repeat=2, baseline="5s", run=f"labd-load 4 0.3; {marked(4)}")
    assert_true_energy(run["spans"], board.loads[1::2], within=0.02)
    assert [span["flags"] for span in run["spans"]] == [["busy-edges"]] * 2


def test_a_serial_shell_with_a_lindy_whose_readings_are_instant_and_one_whose_are_means(user):
    with (
        Board((60, 160)) as board,
        terminal("bash", env=board.env) as port,
        LindyEmulator(board, outlet=3, delay_s=0.1) as instant,
        LindyEmulator(board, outlet=3, delay_s=0.1, mean_s=1) as averaging,
    ):
        pdus = {"instant": instant, "averaging": averaging}
        user.write_lab(
            device(board, serial={"port": port}),
            {name: {"driver": "lindy", "url": pdu.url, "outlet": 3, "interval": "1s"} for name, pdu in pdus.items()},
            meter="averaging",
        )
        run = user.run(repeat=2, baseline="3s", run=marked(6))
    assert [span["meter"] for span in run["spans"]] == ["averaging", "instant"] * 2
    assert_true_energy(run["spans"], [load for load in board.loads for _ in pdus], within=0.02)


OPENSSL = "openssl speed -elapsed -seconds 2 -bytes 1024 sha256"
OPENSSL_OUTPUT = {
    "values": {"hashes": r"(\d+) sha256\S* (?:ops )?in", "rate": {"pattern": r"^sha256\s+([\d.]+)k", "unit": "kB/s"}},
    "ops": "hashes",
}


def assert_agrees_with_openssl(span):
    """Its own rate is blocks × size / time."""
    assert span["ops"] * 1024 / 2 / 1000 == pytest.approx(span["values"]["rate"]["mean"], rel=0.05)
    assert span["name"] == "command"


def test_a_program_that_knows_nothing_of_labd_with_no_meter(user):
    program("openssl")
    user.write_lab()
    (span,) = user.run(run=OPENSSL, **OPENSSL_OUTPUT)["spans"]
    assert_agrees_with_openssl(span)
    assert [span[key] for key in ("meter", "net_energy_j", "energy_per_op_j", "mean_power_w")] == [None] * 4


def test_a_program_that_knows_nothing_of_labd_with_a_meter(user):
    program("openssl")
    with Board() as board, sshd(board.env) as server, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall:
        board.follow(server.process.pid)
        user.write_lab(device(board, ssh=server.ssh), {"wall": {"driver": "powerspy2", "port": wall.port}})
        (span,) = user.run(run=OPENSSL, **OPENSSL_OUTPUT, baseline="2s")["spans"]
        ((timeline,),) = user.sql("SELECT timeline FROM attempts")
        start, end = (json.loads(timeline)[key] for key in ("command_start", "command_end"))
        # The board draws a real program's power a moment after the program has used the CPU.
        end += 200_000_000
        true_j = board.energy(start, end) - board.watts["ondemand"].idle * (end - start) / 1e9
    assert_agrees_with_openssl(span)
    assert span["energy_per_op_j"] * span["ops"] == pytest.approx(true_j, rel=0.02)


def test_a_fixed_baseline_none_and_a_calibration(user):
    with Board((1, 3)) as board, PowerSpyEmulator(board) as wall:
        meter = {"driver": "powerspy2", "port": wall.port, "calibration": {"gain": 2, "offset": 0.5}}
        user.write_lab(device(board, local=True), {"wall": meter})
        user.env |= board.env
        (fixed,) = user.run(baseline="2.5 W", run=marked(2))["spans"]
        (none,) = user.run(baseline="none", run=marked(2))["spans"]
    assert fixed["idle_power_w"] == 2.5
    assert fixed["net_energy_j"] == pytest.approx(2 * board.loads[0].net_joules, rel=0.02)
    assert (none["idle_power_w"], none["net_energy_j"], none["flags"]) == (
        None,
        none["gross_energy_j"],
        ["no-baseline"],
    )
    # On a busy host the load does not fill its span.
    assert none["mean_power_w"] == pytest.approx(2.5 + 2 * board.loads[1].net_joules / none["duration_s"], rel=0.01)


def test_the_starter_experiment_recovers_the_virtual_boards_constants(user):
    user.labd("init")
    printed = user.labd("run", "experiment.yaml", "--unit", "uWh").stdout
    assert "on virtual (simulated): done, 6 trials" in printed
    assert "(uWh)" in printed
    assert "(simulated)" in user.labd("list").stdout
    run = user.json("show", "last")
    assert run["simulated"]
    # Full less idle power, for 1 s at full speed and 2 s at half.
    truths = [3.32 - 0.86, 2 * (1.65 - 0.78)]
    assert [cell["net_energy_j"]["median"] for cell in run["summary"]] == pytest.approx(truths, rel=0.05)
