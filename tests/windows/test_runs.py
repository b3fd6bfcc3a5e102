"""Runs from Windows, with a real sshd for the device and emulated meters on COM ports."""

import base64
import io
import json
import zipfile
from contextlib import ExitStack

import pytest

from labd.virtual.board import Board
from labd.virtual.console import Console
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.ppk2 import Ppk2Emulator
from labd.virtual.emulators.source import Steady
from tests.rigs.daemon import TOKEN, Daemon
from tests.rigs.sshd import sshd
from tests.rigs.user import eventually
from tests.rigs.wine import com_port, on_windows, without_wines_own


@pytest.fixture
def board(user):
    """It draws 2 W at rest, and 6 W with all four cores busy."""
    with ExitStack() as stack:
        board = stack.enter_context(Board((2, 6)))
        ssh = stack.enter_context(sshd(board.env)).ssh
        port = stack.enter_context(com_port(41, stack.enter_context(PowerSpyEmulator(board)).port))
        ssh |= {name: on_windows(ssh[name]) for name in ("key", "known_hosts")}
        device = {"ssh": ssh, "sysfs": str(board.sysfs), "workdir": str(board.workdir)}
        user.write_lab(device, {"wall": {"driver": "powerspy2", "port": port, "interval": 0.1}})
        yield board


def test_a_metered_run_over_ssh_is_within_2_percent(user, board):
    (user.folder / "work.sh").write_text("#!/bin/sh\nlabd-load 4 2\n")
    run = user.run(upload="work.sh", run="./work.sh", repeat=2)
    measured = [span["net_energy_j"] for span in run["spans"]]
    print(measured, [load.net_joules for load in board.loads])
    assert measured == pytest.approx([8, 8], rel=0.02)


def test_a_killed_labd_ends_its_workload_and_frees_its_bench(user, board):
    started = board.workdir / "started"
    user.write_experiment(run="touch started; labd-load 1 100", baseline="2 W")
    labd = user.start("run", "experiment.yaml")
    eventually(started.exists, 60)
    other = user.labd("run", "experiment.yaml", "--db", "sqlite:///other.db", status=1)
    assert "in use by" in other.stdout + other.stderr
    assert [run["status"] for run in user.json("list")] == ["running"]
    labd.kill()
    eventually(lambda: board.loads and user.sql("SELECT status FROM runs") == [("interrupted",)], 30)


def test_the_daemon_measures_imports_and_exports(user, board):
    user.env["LABD_TOKEN"] = TOKEN
    with Daemon(user.start("serve", "--port=0")) as client:
        run_id = client.submit(json.dumps({"bench": user.bench, "run": "labd-load 4 2", "baseline": "2 W"}))
        run = client.finished(run_id)
        assert [span["net_energy_j"] for span in run["spans"]] == pytest.approx([8], rel=0.02), run["error"]
        rows = "time (s),power (W)\n" + "".join(f"{at},3\n" for at in range(11))
        log = {"name": "12:00.csv", "content": base64.b64encode(rows.encode()).decode()}
        imported = client.post("/api/imports", json={"log": log})
        assert imported.ok, imported.text
        assert client.json(f"/api/runs/{imported.json()['id']}")["spans"][0]["gross_energy_j"] == pytest.approx(30)
        exported = client.get(f"/api/runs/{run_id}/export")
        assert f"run-{run_id}/run.db" in zipfile.ZipFile(io.BytesIO(exported.content)).namelist()
        assert "javascript" in client.get("/static/live.js").headers["Content-Type"]


def test_a_program_records_from_a_ppk2(user):
    program = f"""
import time, labd
with labd.record({user.bench!r}) as bench:
    bench.baseline("1 mW")
    with bench.span("nap") as span:
        began = time.perf_counter()
        time.sleep(1)
        took = time.perf_counter() - began
print(span.gross_energy_j / took)
"""
    with Ppk2Emulator(Steady(0.03)) as meter, com_port(42, meter.port) as port:
        instruments = {"ppk": {"driver": "ppk2", "port": port, "voltage": "3 V"}}
        user.write("lab.yaml", {"benches": {user.bench: {"instruments": instruments}}})
        out, err = user.python("-c", program).communicate()
    assert not without_wines_own(err), err
    assert float(out) == pytest.approx(0.03, rel=0.02)


def test_a_command_runs_over_a_serial_console(user):
    console = Console({"PATH": user.env["PATH"], "PS1": "board$ "}, user.folder)
    with console.start_shell() as shell, com_port(43, console.port) as port:
        try:
            user.write_lab({"serial": {"port": port}, "workdir": str(user.folder)})
            run = user.run(run="echo '@labd start été'; sleep 0.5; echo '@labd stop été'")
        finally:
            shell.kill()
    assert [(span["name"], span["duration_s"]) for span in run["spans"]] == [("été", pytest.approx(0.5, abs=0.1))]


def test_a_command_of_the_host_is_a_meter(user):
    user.write_lab({}, {"plug": {"driver": "command", "run": "echo 3.5", "unit": "W", "interval": 0.5}})
    (span,) = user.run(until="4s", baseline="1 W")["spans"]
    assert span["gross_energy_j"] == pytest.approx(3.5 * span["duration_s"])


@pytest.mark.parametrize("bench", ["virtual", None])
def test_what_needs_a_posix_shell_says_so_in_one_line(user, bench):
    user.write_lab()
    user.write_experiment(bench=bench or user.bench, run="true")
    (line,) = without_wines_own(user.labd("run", "experiment.yaml", status=2).stderr)
    assert "cannot work on Windows" in line
