import math
import select
import shutil
import subprocess
import time

import psutil
import pytest

from labd.model import clock
from labd.virtual.board import Board
from labd.virtual.processes import CpuUse
from labd.virtual.timeline import PowerTimeline

POLICY = "devices/system/cpu/cpu3/cpufreq"


@pytest.fixture
def board():
    with Board() as board:
        yield board


def shell(board, script):
    return subprocess.run(["sh", "-c", script], env=board.env, cwd=board.sysfs / POLICY, capture_output=True, text=True)


def wait_for(condition):
    give_up = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def seconds(load):
    return (load.end - load.start) / 1e9


@pytest.mark.parametrize(
    ("setup", "idle", "full", "slowdown"),
    [
        (":", 0.78, 3.08, 1),
        ("echo performance > scaling_governor", 0.86, 3.32, 1),
        ("echo powersave > scaling_governor", 0.78, 1.65, 2),
        ("echo userspace > scaling_governor; echo 1200000 > scaling_setspeed", 0.86, 3.32, 1),
        ("echo userspace > scaling_governor; echo 600000 > scaling_setspeed", 0.78, 1.65, 2),
        ("echo performance > scaling_governor; echo 600000 > scaling_max_freq", 0.78, 1.65, 2),
    ],
)
def test_power_and_speed_follow_the_governor(board, setup, idle, full, slowdown):
    assert shell(board, f"{setup}; labd-load 2 0.1").returncode == 0
    (load,) = board.loads
    assert seconds(load) >= 0.1 * slowdown
    assert board.power(load.end) == idle
    assert board.energy(load.start, load.end) == pytest.approx((idle + full) / 2 * seconds(load))
    assert load.net_joules == pytest.approx((full - idle) / 2 * seconds(load))


def test_instances_add_up_and_share_the_four_cores():
    with Board(watts=(60, 160)) as board:
        shell(board, "for i in 1 2 3 4 5 6 7 8; do labd-load 1 0.2 & done; wait")
    start, end = min(load.start for load in board.loads), board.loads[-1].end
    net = board.energy(start, end) - 60 * (end - start) / 1e9
    assert len(board.loads) == 8
    assert sum(load.net_joules for load in board.loads) == pytest.approx(net)
    assert min(load.net_joules for load in board.loads) >= 25 * 0.2
    assert max(board.power(load.start) for load in board.loads) <= 160


def test_a_load_of_no_length_always_ends(board):
    assert shell(board, "set -e; for i in $(seq 50); do labd-load 1 0; done").returncode == 0
    assert len(board.loads) == 50


def test_a_killed_load_frees_its_cores_having_used_none_of_the_hosts(board):
    load = subprocess.Popen(["labd-load", "4", "600"], env=board.env)
    wait_for(lambda: int((board.sysfs / "class/thermal/thermal_zone0/temp").read_text()) > 45_100)
    assert board.power(clock.now()) == 3.08
    assert (board.sysfs / POLICY / "scaling_cur_freq").read_text() == "1200000\n"
    assert sum(psutil.Process(load.pid).cpu_times()[:2]) < 0.1
    load.kill()
    wait_for(lambda: board.loads)
    assert board.power(clock.now()) == 0.78
    load.wait()


def test_the_board_outlives_its_files(board):
    assert shell(board, f"rm -rf {board.sysfs}; labd-load 4 0.1").returncode == 0
    assert len(board.loads) == 1


def test_a_load_ends_with_its_board():
    with Board() as board:
        load = subprocess.Popen(["labd-load", "4", "600"], env=board.env, stderr=subprocess.DEVNULL)
        wait_for(lambda: board.power(clock.now()) > 3)
    assert load.wait(20) != 0
    assert not board.folder.exists()


def test_a_load_that_starts_as_its_board_stops_does_not_hang(monkeypatch):
    remove, ended = shutil.rmtree, []

    def start_a_load_first(folder, **options):
        late = subprocess.run(["labd-load", "4", "600"], env=board.env, capture_output=True, timeout=20)
        ended.append(late.returncode != 0)
        remove(folder, **options)

    with Board() as board:
        monkeypatch.setattr(shutil, "rmtree", start_a_load_first)
    assert ended == [True]


@pytest.mark.parametrize(
    "arguments", ["", "4", "0 1", "-1 1", "1.5 1", "4 1s", "4 -1", "4 1.2.3", "4 .", "4 ''", "4 1 1"]
)
def test_bad_arguments(board, arguments):
    result = shell(board, f"labd-load {arguments}")
    assert (result.returncode, board.loads) == (2, [])
    assert "Use: labd-load CORES SECONDS" in result.stderr


def test_real_cpu_time_is_counted_once_however_short_lived_its_process():
    script = (
        "read _; for i in 1 2 3 4 5; do sh -c 'i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done'; done; echo; read _"
    )
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as work:
        use = CpuUse(work.pid)
        work.stdin.write(b"\n")
        counted = 0
        while not select.select([work.stdout], [], [], 0.005)[0]:
            counted += use.seconds()
        counted += use.seconds()
        truth = sum(psutil.Process(work.pid).cpu_times()[:4])
    assert truth > 0.05
    assert counted == pytest.approx(truth, abs=0.03)


def test_the_timeline_is_exact_and_bounded(monkeypatch):
    now = [0]
    monkeypatch.setattr(clock, "now", lambda: now[0])
    timeline = PowerTimeline(1.0, time_constant_s=10, keep=4)
    now[0] = 10 * clock.SECOND
    timeline.step(3.0)
    assert timeline.energy(-clock.SECOND, 12 * clock.SECOND) == 11 * 1.0 + 2 * 3.0
    assert timeline.heat(20 * clock.SECOND) == pytest.approx(3 - 2 / math.e)
    for second in range(20, 100):
        now[0] = second * clock.SECOND
        timeline.step(second)
    assert timeline.energy(97 * clock.SECOND, clock.nanoseconds(99.5)) == 97 + 98 + 99 / 2
    with pytest.raises(LookupError):
        timeline.power(50 * clock.SECOND)
