"""A board whose links exist only once an emulated PPK2 has powered it."""

import threading
import time
from contextlib import ExitStack

import pytest

from labd.virtual.emulators.ppk2 import Ppk2Emulator
from tests.cli.test_firmware import Board as Microcontroller
from tests.cli.test_pins import IDLE_W, Board
from tests.rigs.sshd import make_key, sshd
from tests.rigs.terminal import terminal
from tests.rigs.user import eventually
from tests.runner.support import finished, hanging, hangs, logs

BOOT_S = 2.5


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def powered(user, stack):
    """Writes the lab file. `boot` is called a while after the first power."""

    def powered(device, boot=lambda: None, instruments=None, **keys):
        board, timer = Board(work_s=0), threading.Timer(BOOT_S, boot)
        stack.callback(lambda: timer.ident and (timer.cancel(), timer.join()))
        board.on_boot = lambda: timer.ident or timer.start()
        meter = stack.enter_context(Ppk2Emulator(board))
        meter.on_power = board.switched
        ppk = {"driver": "ppk2", "port": meter.port, "voltage": "3.3 V"}
        user.write_lab(device, {"ppk": ppk, **(instruments or {})}, **keys)
        user.write_experiment(run="true")
        return meter

    return powered


def connect(user, status=0):
    return user.labd("check", "experiment.yaml", "--connect", status=status)


def test_its_ssh_server_is_waited_for(user, stack, powered):
    server = stack.enter_context(sshd())
    server.refuse()
    powered({"ssh": server.ssh, "workdir": user.folder / "work"}, server.listen)
    run = user.run(run="true", baseline=f"{IDLE_W} W")
    assert [trial["status"] for trial in run["trials"]] == ["done"]
    assert [each.split(",")[0] for each in run["warnings"]] == ["Trial 1 began just after the device booted"]
    assert user.run(run="true", baseline=f"{IDLE_W} W", warmup=1)["warnings"] == []


def unplugged_in_a_trial(user, meter, server):
    script = f"{logs(user.folder)}; [ $count != 1 ] || {hangs(user.folder)}"
    user.write_experiment(matrix={"n": [1]}, run=script, baseline=f"{IDLE_W} W")
    process = user.start("run", "experiment.yaml", "--json")
    hanging(user.folder)
    meter.vanish()
    server.stop()
    eventually(lambda: user.sql("SELECT 1 FROM attempts WHERE status = 'spoiled'"))
    return process


def test_a_supply_that_was_unplugged_is_waited_for_and_then_the_boot(user, stack, powered):
    server = stack.enter_context(sshd())
    meter = powered({"ssh": server.ssh, "workdir": user.folder / "work"})
    process = unplugged_in_a_trial(user, meter, server)
    meter.reappear()
    eventually(lambda: meter.powered)
    server.listen()
    assert [trial["status"] for trial in finished(process)["trials"]] == ["done"]


def test_a_lost_supply_gets_an_instruments_wait_and_not_a_boots(user, stack, powered):
    server = stack.enter_context(sshd())
    meter = powered({"ssh": server.ssh, "workdir": user.folder / "work"}, recovery={"boot": "1s"})
    process = unplugged_in_a_trial(user, meter, server)
    time.sleep(4)
    server.listen()
    meter.reappear()
    assert [trial["status"] for trial in finished(process)["trials"]] == ["done"]


def test_its_own_serial_port_is_waited_for(user, stack, powered):
    board, port = Microcontroller(user.folder), user.folder / "ttyACM0"
    stack.callback(board.close)
    (user.folder / "image").write_text("7")
    powered({"serial": {"port": port, "shell": False}}, lambda: port.symlink_to(board.device["serial"]["port"]))
    run = user.run(run="go", until="^done", baseline=f"{IDLE_W} W")
    assert [span["ops"] for span in run["spans"]] == [7]


def test_nothing_is_typed_at_its_bootloader(user, stack, powered):
    port = stack.enter_context(terminal("dash"))
    port.power_off()
    powered({"serial": {"port": port}, "workdir": user.folder / "work"}, lambda: port.reboot(countdown=2))
    connect(user)
    assert not port.boot_was_stopped


@pytest.mark.parametrize(
    ("login", "cause"),
    [({}, "asks for a login"), ({"user": "pi", "password": "wrong"}, "refused the login")],
)
def test_a_wrong_serial_login_is_not_waited_for(user, stack, powered, login, cause):
    port = stack.enter_context(terminal("dash", login=("pi", "raspberry")))
    port.power_off()
    powered({"serial": {"port": port, **login}}, port.reboot, recovery={"boot": "1min"})
    error = connect(user, status=1).stderr
    assert (cause in error, "did not come up" in error) == (True, False)


def test_a_wrong_workdir_is_not_waited_for(user, stack, powered):
    powered({"ssh": stack.enter_context(sshd()).ssh, "workdir": "/dev/null/work"}, recovery={"boot": "1min"})
    error = connect(user, status=1).stderr
    assert ("cannot be used" in error, "did not come up" in error) == (True, False)


def test_a_board_that_never_comes_up_is_reported_with_the_other_failures(user, powered):
    chip = {"driver": "lm35", "port": user.folder / "no-chip"}
    powered({"serial": {"port": user.folder / "no-board"}}, instruments={"chip": chip}, recovery={"boot": "2s"})
    error = connect(user, status=1).stderr
    assert "no-board does not exist" in error
    assert "did not come up in the 2 s after ppk gave it power" in error
    assert "no-chip" in error


def test_without_its_supply_it_is_not_waited_for(user):
    ppk = {"driver": "ppk2", "port": user.folder / "no-ppk", "voltage": "3.3 V"}
    user.write_lab({"serial": {"port": user.folder / "no-board"}}, {"ppk": ppk})
    user.write_experiment(run="true")
    error = connect(user, status=1).stderr
    assert ("no-ppk" in error, "no-board" in error, "did not come up" in error) == (True, True, False)


@pytest.mark.parametrize(
    ("key", "file", "cause"),
    [("key", "other", "refused the login"), ("key", "absent", "cannot be read"), ("known_hosts", "empty", "unknown")],
)
def test_a_wrong_login_is_not_tried_again_and_again(user, stack, powered, key, file, cause):
    make_key(user.folder / "other")
    (user.folder / "empty").touch()
    powered({"ssh": stack.enter_context(sshd()).ssh | {key: user.folder / file}}, recovery={"boot": "1min"})
    error = connect(user, status=1).stderr
    assert (cause in error, "did not come up" in error) == (True, False)
