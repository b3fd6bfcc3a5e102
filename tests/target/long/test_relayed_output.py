"""adb's server, ser2net and a jump host use Nagle's algorithm: a line waits until the one before is acknowledged."""

import re
import time

import pytest

from labd.model import clock
from labd.target.links.serial import SerialSettings
from labd.target.links.serial_port import open_port
from tests.rigs.adbd import adbd
from tests.rigs.farm import ser2net
from tests.rigs.needs import program
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal
from tests.target.test_jump_hosts import servers  # noqa: F401

# Linux delays an acknowledgement by at least this long (TCP_DELACK_MIN).
DELAYED_ACK_S = 0.04


@pytest.fixture(params=["adb", "rfc2217", "socket", "jump", "proxy-command"])
def board(request, stack, connect, tmp_path, home):
    if request.param == "adb":
        return connect(adb=stack.enter_context(adbd(tmp_path)).adb)
    if request.param == "jump":
        return connect(ssh=request.getfixturevalue("servers")[1].ssh)
    if request.param == "proxy-command":
        (home / ".ssh/config").write_text(f"ProxyCommand {program('busybox')} nc %h %p\n")
        return connect(ssh=stack.enter_context(sshd()).ssh)
    return connect(serial={"port": console_url(stack, request.param)})


def console_url(stack, scheme):
    served = stack.enter_context(ser2net(stack.enter_context(terminal("dash")), raw=scheme == "socket"))
    return f"{scheme}://127.0.0.1:{served['port']}{'?ign_set_control' if scheme == 'rfc2217' else ''}"


def seconds_late(stamp, printed):
    return time.time() - (clock.now() - stamp) / clock.SECOND - float(printed)


def lateness_s(board):
    # As before a trial. A host that answers at once is taken for one that will carry its acknowledgements along.
    board.wait(board.device.look(":"))
    board.run("sleep 0.005; date +%s.%N")
    *_, (_, stamp, _) = board.chunks
    return seconds_late(stamp, board.console)


def test_a_commands_first_line_does_not_wait_for_an_acknowledgement(board):
    # A new connection acknowledges all at once.
    for _ in range(20):
        board.wait(board.device.look(":"))
    # A busy host only adds to the lateness, and the fault is in every try.
    assert min(lateness_s(board) for _ in range(10)) < DELAYED_ACK_S / 2


@pytest.mark.parametrize("scheme", ["rfc2217", "socket"])
def test_nor_does_a_line_that_follows_the_echo_on_a_console_without_labds_shell(stack, runner, scheme):
    async def answers_late_s():
        console, stamps, found = await open_port(SerialSettings(port=console_url(stack, scheme)), ""), [], []
        console.on_unheeded = lambda stamp, _: stamps.append(stamp)
        for _ in range(30):
            console.forget()
            console.write(b"sleep 0.005; date +=%s.%N=\n")
            assert await console.hear(lambda: re.search(rb"=[0-9.]+=.*[$#] ", console.heard, re.DOTALL), 30)
            found.append(seconds_late(stamps[-1], re.search(rb"=([0-9.]+)=", console.heard)[1]))
        await console.close()
        return found

    assert min(runner.run(answers_late_s())[20:]) < DELAYED_ACK_S / 2


@pytest.mark.parametrize("until_s", [0.05, 0.5])
def test_the_wait_for_a_relay_is_not_taken_from_until(user, until_s):
    with adbd(user.folder) as phone:
        user.write_lab({"adb": phone.adb})
        (span,) = user.run(run="sleep 60", until=f"{until_s}s")["spans"]
    assert span["cut_short"]
    assert span["duration_s"] >= 0.99 * until_s
