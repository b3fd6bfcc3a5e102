"""A device behind ProxyJump. Both servers are real, and each has keys of its own."""

import subprocess
from pathlib import Path

import pytest

from labd.model.errors import BenchError, MisconfiguredError
from tests.rigs.sshd import make_key, sshd


@pytest.fixture
def servers(stack, home):
    """The lab's key opens both, and its known_hosts holds both."""
    jump, device = stack.enter_context(sshd()), stack.enter_context(sshd())
    (jump.folder / "authorized_keys").write_text((device.folder / "authorized_keys").read_text())
    known(device).write_text(known(jump).read_text() + known(device).read_text())
    (home / ".ssh/config").write_text(f"Host *\n ProxyJump 127.0.0.1:{jump.port}\n")
    return jump, device


def known(server):
    return Path(server.ssh["known_hosts"])


def works(board):
    return board.run("echo $((6 * 7))") == (0, b"42\n")


def test_the_labs_key_and_known_hosts_serve_both(servers, connect):
    jump, device = servers
    board = connect(ssh=device.ssh)
    assert works(board)
    assert "Accepted publickey" in (jump.folder / "log").read_text()


def test_the_users_own_key_and_known_hosts_still_serve_the_jump_host(servers, connect, home):
    jump, device = servers
    (jump.folder / "authorized_keys").write_text(make_key(home / ".ssh/id_ed25519"))
    (home / ".ssh/known_hosts").write_text(known(jump).read_text())
    known(device).write_text(known(device).read_text().splitlines()[1])
    assert works(connect(ssh=device.ssh))


@pytest.mark.parametrize("state", ["is unknown", "has changed"])
@pytest.mark.parametrize("untrusted", [0, 1], ids=["jump", "device"])
def test_the_untrusted_host_is_named_and_the_printed_command_trusts_it(servers, connect, home, untrusted, state):
    device, port = servers[1], servers[untrusted].port
    lines = known(device).read_text().splitlines(keepends=True)
    lines[untrusted] = f"[127.0.0.1]:{port} {make_key(home / 'old')}\n" if state == "has changed" else ""
    known(device).write_text("".join(lines))
    named = f"{'the jump host ' * (untrusted == 0)}127.0.0.1:{port}"
    with pytest.raises(MisconfiguredError, match=rf"^ssh: the host key of {named} \(SHA256:\S+\) {state}") as error:
        connect(ssh=device.ssh)
    subprocess.run(str(error.value).partition("trust it with: ")[2], shell=True, check=True, stdin=subprocess.DEVNULL)
    assert works(connect(ssh=device.ssh))


def test_each_other_fault_names_the_host_that_has_it(servers, connect):
    jump, device = servers
    device.refuse()
    with pytest.raises(BenchError, match=rf"^ssh: 127.0.0.1:{device.port} cannot be reached from the jump host"):
        connect(ssh=device.ssh)
    (jump.folder / "authorized_keys").write_text("")
    with pytest.raises(MisconfiguredError, match=rf"^ssh: the jump host 127.0.0.1:{jump.port} refused the login"):
        connect(ssh=device.ssh)
    jump.refuse()
    with pytest.raises(BenchError, match=rf"^ssh: the jump host 127.0.0.1:{jump.port} cannot be reached"):
        connect(ssh=device.ssh)
