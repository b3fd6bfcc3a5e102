"""What a link is made from. A package that adds one imports only from here; docs/links.md shows how."""

import base64
from collections.abc import Callable, Mapping
from pathlib import Path
from shlex import quote
from typing import Any, ClassVar, Protocol

from labd.host.environment import child_environment
from labd.model.clock import now
from labd.model.errors import BenchError, MisconfiguredError
from labd.spec.links import LinkSettings
from labd.target.files.transfer import Ask
from labd.target.liveness import Liveness
from labd.target.terminal import ProgramTerminal, Terminal

__all__ = [
    "BenchError",
    "BoardLink",
    "Link",
    "LinkSettings",
    "MisconfiguredError",
    "ProgramLink",
    "SharedBoardLink",
    "Terminal",
    "now",
]

_TYPED_BYTES = 24 * 1024


class Link:
    """A `Link` is a way to reach a device: it opens terminals there, and sends files. One is made per connection."""

    Settings: ClassVar[type[LinkSettings]]

    def __init__(self, name: str, settings: Any, lab_folder: Path) -> None:
        self.name, self.settings, self.lab_folder = name, settings, lab_folder
        self.on_answer: Callable[[], None] = lambda: None
        """Tells labd that the device is alive, as a long upload must."""

    async def open(self) -> None:
        """Connects. Raises BenchError, or MisconfiguredError if no wait would help."""

    async def open_terminal(self, mark: str) -> Terminal:
        """Gives a new terminal that runs its own `command`. A console gives its one terminal, as it finds it."""
        raise NotImplementedError

    async def reach_shell(self, terminal: Terminal, liveness: Liveness, booting: bool) -> None:
        """Returns once labd's shell has greeted. A console must log in, and type the terminal's `loader`."""
        await terminal.greet()

    async def send(self, content: bytes, path: str, ask: Ask) -> None:
        """Writes a file on the device, which labd then checks. `ask` runs a script there."""
        for at in range(0, len(content) or 1, _TYPED_BYTES):
            text = base64.b64encode(content[at : at + _TYPED_BYTES]).decode()
            await ask(f"echo {text} | base64 -d {'>>' if at else '>'}{quote(path)}")

    def abort(self) -> None:
        """Fails whatever still waits on a device that has gone silent."""

    async def close(self) -> None:
        """Is called after its terminals are closed, and also if `open` failed."""


class ProgramLink(Link):
    """A `ProgramLink` reaches the device through a program on this host, such as `docker exec -it`."""

    def command(self, script: str) -> list[str]:
        """The program and its arguments, to run the shell script on a terminal of the device."""
        raise NotImplementedError

    def environment(self) -> Mapping[str, str]:
        return child_environment()

    async def open_terminal(self, mark: str) -> ProgramTerminal:
        return ProgramTerminal(self.name, mark, self.command, self.environment())


class Emulator(Protocol):
    """An `Emulator` runs firmware in place of a board, and does nothing until it is started."""

    @property
    def running(self) -> bool: ...

    def load(self, firmware: bytes) -> None: ...

    def start(self) -> None: ...

    def stop(self) -> None: ...


class BoardLink:
    """A `BoardLink` holds a board for as long as its bench is open, and leads the device's other links to it."""

    Settings: ClassVar[type[LinkSettings]]
    emulator: Emulator | None = None

    def __init__(self, name: str, settings: Any, lab_folder: Path) -> None:
        self.name, self.settings, self.lab_folder = name, settings, lab_folder

    async def acquire(self, links: Mapping[str, LinkSettings]) -> Mapping[str, LinkSettings | None]:
        """Is given the settings of the device's links, and gives those that it changes. None removes a link."""
        raise NotImplementedError

    async def boot(self, timeout: float) -> bool:
        """Is called before a shell is sought. Gives whether the device is known to have finished booting."""
        return False

    async def set_power(self, on: bool) -> None:
        raise NotImplementedError

    def check(self) -> None:
        """Raises BenchError if the board was lost."""

    async def release(self) -> None:
        """Is called when the bench is closed, if `acquire` succeeded."""


class SharedBoardLink(BoardLink):
    """A `SharedBoardLink` holds a board that others use too, for one turn. Its settings say `is_shared`.

    `acquire` is called before each connection, and `release` even if `take` failed.
    """

    async def take(self, on_wait: Callable[[str], None]) -> None:
        """Returns when it is labd's turn. Until then it calls `on_wait` with the words that follow "Waiting for"."""
        raise NotImplementedError

    async def is_on(self) -> bool | None:
        """Whether the board is known to have power, or None if it has no switch."""
        return None
