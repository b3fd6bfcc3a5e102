"""A place of a real labgrid coordinator and exporter. labgrid's own client says who holds it."""

import getpass
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.test_energy import LIKE_A_REAL_METER, assert_true_energy, device, marked
from tests.rigs.daemon import daemon
from tests.rigs.farm import COLLEAGUE, USER, farm, relay, ser2net
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal
from tests.rigs.user import eventually
from tests.runner.support import executions, finished, hanging, hangs, kinds, logs


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """The place `console` has a serial port and power. The place `networked` has only SSH."""
    with ExitStack() as stack:
        enter = stack.enter_context
        board = enter(Board())
        port, server = enter(terminal(env=board.env)), enter(sshd(board.env))
        power = enter(relay(lambda on: port.reboot() if on else port.power_off()))
        service = {"address": "127.0.0.1", "port": server.port, "username": getpass.getuser()}
        places = {
            "console": {"NetworkSerialPort": enter(ser2net(port)), "NetworkPowerPort": power.resource},
            "networked": {"NetworkService": service},
        }
        keys = {key: server.ssh[key] for key in ("key", "known_hosts")}
        lab = enter(farm(tmp_path_factory.mktemp("farm"), places))
        yield SimpleNamespace(board=board, port=port, power=power, keys=keys, farm=lab)


@pytest.fixture
def lab(rig, user):
    user.env |= rig.farm.env()
    rig.power.switched.clear()
    user.write_lab(device(rig.board, labgrid={"place": "networked"}, ssh=rig.keys))
    return rig.farm


def test_a_run_waits_its_turn_switches_the_board_on_and_is_metered(rig, lab, user):
    rig.port.power_off()
    rig.power.is_on = False
    lab.client("-p", "console", "acquire", who=COLLEAGUE)
    with PowerSpyEmulator(rig.board, **LIKE_A_REAL_METER) as wall:
        meter = {"driver": "powerspy2", "port": wall.port}
        user.write_lab(device(rig.board, labgrid={"place": "console"}, patience="3s"), {"wall": meter})
        user.write_experiment(baseline="1s", run=marked(2))
        process = user.start("run", "experiment.yaml", "--json")
        assert process.stderr.readline() == f"Run 1 is waiting for the labgrid place console, which {COLLEAGUE} has.\n"
        assert (rig.power.switched, user.sql("select count(*) from chunks")) == ([], [(0,)])
        lab.client("-p", "console", "release", who=COLLEAGUE)
        run = finished(process)
    assert_true_energy(run["spans"], rig.board.loads[-1:], within=0.02)
    assert (kinds(run), rig.power.switched, rig.port.boot_was_stopped) == (["wait", "turn"], [True], False)
    assert (lab.holder("console"), lab.client("reservations")) == (None, "")


def test_a_hung_board_is_power_cycled_and_a_place_taken_by_hand_stays_taken(rig, lab, user):
    keys = device(rig.board, labgrid={"place": "console"}, patience="3s")
    user.write_lab(keys, recovery={"reconnect": "1us", "off": "300ms", "boot": "30s"})
    user.write_experiment(vars={"n": 1}, run=f"{logs(user.folder)}; [ $count != 1 ] || {hangs(user.folder)}")
    lab.client("-p", "console", "acquire")
    process = user.start("run", "experiment.yaml", "--json")
    hanging(user.folder)
    rig.port.freeze()
    run = finished(process)
    assert (rig.power.switched, executions(user.folder)) == ([False, True], ["1", "1"])
    assert "cycled through labgrid" in run["events"][1]["message"]
    assert lab.holder("console") == USER
    lab.client("-p", "console", "release")


@pytest.mark.parametrize("victim", ["command", "measuring process"])
def test_the_place_is_free_again_after_kill_9(lab, user, victim):
    user.write_experiment(run=hangs(user.folder))
    process = user.start("run", "experiment.yaml")
    hanging(user.folder)
    assert lab.holder("networked").startswith(f"{USER}+labd-")
    command = psutil.Process(process.pid)
    (command if victim == "command" else command.children()[0]).kill()
    process.communicate()
    eventually(lambda: lab.holder("networked") is None, 20)


def test_a_daemon_holds_the_place_only_for_a_run_and_repeats_a_trial_during_which_it_lost_it(lab, user):
    go = user.folder / "go"
    script = f"{logs(user.folder)}; until [ -e {go} ]; do sleep 0.1; done"
    with daemon(user, "--bench", user.bench) as client:
        client.reaches(user.bench, "idle")
        assert lab.holder("networked") is None
        run_id = client.submit(f"bench: {user.bench}\nvars: {{n: 1}}\nrun: '{script}'")
        eventually(lambda: executions(user.folder))
        token = lab.client("reserve", "--shell", "name=networked", who=COLLEAGUE).split("=")[1].strip()
        lab.client("-p", "networked", "release", "--kick", who=COLLEAGUE)
        lab.client("-p", "networked", "acquire", who=COLLEAGUE)
        lab.client("cancel-reservation", token, who=COLLEAGUE)
        go.touch()
        eventually(lambda: COLLEAGUE in str(client.json(f"/api/runs/{run_id}/progress")["waiting_for"]))
        lab.client("-p", "networked", "release", who=COLLEAGUE)
        run = client.finished(run_id)
        assert (run["status"], executions(user.folder), lab.holder("networked")) == ("done", ["1", "1"], None)


def test_labd_power_goes_through_the_place_and_a_misspelt_place_is_named(rig, lab, user):
    user.write_lab({"labgrid": {"place": "console"}})
    user.labd("power", user.bench, "cycle", "--off", "300ms")
    assert (rig.power.switched, lab.holder("console")) == ([False, True], None)
    user.write_lab({"labgrid": {"place": "consol"}})
    assert 'no place "consol". Did you mean "console"?' in user.labd("power", user.bench, "off", status=1).stderr
