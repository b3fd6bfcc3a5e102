"""`labd.record` when things go wrong, and through a daemon."""

import os
import signal
import subprocess
import sys
import time

import pytest

import labd
from tests.rigs.daemon import TOKEN, daemon
from tests.rigs.switched import LOAD_W
from tests.rigs.user import eventually

PROGRAM = """
import os, sys, time, labd
with labd.record(sys.argv[1], baseline="1 W", url=os.environ.get("URL")) as bench:
    with bench.span("kept"):
        time.sleep(1)
    if not os.fork():
        time.sleep(30)
    with bench.span("cut"):
        print(flush=True)
        time.sleep(60)
"""
LEFT_OPEN = """
import asyncio, os, sys, time, labd
bench = labd.record(sys.argv[1], baseline="1 W")
@bench.span("nap")
async def nap(): await asyncio.sleep(0.5)
async def both(): await asyncio.gather(nap(), nap())
asyncio.run(both())
if not os.fork():
    time.sleep(60)
"""
FROM_AFAR = """
import json, sys, labd
with labd.record(sys.argv[1], url=sys.argv[2]) as bench:
    for _ in range(3):
        with bench.span("work") as span:
            print("work", flush=True)
            input()
        span.net_energy_j
print(json.dumps(bench.run.document))
"""


def program(user, text, *arguments, before=(), **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    command = [*before, sys.executable, "-c", text, user.bench, *arguments]
    user.started.append(subprocess.Popen(command, cwd=user.folder, env=user.env | env, **pipes))
    return user.started[-1]


def check_killed(user, **env):
    process = program(user, PROGRAM, **env)
    process.stdout.readline()
    process.kill()
    try:
        run = eventually(lambda: (found := user.json("show", "1"))["status"] != "running" and found, 25)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    assert (run["status"], run["error"]) == ("interrupted", "the program ended without closing its record")
    assert [(span["name"], round(span["gross_energy_j"], 1)) for span in run["spans"]] == [("kept", 1.0)]
    assert "still open" in run["warnings"][0]
    assert user.run(until="0.5s")["status"] == "done"


def test_a_killed_program_leaves_an_interrupted_run_and_a_free_bench(user, board):
    check_killed(user)


def test_so_it_does_on_a_daemons_bench(user, board):
    with daemon(user, "--lab=lab.yaml") as served:
        served.reaches(user.bench, "idle")
        check_killed(user, URL=served.url)


def test_a_program_with_another_clock_takes_its_turn_on_a_daemons_bench(user, board):
    elsewhere = ["unshare", "--user", "--map-root-user", "--time", "--fork", "--boottime=86400"]
    if subprocess.run([*elsewhere, "true"], capture_output=True).returncode:
        pytest.skip("this kernel gives no time namespace")
    with daemon(user, "--lab=lab.yaml") as served:
        served.reaches(user.bench, "idle")
        served.submit(f"bench: {user.bench}\nuntil: 4s")
        process, truths = program(user, FROM_AFAR, served.url, before=elsewhere, LABD_TOKEN=TOKEN), []
        for _ in range(3):
            assert process.stdout.readline() == "work\n"
            truths.append(board.work(1))
            print(file=process.stdin, flush=True)
        assert "work" in process.communicate(timeout=30)[0]
        first, run = served.json("/api/runs/1"), served.json("/api/runs/2")
    assert (first["status"], run["status"]) == ("done", "done") and first["ended_at"] <= run["started_at"]
    assert all(0 < trial["clock_doubt_s"] < 0.2 for trial in run["trials"])
    assert [span["net_energy_j"] for span in run["spans"]] == pytest.approx(truths, rel=0.02)


def test_a_limit_ends_the_run_and_the_program_hears_of_it(board, here):
    with labd.record(**here, limits={"wall": "2 W"}, baseline="none") as bench:
        with pytest.raises(labd.InputError, match=r"holds .* already"):
            labd.record(**here)
        with bench.span("cool"):
            time.sleep(1)
        with pytest.raises(labd.LabdError, match=r"run 1 is failed: .*wall.*may still be running"):
            for _ in range(30):
                with bench.span("hot"):
                    board.work(0.5)
    with pytest.warns(UserWarning, match="failed"):
        assert bench.run.spans.name[0] == "cool"


def test_another_labd_finds_the_bench_in_use(user, board, here):
    with labd.record(**here, baseline="none", name="mine"):
        user.write_experiment(until="1s")
        assert "in use by run 1 (mine)" in user.labd("run", "experiment.yaml", status=1).stderr


def test_idle_power_that_steps_after_the_baseline_is_in_the_interval(board, here):
    with labd.record(**here) as bench:
        board.tell("fan", 0.5)
        with bench.span("work") as span:
            truth = board.work(1)
    assert "unstable-baseline" in span.flags
    assert abs(span.net_energy_j - truth) <= span.uncertainty_j


def test_a_span_that_a_lost_meter_missed_has_no_figure_and_later_ones_do(board, here):
    with labd.record(**here) as bench:
        with bench.span("missed") as missed:
            board.tell("vanish")
            board.work(2)
        board.tell("reappear")
        time.sleep(5)
        with bench.span("seen") as seen:
            truth = board.work(1)
    assert (missed.net_energy_j, "gap" in missed.flags) == (None, True)
    assert seen.net_energy_j == pytest.approx(truth, rel=0.02)
    assert [event["kind"] for event in bench.run.document["events"]] == ["fault", "recovery"]


def test_a_train_of_short_spans_is_priced_together(board, here):
    with labd.record(**here) as bench:
        board.tell("work", 8)
        time.sleep(0.3)
        for _ in range(600):
            with bench.span("tick"):
                time.sleep(0.01)
        board.answer()
    (cell,) = bench.run.document["summary"]
    assert (cell["rule"], cell["n"], cell["calls"]["mean"]) == ("pooled", 1, 600)
    assert cell["net_energy_j"]["mean"] == pytest.approx(LOAD_W * cell["duration_s"]["mean"], rel=0.03)
    assert bench.spans[7].duration_s == bench.run.spans.duration_s[7]


def test_a_program_that_has_forked_can_end_without_closing_its_record(user, board):
    process = program(user, LEFT_OPEN)
    try:
        assert process.wait(25) == 0
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    run = user.json("show", "1")
    assert run["status"] == "interrupted" and ["overlap" in span["flags"] for span in run["spans"]] == [True, True]
