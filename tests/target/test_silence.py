"""Links that are cut or go silent, and devices that only seem to."""

import asyncio
import os
import threading
import time
from contextlib import suppress

import psutil
import pytest

from labd.model.errors import BenchError
from tests.rigs.needs import program
from tests.rigs.sshd import sshd
from tests.rigs.terminal import PANIC, terminal
from tests.rigs.user import eventually
from tests.target.conftest import alive

PATIENCE = 1.0
FAMILY = "trap '' TERM HUP; (setsid sleep 300 & echo $!); sleep 300 & echo $! $$ started; wait"


@pytest.fixture
def port(stack):
    return stack.enter_context(terminal("dash"))


@pytest.fixture
def server(stack):
    return stack.enter_context(sshd(relayed=True))


def start(board, command, until):
    async def begin():
        running = asyncio.create_task(board.device.run(command, {}, 60))
        await board.until(until)
        return running

    return board.wait(begin())


def finish(board, running):
    return board.wait(asyncio.wait_for(running, 20))


def test_opening_ends_the_orphans_of_that_link_alone(stack, server, connect):
    neighbour = connect(ssh=stack.enter_context(sshd()).ssh)
    _, spared = neighbour.run("sleep 300 & echo $!")
    old = connect(ssh=server.ssh)
    running = start(old, FAMILY, b"started")
    server.strand()
    with pytest.raises(BenchError, match="the link was lost"):
        finish(old, running)
    old.close()
    orphans = old.console.split()[:3]
    assert old.device.busy
    assert all(map(alive, orphans))

    server.refuse()
    with pytest.raises(BenchError):
        connect(ssh=server.ssh)
    server.listen()
    new = connect(ssh=server.ssh)
    assert not any(map(alive, orphans))
    assert alive(spared)
    assert new.device.boot_id == old.device.boot_id is not None
    assert new.run("echo fine") == neighbour.run("echo fine") == (0, b"fine\n")


def test_an_orphan_that_will_not_end_fails_the_opening(stack, connect, tmp_path):
    # This device's /proc goes on listing a marked process, under a pid that none can have.
    (tmp_path / "bin").mkdir()
    for tool, line in ("grep", "/proc/99999999/environ"), ("cat", "99999999 (stuck) D 1 1 1"):
        (tmp_path / "bin" / tool).write_text(
            f'#!/bin/sh\n{program(tool)} "$@"\n[ ! -e {tmp_path}/stuck ] || echo "{line}"\n'
        )
        (tmp_path / "bin" / tool).chmod(0o755)
    server = stack.enter_context(sshd({"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}))
    (tmp_path / "stuck").touch()
    with pytest.raises(BenchError, match="an earlier labd left on the device cannot be ended"):
        connect(ssh=server.ssh)
    (tmp_path / "stuck").unlink()


@pytest.mark.parametrize("kind", ["ssh", "serial"])
def test_silence_is_noticed_with_no_command_running(request, connect, kind):
    far_end = request.getfixturevalue("server" if kind == "ssh" else "port")
    board = connect(**{kind: far_end.ssh if kind == "ssh" else {"port": far_end}}, patience=PATIENCE)
    board.wait(asyncio.sleep(1.3 * PATIENCE))
    board.device.check()
    far_end.freeze()
    board.wait(asyncio.sleep(1.5 * PATIENCE))
    with pytest.raises(BenchError, match=rf"^{kind}: the link was lost \(no answer for 1 s\)"):
        board.device.check()
    assert board.console == b""


@pytest.mark.parametrize("watched", [False, True])
def test_a_panic_is_named(server, port, connect, watched):
    board = connect(**{"ssh": server.ssh} if watched else {}, serial={"port": port}, patience=PATIENCE)
    with pytest.raises(BenchError, match=r"no answer .* kernel panic"):
        board.run_and(lambda: (server.freeze(), port.freeze(), port.log(PANIC)))
    assert board.device.panicked
    assert board.device.busy


def test_a_command_that_only_prints_a_panic_goes_on(port, connect):
    board = connect(serial={"port": port}, patience=PATIENCE)
    assert board.run('echo "$panic" board login: ""; sleep 1.5', {"panic": PANIC.decode()})[0] == 0
    assert not board.device.panicked


@pytest.mark.parametrize(("login", "sign"), [(("pi", ""), "a login prompt"), (None, "boot text")])
def test_a_restart_is_named_and_the_next_boot_is_not_stopped(stack, connect, login, sign):
    port = stack.enter_context(terminal("dash", login=login))
    serial = {"port": port, "user": "pi"}
    board = connect(serial=serial, patience=PATIENCE)
    with pytest.raises(BenchError, match=f"showed {sign}, so the device seems to have restarted"):
        board.run_and(port.reboot)
    board.close()
    port.power_off()
    boot = threading.Timer(0.3, port.reboot, [0.6])
    boot.start()
    stack.callback(boot.join)
    assert connect(booting=True, serial=serial).run("echo up") == (0, b"up\n")
    assert not port.boot_was_stopped


@pytest.mark.parametrize("watched", [False, True])
def test_a_starved_device_whose_markers_come_is_alive(server, port, connect, watched):
    board = connect(**{"ssh": server.ssh} if watched else {}, serial={"port": port}, patience=PATIENCE)
    running = start(board, "echo begun; sleep 0.3; exit 3", b"begun")
    server.freeze() if watched else port.starve()
    typed = port.typed
    for _ in range(20):
        port.log(b"I/TA: @labd mark tick\n")
        board.wait(asyncio.sleep(PATIENCE / 10))
    assert port.typed == typed
    server.thaw() if watched else port.thaw()
    assert finish(board, running).status == 3
    assert not board.device.busy


def test_kernel_chatter_does_not_vouch_for_a_dead_network(server, port, connect):
    board = connect(ssh=server.ssh, serial={"port": port}, patience=PATIENCE)
    running = start(board, "echo begun; sleep 300", b"begun")
    server.freeze()
    for _ in range(100):
        port.log(b"[   12.345678] eth0: transmit timed out\n")
        if board.wait(asyncio.wait([running], timeout=0.1))[0]:
            break
    assert "no answer" in str(running.exception())


def test_a_flood_on_a_slow_line_is_alive(port, connect):
    board = connect(serial={"port": port}, patience=PATIENCE)
    port.spoil_printed = lambda data: time.sleep(len(data) / 20_000) or data
    assert board.run("head -c 40000 /dev/zero") == (0, bytes(40_000))


@pytest.mark.parametrize("kind", ["ssh", "serial"])
def test_cancelling_and_closing_do_not_wait_for_a_frozen_device(request, connect, kind):
    far_end = request.getfixturevalue("server" if kind == "ssh" else "port")
    board = connect(**{kind: far_end.ssh if kind == "ssh" else {"port": far_end}}, patience=600)
    running = start(board, FAMILY, b"started")
    far_end.freeze()
    running.cancel()
    assert board.wait(asyncio.wait([running], timeout=10))[0]
    assert board.device.busy

    async def until_idle():
        while board.device.busy:
            await asyncio.sleep(0.02)

    far_end.thaw()
    finish(board, until_idle())
    assert not any(map(alive, board.console.split()[:2]))
    far_end.freeze()
    board.wait(asyncio.wait_for(board.device.close(), 10))


def test_over_ssh_a_silence_is_probed_without_waking_labds_shell(connect, server):
    board = connect(ssh=server.ssh, patience=3 * PATIENCE)

    def switches():
        found = {}
        for each in psutil.Process(server.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if not each.name().startswith("sshd"):
                    found[each.pid] = each.num_ctx_switches()
        return found

    def sleeps_through_the_patience():
        before = switches()
        board.wait(asyncio.sleep(4 * PATIENCE))
        return before and switches() == before

    eventually(sleeps_through_the_patience, 30)
    board.device.check()
