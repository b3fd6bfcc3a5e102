"""Faults that leave evidence, through `labd run`. Each truth is the load's power times its time."""

import os
import select
import sys
import threading
import time
import tty
from contextlib import contextmanager

import pytest

from tests.rigs.needs import ROOT
from tests.rigs.stage import Stage
from tests.rigs.terminal import terminal

pytestmark = pytest.mark.timeout(400)
HELPERS = ROOT / "devices/markers"


@pytest.fixture(params=["slow", "fast"])
def stage(request, user):
    return Stage(user, request.param)


def causes(run):
    return " ".join(attempt["error"] for trial in run["trials"] for attempt in trial["uncounted"])


def assert_right(stage, run, load_seconds):
    """For a fault that passes."""
    assert run["spans"]
    for span in run["spans"]:
        assert span["net_energy_j"] == pytest.approx(stage.load_w * load_seconds, rel=0.03)
    assert stage.user.json("analyze", "last") == run


def assert_honest(stage, run, load_seconds, flag=None, words=""):
    """For a fault that stays."""
    assert run["spans"]
    for span in run["spans"]:
        print(span["net_energy_j"], span["uncertainty_j"], span["duration_s"])
        truth = stage.load_w * load_seconds
        assert abs(span["net_energy_j"] - truth) <= max(0.03 * truth, 1.5 * span["uncertainty_j"])
        assert not flag or words in span["advice"][flag]
        assert "busy-edges" not in span["flags"]
    assert stage.user.json("analyze", "last") == run


@pytest.mark.parametrize("across", ["start", "stop"])
def test_labd_is_stopped_across_a_marker(stage, across):
    stall = stage.once("stall(3)")
    command = f"{stall}; sleep 0.5; {stage.marked(8)}"
    if across == "stop":
        command = stage.marked(8, stage.once("later(3.5, stall, 3)"))
    with stage.set_up():
        run = stage.run(command)
    assert "labd was held up" in causes(run)
    assert_right(stage, run, 8)
    assert run["spans"][0]["duration_s"] == pytest.approx(8, abs=0.2)


def test_with_no_retry_left_the_interval_spans_a_stall(stage):
    with stage.set_up():
        run = stage.run(f"{stage.cue('stall(2)')}; sleep 0.5; {stage.marked(8)}", retries=0)
    assert_honest(stage, run, 8, "late-markers", "labd was held up")


def test_the_helpers_clock_mends_a_stall_with_no_repeat(user):
    stage = Stage(user, "fast")
    work = f"import os; from labd_markers import span\nwith span('work'): os.system({stage.work(4)!r})"
    (user.folder / "work.py").write_text(work)
    with stage.set_up():
        run = stage.run(f"{stage.cue('stall(2)')}; PYTHONPATH={HELPERS} {sys.executable} work.py")
    assert_right(stage, run, 4)
    assert (run["trials"][0]["attempts"], run["spans"][0]["flags"]) == (1, [])


SUSPENDED_CLOCKS = """
import os, time
from functools import partial
def read(true, scale, *clock):
    return true(*clock) - 3 * scale * os.path.exists("{flag}")
def behind(true, scale):
    return partial(read, true, scale)
time.monotonic, time.monotonic_ns = behind(time.monotonic, 1), behind(time.monotonic_ns, 10**9)
if {every_clock}:
    time.clock_gettime_ns = behind(time.clock_gettime_ns, 10**9)
"""


@pytest.mark.parametrize(("every_clock", "words"), [(False, "host was suspended"), (True, "device's uptime")])
def test_the_host_is_suspended_inside_a_span(stage, every_clock, words):
    """A virtual machine that is paused has no clock that goes on."""
    folder = stage.user.folder
    (folder / "sitecustomize.py").write_text(SUSPENDED_CLOCKS.format(flag=folder / "slept", every_clock=every_clock))
    stage.user.env["PYTHONPATH"] = str(folder)

    def suspend():
        stage.stall(3.02)
        (folder / "slept").touch()
        # Nothing listens to the meter's radio meanwhile.
        stage.meter.silent = True
        stage.later(3, setattr, stage.meter, "silent", False)

    stage.suspend = suspend
    with stage.set_up():
        run = stage.run(stage.marked(8, stage.once("suspend()")))
    assert words in causes(run)
    assert_right(stage, run, 8)


@contextmanager
def uart(port, baud):
    """Carries what the board prints no faster than a real line, from a queue as long as it takes."""
    (near, plug), far, stopping = os.openpty(), os.open(port, os.O_RDWR), threading.Event()
    tty.setraw(plug)

    def carry():
        queue, free_at = b"", 0.0
        while not stopping.is_set():
            for end in select.select([near, far], [], [], 0.002)[0]:
                if end == near:
                    os.write(far, os.read(near, 65536))
                else:
                    free_at = free_at if queue else time.monotonic()
                    queue += os.read(far, 65536)
            if due := min(int((time.monotonic() - free_at) * baud / 10), len(queue)):
                os.write(near, queue[:due])
                queue, free_at = queue[due:], free_at + due * 10 / baud

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(plug)
    finally:
        stopping.set()
        thread.join()
        for descriptor in (near, plug, far):
            os.close(descriptor)


def test_12_kb_stand_before_the_start_marker_on_a_serial_line(stage):
    with (
        terminal("dash") as board,
        uart(board, 115200) as port,
        stage.set_up({"serial": {"port": port, "baud": 115200}, "workdir": stage.user.folder}),
    ):
        run = stage.run(f"seq 10000 11999; {stage.marked(6)}", repeat=2)
    assert_honest(stage, run, 6, "late-markers", "behind other output")
    assert [trial["attempts"] for trial in run["trials"]] == [2, 1]
    if stage.speed == "fast":
        assert_right(stage, run, 6)


def test_a_chatty_benchmark_is_piped_so_its_markers_leave_in_blocks(stage):
    chatter = "for n in $(seq 50); do seq 1000 1039; sleep 0.1; done"
    work = f"echo @labd start work; {stage.cue('on(1)')}; {{ {chatter}; }} & sleep 5.5; {stage.cue('on(0)')}; wait"
    with stage.set_up():
        # Like any C program, grep fills its buffer before it writes to a pipe.
        run = stage.run(f"{{ {work}; echo @labd stop work; }} | grep . | tee log")
    assert_honest(stage, run, 5.5, "late-markers", "in blocks")


def test_a_long_report_right_after_the_stop_marker_is_no_fault(user):
    stage = Stage(user, "fast")
    with stage.set_up():
        run = stage.run(f"seq 3000; {stage.marked(4)}; seq 2500", repeat=2)
    assert_right(stage, run, 4)
    assert (causes(run), "late-markers" in run["summary"][0]["flags"]) == ("", False)


def test_a_meter_freezes_and_the_load_then_doubles(stage):
    with stage.set_up():
        run = stage.run(stage.marked(6, f"{stage.once('freeze(25)')}; {stage.cue('on(2)')}"), repeat=2)
    assert "The reading froze" in causes(run)
    assert_honest(stage, run, 9)


def test_a_meter_that_stays_frozen_is_lost(stage):
    with stage.set_up(recovery={"instrument": "5s"}):
        error = stage.run(stage.marked(4, stage.cue("freeze(999)")), repeat=2, status=1)
    assert "its reading still stands at" in error
    assert stage.user.sql("SELECT 1 FROM attempts WHERE status = 'done'") == []


def test_a_coarse_meter_that_freezes_at_idle_is_given_away_by_the_other_trials(user):
    stage = Stage(user, "slow")
    second = f"[ ! -e first ] || {{ {stage.once('freeze(12)')}; }}; touch first"
    with stage.set_up():
        run = stage.run(f"{second}; {stage.marked(5)}", repeat=2)
    assert "other trials of this cell drew" in causes(run)
    assert_right(stage, run, 5)


def test_a_fan_starts_in_mid_span_and_stays(stage):
    with stage.set_up():
        run = stage.run(stage.marked(4, stage.once("fan(0.4)")))
    assert "higher after the command" in causes(run)
    assert_right(stage, run, 4)


def test_idle_power_steps_up_in_every_attempt(stage):
    with stage.set_up():
        run = stage.run(stage.marked(4, stage.cue("fan(0.4)")))
    assert_honest(stage, run, 4, "unstable-baseline", "higher after the command")


def test_idle_power_drifts_by_a_hundredth_of_the_load_each_second(stage):
    stage.drift_w_per_s = stage.load_w / 100
    with stage.set_up():
        run = stage.run(stage.marked(4), repeat=2)
    assert_honest(stage, run, 4)
    assert_right(stage, run, 4)


def test_the_workload_leaves_a_child_that_draws_power(stage):
    with stage.set_up():
        run = stage.run(f"{stage.marked(8)}; sleep 600 & {stage.cue('draw_while_alive($!, 0.43)')}", repeat=2)
    assert_right(stage, run, 8)
    assert "run: it left sleep running" in run["warnings"][0]


def test_the_markers_clock_is_a_tenth_slow(stage):
    stamp = "t=$(($(date +%s%N) % 10000000000000 * 9 / 10))"
    with stage.set_up():
        run = stage.run(f"echo @labd start work {stamp}; {stage.work(8)}; echo @labd stop work {stamp}")
    assert_honest(stage, run, 8, "late-markers", "t= and their arrivals disagree")


def test_the_meter_is_on_another_board_whose_own_job_falls_inside_the_span(stage):
    with stage.set_up():
        run = stage.run(f"echo @labd start work; sleep 2; {stage.work(2.2)}; sleep 2; echo @labd stop work")
    assert "check that the meter is on this device" in run["spans"][0]["advice"]["doubtful-meter"]


def test_a_span_falls_between_two_refreshes_of_a_plug(stage):
    with stage.set_up(noise_w=0):
        run = stage.run(f"{stage.cue('refresh_seldom(30)')}; sleep 1; {stage.marked(20)}")
    (span,) = run["spans"]
    assert (span["net_energy_j"], "make it refresh faster" in span["advice"]["stale"]) == (None, True)


def test_no_later_trial_on_such_a_plug_is_wrong_in_silence(user):
    stage = Stage(user, "fast")
    with stage.set_up(noise_w=0):
        run = stage.run(f"{stage.once('refresh_seldom(7)')}; {stage.marked(3)}", repeat=5)
    assert [span["flags"] for span in run["spans"] if "stale" not in span["flags"]] == []


def test_a_fan_starts_in_mid_span_and_stops_some_seconds_after_it(stage):
    fan_off = stage.cue("later(7, on, 0, 'fan')")
    with stage.set_up():
        run = stage.run(f"{stage.marked(8, stage.cue('fan(0.3)'))}; {fan_off}")
    assert_honest(stage, run, 8, "unstable-baseline", "such as a fan")


def test_a_start_marker_leaves_only_when_a_later_line_is_flushed(stage):
    work = f"{stage.cue('on(1)')}; sleep 2.5; printf '@labd start work\\nepoch 1\\n'; sleep 3.5; {stage.cue('on(0)')}"
    with stage.set_up():
        run = stage.run(f"{work}; echo @labd stop work")
    assert_honest(stage, run, 6, "late-markers", "came with later output")


def test_a_noisy_meter_freezes_briefly_across_the_start(user):
    stage = Stage(user, "fast")
    with stage.set_up():
        run = stage.run(f"{stage.once('freeze(0.6)')}; {stage.marked(3)}")
    assert "The reading froze" in causes(run)
    assert_right(stage, run, 3)


def test_a_meter_that_freezes_is_noticed_with_a_fixed_baseline_too(stage):
    midway = f"{stage.once('freeze(7)')}; {stage.cue('on(2)')}"
    with stage.set_up():
        run = stage.run(f"sleep 3; {stage.marked(6, midway)}", baseline=f"{stage.idle_w} W")
    assert "froze" in causes(run)
    assert_honest(stage, run, 9)


def test_a_long_stall_is_not_blamed_on_a_meter_that_has_a_limit(user):
    stage = Stage(user, "fast")
    with stage.set_up(limits={"wall": "50 W"}):
        run = stage.run(stage.marked(8, stage.once("later(1, stall, 3.8)")))
    assert "labd was held up" in causes(run)
    assert_right(stage, run, 8)


def test_a_stall_that_lets_the_work_run_past_until_is_repeated(user):
    stage = Stage(user, "fast")
    load = f"sleep 100 & {stage.cue('draw_while_alive($!, 1)')}; wait"
    with stage.set_up():
        run = stage.run(f"echo @labd start work; {stage.once('later(3, stall, 2.5)')}; {load}", until="4s")
    assert_right(stage, run, 4)
