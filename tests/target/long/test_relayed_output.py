"""adb's server, ser2net and a jump host use Nagle's algorithm: a line waits until the one before is acknowledged."""

import time

import pytest

from labd.model import clock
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
    is_raw = request.param == "socket"
    served = stack.enter_context(ser2net(stack.enter_context(terminal("dash")), raw=is_raw))
    return connect(
        serial={"port": f"{request.param}://127.0.0.1:{served['port']}{'' if is_raw else '?ign_set_control'}"}
    )


def lateness_s(board):
    # As before a trial. A host that answers at once is taken for one that will carry its acknowledgements along.
    board.wait(board.device.look(":"))
    board.run("sleep 0.005; date +%s.%N")
    *_, (_, stamp, _) = board.chunks
    return time.time() - (clock.now() - stamp) / clock.SECOND - float(board.console)


def test_a_commands_first_line_does_not_wait_for_an_acknowledgement(board):
    # A new connection acknowledges all at once.
    for _ in range(20):
        board.wait(board.device.look(":"))
    # A busy host only adds to the lateness, and the fault is in every try.
    assert min(lateness_s(board) for _ in range(10)) < DELAYED_ACK_S / 2
