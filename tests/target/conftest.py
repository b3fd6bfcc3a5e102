import asyncio
import os
from contextlib import ExitStack

import psutil
import pytest

from labd.spec.bench import DeviceSettings
from labd.target.device import Device
from tests.rigs.sshd import sshd
from tests.rigs.terminal import terminal, tools

LINKS = ["local", "ssh", "serial-bash", "serial-dash", "serial-busybox"]


class Board:
    """A Device, driven from a test that is not async."""

    def __init__(self, runner, folder, settings):
        self.wait = runner.run
        self.workdir = folder / "work dir"
        self.chunks = []
        settings = DeviceSettings.model_validate({"workdir": str(self.workdir), **settings})
        self.device = Device(settings, lambda *chunk: self.chunks.append(chunk), folder=folder, lab_folder=folder)

    @property
    def console(self):
        return b"".join(data for _, _, data in self.chunks)

    def run(self, command, variables=None, timeout=60, **options):
        """The status and the output."""
        self.chunks.clear()
        self.completed = self.wait(self.device.run(command, variables or {}, timeout, **options))
        return self.completed.status, self.console

    def in_thread(self, function, *arguments):
        return self.wait(asyncio.to_thread(function, *arguments))

    async def until(self, text):
        async with asyncio.timeout(60):
            while text not in self.console:
                await asyncio.sleep(0.01)

    async def until_ended(self, pid):
        async with asyncio.timeout(20):
            while alive(pid):
                await asyncio.sleep(0.02)

    def run_and(self, mishap):
        """Calls `mishap` in the middle of a long command, which prints its pid."""

        async def scenario():
            running = asyncio.create_task(self.device.run("sleep 100 & echo $!; wait", {}, 60))
            await self.until(b"\n")
            mishap()
            await running

        self.chunks.clear()
        self.wait(scenario())

    def close(self):
        self.wait(self.device.close())


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home/.ssh").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return tmp_path / "home"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def runner(stack):
    return stack.enter_context(asyncio.Runner())


@pytest.fixture
def connect(stack, runner, tmp_path):
    def connect(booting=False, **settings):
        board = Board(runner, tmp_path, settings)
        stack.callback(board.close)
        board.wait(board.device.open(booting))
        return board

    return connect


@pytest.fixture
def link(stack, tmp_path, monkeypatch):
    """Starts the far end of a link, with `tmp_path/bin` first on its PATH, and gives the device's settings."""

    def link(name):
        kind, _, shell = name.partition("-")
        if kind == "serial":
            return {"serial": {"port": stack.enter_context(terminal(shell, env={"PATH": f"{tmp_path}/bin"}))}}
        path = f"{tmp_path}/bin:{tools(tmp_path / 'tools', shell) if shell else os.environ['PATH']}"
        if kind == "ssh":
            return {"ssh": stack.enter_context(sshd({"PATH": path})).ssh}
        monkeypatch.setenv("PATH", path)
        return {"local": True}

    return link


@pytest.fixture(params=LINKS)
def board(request, link, connect):
    return connect(**link(request.param))
