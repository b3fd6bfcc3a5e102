import asyncio
import re

from labd.target.shell import wire
from labd.target.terminal import Terminal

# At the right margin a line editor prints a character, goes back, and prints it again.
_WRAP = re.compile(rb"[ -~]\r(?![\r\n])")
_KEY_TRIES = 8


class EchoChecker:
    """Types at a prompt that is not labd's, where the echo is the only proof of what arrived."""

    ERASE = b"\x15" * 4
    """Erases the line, even if bytes are dropped."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._is_lossy = False

    async def enter(self, line: str, key: bytes = b"\n") -> bool:
        """Presses Enter only on a line that came back whole, or on a console that has no echo at all."""
        terminal = self._terminal
        if self._is_lossy or not await self._type_at_once(line):
            if not self._is_lossy and not terminal.heard and await self._has_no_echo():
                terminal.write(line.encode() + key)
                return True
            self._is_lossy = True
            if not await self._type_carefully(line):
                return False
        terminal.forget()
        for _ in range(_KEY_TRIES):
            terminal.write(key)
            if await terminal.hear(lambda: b"\n" in terminal.heard, 0.5):
                return True
        return False

    async def drops_bytes(self) -> bool:
        is_whole = await self._type_at_once("0123456789" * 5)
        is_echoed = bool(self._terminal.heard)
        await self._erase()
        return self._is_lossy or (is_echoed and not is_whole)

    async def _has_no_echo(self) -> bool:
        await self._type_at_once("    ")
        is_echoed = bool(self._terminal.heard)
        await self._erase()
        return not is_echoed

    async def _type_at_once(self, line: str) -> bool:
        self._terminal.forget()
        self._terminal.write(line.encode())
        return await self._terminal.hear(lambda: line in self._shown(), 0.5 + self._seconds(len(line)))

    async def _type_carefully(self, line: str) -> bool:
        # An echo that is only late makes a key come twice, which the next round mends by waiting longer.
        for number, wait in enumerate((0.03, 0.1, 0.5)):
            if number or not self._terminal.heard.endswith(b"\n> "):
                await self._erase()
            self._terminal.forget()
            if await self._type_by_key(line, wait + self._seconds(2)):
                return True
        await self._erase()
        return False

    async def _type_by_key(self, line: str, wait: float) -> bool:
        for at, character in enumerate(line):
            if not await self._press(character, at, wait) or not line.startswith(self._shown()):
                return False
        # Time for the echo of a key that came twice.
        await asyncio.sleep(wait)
        return self._shown() == line

    async def _press(self, character: str, place: int, wait: float) -> bool:
        for _ in range(_KEY_TRIES):
            self._terminal.write(character.encode())
            if await self._terminal.hear(lambda: len(self._shown()) > place, wait):
                return True
        return False

    async def _erase(self) -> None:
        self._terminal.write(self.ERASE)
        await asyncio.sleep(0.05 + self._seconds(240))

    def _shown(self) -> str:
        return wire.readable(_WRAP.sub(b"", self._terminal.heard)).replace("\n", "")

    def _seconds(self, characters: int) -> float:
        return 10 * characters / (self._terminal.baud or 115200)
