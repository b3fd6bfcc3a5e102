"""Links, locks, faults of the bench, and stopping a run."""

import os
import signal
from contextlib import ExitStack

import psutil
import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal
from tests.rigs.user import eventually

AWKWARD = """a b; $(echo x) 'q" é"""
GOVERNOR = "devices/system/cpu/cpufreq/policy0/scaling_governor"
# The first trial ends by itself; the second says who it is, and waits.
SECOND_TRIAL_HANGS = {
    "matrix": {"n": [1, 2, 3]},
    "order": "listed",
    "run": "[ $n = 1 ] || sh -c 'echo $$ > pid; exec sleep 100'",
}


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


def hanging_workload(folder):
    return psutil.Process(int(eventually(lambda: (folder / "pid").exists() and (folder / "pid").read_text())))


def is_dead(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("link", ["local", "ssh", "shell", "login", "both", "virtual"])
def test_a_parameter_and_an_upload_arrive_as_typed_on_every_link(user, stack, link):
    device = {"workdir": user.folder / "on device"}
    if link in ("ssh", "both"):
        device["ssh"] = stack.enter_context(sshd()).ssh
    if link in ("shell", "both"):
        device["serial"] = {"port": stack.enter_context(terminal("bash"))}
    if link == "login":
        port = stack.enter_context(terminal("busybox", login=("pi", "raspberry")))
        device["serial"] = {"port": port, "user": "pi", "password": "${PI_PASSWORD}"}
        user.env["PI_PASSWORD"] = "raspberry"
    user.write_lab(device | {"local": link == "local"})
    (user.folder / "expected").write_text(AWKWARD)
    run = user.run(
        *["--bench=virtual"] * (link == "virtual"),
        matrix={"word": [AWKWARD]},
        upload=["expected"],
        baseline="none",
        run='[ "$word" = "$(cat expected)" ] # @labd start echoed',
    )
    assert [(span["params"], span["name"]) for span in run["spans"]] == [({"word": AWKWARD}, "command")]


def test_with_both_links_markers_on_the_serial_line_count(user):
    with sshd() as server, terminal() as port:
        user.write_lab({"ssh": server.ssh, "serial": {"port": port}, "workdir": user.folder})
        console = os.ttyname(port.console)
        (span,) = user.run(run=f"{{ echo '@labd start ta'; sleep 1; echo '@labd stop ta ops=5'; }} > {console}")[
            "spans"
        ]
    assert (span["name"], span["ops"], span["duration_s"]) == ("ta", 5, pytest.approx(1, abs=0.1))


def test_all_of_a_benchs_connection_failures_come_together(user):
    with terminal(login=("pi", "right")) as port, LindyEmulator(Steady(5), login=("admin", "right")) as pdu:
        user.write_lab(
            {"serial": {"port": port, "user": "pi", "password": "wr0ng"}},
            {
                "wall": {"driver": "powerspy2", "port": "/dev/rfcomm77"},
                "pdu": {"driver": "lindy", "url": pdu.url, "outlet": 1, "user": "admin", "password": "wr0ng"},
                "soc": {"driver": "thermal-zone"},
            },
        )
        user.write_experiment(run="true")
        for command in (["run"], ["check", "--connect"]):
            error = user.labd(*command, "experiment.yaml", status=1).stderr
            serial, wall, lindy = (line.removeprefix(f"{user.bench}: ") for line in error.splitlines())
            assert serial.startswith("serial: ")
            assert "refused" in serial
            assert wall.startswith("wall (powerspy2): /dev/rfcomm77 does not exist. Bind it with: sudo rfcomm bind 77")
            assert lindy.startswith("pdu (lindy): ")
            assert "wr0ng" not in error


def test_an_unknown_host_key_is_refused_with_the_command_that_would_trust_it(user):
    with sshd() as server:
        (server.folder / "known_hosts").write_text("")
        user.write_lab({"ssh": server.ssh})
        run = user.run(run="true", status=1)
    assert f"ssh-keyscan -p {server.port}" in run["error"]
    assert run["trials"][0]["status"] == "pending"


@pytest.mark.parametrize(("lost", "cause"), [("link", "ssh: "), ("meter", "wall (powerspy2): ")])
def test_with_no_retries_a_lost_link_or_meter_fails_the_trial_and_gives_no_number(user, lost, cause):
    with sshd() as server, PowerSpyEmulator(Steady(2)) as wall:
        user.write_lab(
            {"ssh": server.ssh, "workdir": user.folder},
            {"wall": {"driver": "powerspy2", "port": wall.port}},
            recovery={"instrument": "1s"},
        )
        user.write_experiment(**SECOND_TRIAL_HANGS | {"matrix": {"n": [1, 2]}}, baseline="1 W", retries=0)
        process = user.start("run", "experiment.yaml")
        workload = hanging_workload(user.folder)
        server.cut() if lost == "link" else wall.vanish()
        process.communicate()
        eventually(lambda: is_dead(workload))
    run = user.json("show", "last")
    assert (process.returncode, run["status"]) == (1, "failed")
    assert [trial["status"] for trial in run["trials"]] == ["done", "failed"]
    assert cause in run["trials"][1]["error"]
    assert [span["trial"] for span in run["spans"]] == [1]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_stopping_labd_ends_the_workload_restores_the_device_and_keeps_what_was_finished(user, number, status):
    with Board() as board, sshd() as server:
        user.write_lab({"ssh": server.ssh, "sysfs": board.sysfs, "workdir": user.folder})
        user.write_experiment(**SECOND_TRIAL_HANGS, vars={"governor": "powersave"}, teardown="echo $n >> torn-down")
        process = user.start("run", "experiment.yaml")
        workload = hanging_workload(user.folder)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "powersave"
        os.killpg(process.pid, number)
        # The measuring process holds standard error open until it has ended.
        _, error = process.communicate()
        assert (process.returncode, "Traceback" in error) == (status, False)
        assert is_dead(workload)
        assert (board.sysfs / GOVERNOR).read_text().strip() == "ondemand"
    run = user.json("show", "last")
    assert run["status"] == "interrupted"
    assert [trial["status"] for trial in run["trials"]] == ["done", "interrupted", "pending"]
    assert [span["trial"] for span in run["spans"]] == [1]
    assert (user.folder / "torn-down").read_text().split() == ["1", "2"]


def test_a_bench_in_use_is_refused_whatever_the_store_and_its_name(user):
    with sshd() as server:
        device = {"ssh": server.ssh, "workdir": user.folder}
        user.write("lab.yaml", {"benches": {user.bench: {"device": device}, "alias": {"device": device}}})
        user.write_experiment(**SECOND_TRIAL_HANGS)
        first = user.start("run", "experiment.yaml")
        hanging_workload(user.folder)
        assert "in use by run 1" in user.labd("run", "experiment.yaml", status=1).stderr
        assert "Stop it first" in user.labd("delete", "1", status=2).stderr
        elsewhere = user.labd("run", "experiment.yaml", "--bench=alias", "--db=sqlite:///other.db", status=1)
        assert f"bench {user.bench}" in elsewhere.stderr
        first.kill()
        first.communicate()
        assert user.run(run="true")["status"] == "done"
