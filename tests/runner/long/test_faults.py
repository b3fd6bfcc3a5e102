"""Faults of the bench spoil one attempt, and nothing else."""

import shutil

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from tests.cli.long.test_bench import GOVERNOR
from tests.cli.test_energy import LIKE_A_REAL_METER, assert_true_energy, device, marked
from tests.rigs.sshd import sshd
from tests.rigs.terminal import PANIC, terminal
from tests.rigs.user import eventually
from tests.rigs.webhook import webhook
from tests.runner.support import executions, finished, hanging, hangs, kinds, logs

THREE = {"matrix": {"n": [1, 2, 3]}, "order": "listed"}


def second_hangs(folder):
    return f"{logs(folder)}; [ $count != 2 ] || {hangs(folder)}"


def test_a_board_that_restarted_is_set_up_again(user):
    with Board() as board, sshd(board.env) as server:
        user.write_lab(device(board, ssh=server.ssh))
        (user.folder / "check.sh").write_text(f"grep powersave {board.sysfs / GOVERNOR}")
        user.write_experiment(
            **THREE, vars={"governor": "powersave"}, upload="check.sh", run=f"{second_hangs(user.folder)}; sh check.sh"
        )
        process = user.start("run", "experiment.yaml", "--json")
        hanging(user.folder)
        (board.sysfs / GOVERNOR).write_text("ondemand\n")
        shutil.rmtree(board.workdir)
        server.cut()
        assert len(finished(process)["spans"]) == 3
        assert (board.sysfs / GOVERNOR).read_text().strip() == "ondemand"
    assert executions(user.folder) == list("1223")


def test_a_lost_meter_is_waited_for_and_a_person_is_called(user):
    with Board() as board, PowerSpyEmulator(board, **LIKE_A_REAL_METER) as wall, webhook() as (url, posts):
        meter = {"driver": "powerspy2", "port": wall.port}
        user.write_lab(device(board, local=True), {"wall": meter}, webhook=url, recovery={"instrument": "12s"})
        user.env |= board.env
        user.write_experiment(
            **THREE, name="<!channel>", baseline="1s", run=f"{second_hangs(user.folder)}; {marked(1)}"
        )
        process = user.start("run", "experiment.yaml", "--json")
        hanging(user.folder)
        wall.vanish()
        eventually(lambda: posts)
        wall.reappear()
        run = finished(process)
    assert executions(user.folder) == list("1223")
    assert_true_energy(run["spans"], board.loads, within=0.02)
    assert kinds(run) == ["fault", "attention", "recovery"]
    assert [(post["event"], post["run"]["status"]) for post in posts] == [("attention", "running"), ("ended", "done")]
    assert "wall (powerspy2)" in posts[0]["text"]
    assert "<" not in posts[0]["text"]
    assert b"s3cret" not in b"".join(path.read_bytes() for path in user.folder.glob("labd.db*") if path.is_file())
    assert "recovery  trial 2: The bench is back" in user.labd("show", "1").stdout


def test_a_garbled_marker_is_tried_again_and_a_benchmarks_own_failure_is_not(user):
    script = """case $n.$count in
        1.1) echo '@labd start a *4B';;
        2.*) exit 1;;
        3.*) echo '@labd strat a';;
        4.*) echo "@labd noise$count";;
        esac"""
    with terminal() as port:
        user.write_lab({"serial": {"port": port}, "workdir": user.folder})
        run = user.run(
            matrix={"n": [1, 2, 3, 4, 5]}, order="listed", retries=3, run=f"{logs(user.folder)}; {script}", status=1
        )
    outcomes = [(trial["status"], trial["attempts"]) for trial in run["trials"]]
    assert outcomes == [("done", 2), ("failed", 1), ("failed", 2), ("failed", 4), ("done", 1)]


def test_a_link_that_is_back_after_5_s_with_the_benchmark_still_running(user):
    with sshd(relayed=True) as server:
        user.write_lab({"ssh": server.ssh, "workdir": user.folder})
        alone = f"[ ! -e /proc/$(cat {user.folder}/orphan 2>/dev/null || echo none)/fd/0 ]"
        user.write_experiment(
            **THREE, setup="mkdir made", run=f"{alone}; {second_hangs(user.folder)}", teardown="rmdir made"
        )
        process = user.start("run", "experiment.yaml", "--json")
        (user.folder / "orphan").write_text(str(hanging(user.folder).pid))
        server.refuse(5)
        server.strand()
        run = finished(process)
    assert (executions(user.folder), kinds(run)) == (list("1223"), ["fault", "recovery"])


@pytest.mark.parametrize("fault", ["panic", "hang"])
def test_a_dead_board_is_power_cycled_and_its_boot_is_waited_for(user, fault):
    with terminal(login=("pi", "raspberry")) as port, LindyEmulator(Steady(5)) as pdu:
        pdu.on_switch = lambda on: on and port.reboot()
        user.write_lab(
            {"serial": {"port": port, "user": "pi", "password": "raspberry"}, "workdir": user.folder, "patience": "4s"},
            {"pdu": {"driver": "lindy", "url": pdu.url, "switch_outlet": 1}},
            switch="pdu",
            recovery={"reconnect": "1s", "off": "200ms", "boot": "30s"},
        )
        user.write_experiment(**THREE, run=second_hangs(user.folder), timeout="3s" if fault == "hang" else "1min")
        process = user.start("run", "experiment.yaml", "--json")
        hanging(user.folder)
        port.freeze()
        if fault == "panic":
            port.log(PANIC)
        run = finished(process)
    assert (pdu.switched, port.boot_was_stopped, executions(user.folder)) == ([False, True], False, list("1223"))
    assert ("panic" in run["events"][0]["message"]) == (fault == "panic")
    assert "restarted" in run["events"][-1]["message"]
