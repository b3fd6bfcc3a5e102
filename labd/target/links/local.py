"""This host as the device."""

import asyncio
import os
import subprocess

from labd.host.environment import plain_environment
from labd.model import clock
from labd.model.errors import BenchError
from labd.target.terminal import StartedTerminal


class LocalTerminal(StartedTerminal):
    def __init__(self) -> None:
        super().__init__("local", "")
        self._master, slave = os.openpty()
        try:
            # In a session of its own, so that Ctrl-C reaches labd alone, which then ends things in order.
            self._process = subprocess.Popen(
                f"exec {' '.join(self.loader)}",
                shell=True,
                stdin=slave,
                stdout=slave,
                stderr=slave,
                env=plain_environment(),
                start_new_session=True,
            )
        finally:
            os.close(slave)
        asyncio.get_running_loop().add_reader(self._master, self._read)

    def write(self, data: bytes) -> None:
        if not self.lost.done():
            os.write(self._master, data)

    async def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._master)
        os.close(self._master)
        try:
            await asyncio.to_thread(self._process.wait, 5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read(self) -> None:
        try:
            data = os.read(self._master, 65536)
        except OSError:
            data = b""
        if data:
            self.receive(clock.now(), data)
        else:
            asyncio.get_running_loop().remove_reader(self._master)
            self.lose("the shell was killed. See that the command does not kill its parent.")


async def open_terminal() -> LocalTerminal:
    try:
        terminal = LocalTerminal()
    except OSError as error:
        raise BenchError(f"local: no shell started ({error.strerror}). See that /dev/pts is mounted.") from None
    try:
        await terminal.greet()
    except BaseException:
        await terminal.close()
        raise
    return terminal
