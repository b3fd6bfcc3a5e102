import asyncio
import os
import subprocess
import sys
import termios

import pytest

from labd.model.errors import BenchError
from tests.rigs.needs import ROOT, program
from tests.rigs.terminal import terminal
from tests.target.conftest import alive

LOGIN = {"user": "pi", "password": "rasp 'berry $x"}
DOOMED_LABD = """
import asyncio, os, pathlib, sys
from labd.target.device import Device
from labd.spec.bench import DeviceSettings

async def main(port, folder):
    settings = DeviceSettings(serial={"port": port}, workdir=folder)
    folder = pathlib.Path(folder)
    device = Device(settings, lambda source, stamp, data: os.write(1, data), folder=folder, lab_folder=folder)
    await device.open()
    await device.run("trap '' INT; sleep 100 & echo $!; wait", {}, 100)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def getty(stack):
    return stack.enter_context(terminal(login=tuple(LOGIN.values())))


def test_a_login_is_made_and_undone(getty, connect):
    board = connect(serial={"port": getty, **LOGIN})
    assert board.console == b""
    assert board.run("echo in") == (0, b"in\n")
    board.close()
    with pytest.raises(BenchError, match=r"asks for a login. Give serial a user"):
        connect(serial={"port": getty})


@pytest.mark.parametrize(
    ("password", "message"), [("straw", "refused the login of pi. Check"), (None, "asks for the password of pi. Give")]
)
def test_a_bad_password_is_named_and_the_next_login_works(getty, connect, password, message):
    with pytest.raises(BenchError, match=f"^serial: {getty} {message}") as error:
        connect(serial={"port": getty, "user": "pi", "password": password})
    assert "straw" not in str(error.value)
    assert connect(serial={"port": getty, **LOGIN}).run("echo in") == (0, b"in\n")


def test_an_open_shell_adds_nothing_to_the_console_and_is_left_as_it_was(stack, connect):
    port = stack.enter_context(terminal("bash"))
    typing = os.open(port, os.O_RDWR | os.O_NOCTTY)
    stack.callback(os.close, typing)
    # The user left half a line, at a prompt with colours and cursor movement.
    os.write(typing, b"PS1='\\e[1;32m@labd start prompt\\e[0m\\e[6n\\e[K$ '\recho half")
    board = connect(serial={"port": port, **LOGIN})
    board.wait(board.device.run(": '\n@labd start echoed\n'; echo one", {}, 60))
    board.wait(board.device.run("echo two # @labd stop echoed", {}, 60))
    board.close()
    assert board.console == b"one\ntwo\n"
    assert termios.tcgetattr(port.console)[1] & termios.OPOST
    assert connect(serial={"port": port}).run("echo again") == (0, b"again\n")


@pytest.mark.parametrize("job_control", [True, False])
def test_a_console_left_in_a_command_by_a_killed_labd(stack, connect, tmp_path, job_control):
    port = stack.enter_context(terminal("dash", job_control=job_control))
    with subprocess.Popen([sys.executable, "-c", DOOMED_LABD, port, tmp_path], stdout=subprocess.PIPE, cwd=ROOT) as old:
        workload = old.stdout.readline()
        old.kill()
    assert alive(workload)
    board = connect(serial={"port": port})
    assert not alive(workload)
    assert board.console == b""
    assert board.run("echo fresh") == (0, b"fresh\n")


def test_an_unplugged_port_fails_the_command(stack, connect):
    port = stack.enter_context(terminal("dash"))
    with pytest.raises(BenchError, match=f"^serial: {port} was lost .* Check the cable"):
        connect(serial={"port": port}).run_and(port.unplug)


def test_beside_ssh_the_line_is_listened_to_and_its_loss_ends_the_command(stack, link, connect):
    port = stack.enter_context(terminal("dash"))
    board = connect(**link("ssh"), serial={"port": port})
    port.log(b"from the kernel\n")
    board.wait(board.until(b"from the kernel\r\n"))
    assert {source for source, _, _ in board.chunks} == {"serial"}
    with pytest.raises(BenchError, match=f"^serial: {port} was lost"):
        board.run_and(port.unplug)
    assert not alive(board.console)


def test_a_damaged_upload_is_refused_and_the_old_file_stays(link, connect, tmp_path):
    board = connect(**link("serial-dash"))
    (board.workdir / "program").write_bytes(b"old")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/base64").write_text(f'#!/bin/sh\n{program("base64")} "$@" | tr e f\n')
    (tmp_path / "bin/base64").chmod(0o755)
    with pytest.raises(BenchError, match=r"program was not uploaded \(it was damaged on the way\)"):
        board.wait(board.device.upload("program", b"new", True))
    assert {path.name: path.read_bytes() for path in board.workdir.iterdir()} == {"program": b"old"}


def test_a_port_behind_a_terminal_server(stack, runner, connect):
    line = os.open(stack.enter_context(terminal("dash")), os.O_RDWR | os.O_NOCTTY)
    stack.callback(os.close, line)

    async def relay(reader, writer):
        loop = asyncio.get_running_loop()
        loop.add_reader(line, lambda: writer.write(os.read(line, 4096)))
        try:
            while data := await reader.read(4096):
                os.write(line, data)
        finally:
            loop.remove_reader(line)
            writer.close()

    server = runner.run(asyncio.start_server(relay, "127.0.0.1", 0))
    stack.callback(server.close)
    board = connect(serial={"port": f"socket://127.0.0.1:{server.sockets[0].getsockname()[1]}"})
    assert board.run('printf %s "$v"', {"v": "a b; é"}) == (0, "a b; é".encode())
