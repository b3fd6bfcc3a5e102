import asyncio
import re
import time

from labd.model.errors import BenchError, MisconfiguredError
from labd.spec.bench import USUAL_PATIENCE_S
from labd.target.links.serial import SerialSettings
from labd.target.liveness import Liveness
from labd.target.shell import wire
from labd.target.terminal import PATIENCE_S, Terminal

# Start-up text may follow a prompt on the same line.
_LOGIN = re.compile(r"(?<!last )(?<!failed )\b(?:login|username):(?: |$)", re.IGNORECASE | re.MULTILINE)
_PASSWORD = re.compile(r"\bpassword:(?: |$)", re.IGNORECASE | re.MULTILINE)
_REFUSED = re.compile(r"login incorrect|login failed|authentication failure", re.IGNORECASE)
_PROMPT = re.compile(r"[$#>%] ?\Z")
_BOOTED_PROMPT = re.compile(r"[$#] \Z")
"""Not a bootloader's, nor a progress bar."""
_INTERRUPT, _QUIT = b"\x03", b"\x1c"
_LEAST_QUIET_S, _LONGEST_BOOT_TEXT_S = 3.0, 60.0
_LOGIN_TRIES = 5
"""On a console that drops bytes, since a password has no echo to check."""
_FORGET = "case $(history 1 2>&-) in *labd-hello*)history -d -1;;esac"
_SETTLE_S = 0.1
"""Shells and login programs throw away what is typed just after an interrupt or a prompt."""
# At the right margin a line editor prints a character, goes back, and prints it again.
_WRAP = re.compile(rb"[ -~]\r(?![\r\n])")
_KEY_TRIES = 8


class SerialLogin:
    """Brings a serial console, from whatever state it is in, to running labd's loader."""

    def __init__(self, terminal: Terminal, settings: SerialSettings, liveness: Liveness) -> None:
        self._terminal = terminal
        self._settings = settings
        self._liveness = liveness
        self._echo = EchoChecker(terminal)

    async def reach_shell(self, booting: bool) -> None:
        # A device that is given more patience is slower to start a shell too.
        first = max(1.0, self._liveness.patience / USUAL_PATIENCE_S)
        for key, patience in ((_INTERRUPT, first), (_INTERRUPT, 2 * first), (_QUIT, 4 * first)):
            if booting or self._liveness.in_bootloader:
                await self._await_boot()
                booting = False
            self._terminal.write(key)
            await self._type(EchoChecker.ERASE)
            await self._terminal.hear(lambda: self._sees(_LOGIN, _PASSWORD, _PROMPT), patience)
            if self._sees(_PASSWORD) and not self._sees(_LOGIN):
                await self._type(b"")
                await self._terminal.hear(lambda: self._sees(_LOGIN, _PROMPT), 5.0)
            if self._sees(_LOGIN):
                await self._log_in()
            elif self._liveness.in_bootloader:
                continue
            elif not self._sees(_PROMPT):
                # An interrupt does nothing on a console with no job control.
                await self._type(wire.KNOCK)
                await self._terminal.hear(lambda: self._sees(_LOGIN, _PROMPT), 1.0)
                if self._sees(_LOGIN) or not self._terminal.heard:
                    continue
            if await self._load(2 * patience):
                return
        raise self._no_shell()

    async def _await_boot(self) -> None:
        """Types nothing, since any key stops a bootloader's countdown."""
        began, quiet = time.monotonic(), max(self._liveness.patience, _LEAST_QUIET_S)
        before = None
        while not self._sees(_LOGIN) and not (self._sees(_BOOTED_PROMPT) and self._terminal.heard == before):
            self._terminal.check()
            now = time.monotonic()
            if now - max(began, self._liveness.last_byte) > quiet or now - began > _LONGEST_BOOT_TEXT_S:
                if self._liveness.panicked or self._liveness.in_bootloader:
                    raise self._error("shows no login or shell. Look at the console while the device starts.")
                return
            before = self._terminal.heard
            await asyncio.sleep(0.3)
        self._liveness.leave_bootloader()

    async def _log_in(self) -> None:
        user = self._settings.user
        if user is None:
            raise self._error("asks for a login. Give serial a user and a password.", MisconfiguredError)
        for _ in range(_LOGIN_TRIES):
            if await self._offer(user):
                self._terminal.farewell = b" exit\r"
                return
            await self._terminal.hear(lambda: self._sees(_LOGIN), 5.0)
            await asyncio.sleep(_SETTLE_S)
            if not await self._echo.drops_bytes():
                raise self._error(f"refused the login of {user}. Check user and password.", MisconfiguredError)
        raise self._error(f"drops typed bytes, and refused the login of {user}. Check the wiring, or lower baud.")

    async def _offer(self, user: str) -> bool:
        await asyncio.sleep(_SETTLE_S)
        if not await self._echo.enter(user, b"\r"):
            return False
        await self._terminal.hear(lambda: self._sees(_PASSWORD, _REFUSED, _PROMPT), 10.0)
        if self._sees(_PASSWORD):
            if (password := self._settings.password) is None:
                self._terminal.write(_INTERRUPT)
                raise self._error(f"asks for the password of {user}. Give serial a password.", MisconfiguredError)
            await self._type(password.get_secret_value().encode())
            if not await self._terminal.hear(lambda: self._terminal.heard, 1.0):
                self._terminal.write(b"\r")
            await self._terminal.hear(lambda: self._sees(_REFUSED, _LOGIN, _PROMPT), PATIENCE_S)
        return not self._sees(_REFUSED, _LOGIN)

    async def _load(self, patience: float) -> bool:
        await asyncio.sleep(_SETTLE_S)
        # In braces, so that none of it runs until all of it has been checked.
        for line in (" {", _FORGET, *self._terminal.loader):
            if not await self._echo.enter(line):
                return False
            await self._terminal.hear(lambda: self._sees(_PROMPT), 0.5)
        return await self._echo.enter("}") and await self._terminal.hear(self._terminal.is_greeted, patience)

    async def _type(self, line: bytes) -> None:
        await asyncio.sleep(_SETTLE_S)
        self._terminal.forget()
        self._terminal.write(line + b"\r")

    def _sees(self, *patterns: re.Pattern[str]) -> bool:
        text = wire.readable(self._terminal.heard)
        return any(pattern.search(text) for pattern in patterns)

    def _no_shell(self) -> BenchError:
        baud = self._settings.baud
        if not self._liveness.last_byte:
            return self._error(f"is silent at {baud} baud. Check baud, the wiring, and that the device is on.")
        return self._error(
            f"answers at {baud} baud, but not as a login or a shell with sh and stty. "
            "Check baud, and look at the console with: python -m serial.tools.miniterm "
            f"{self._settings.port} {baud}"
        )

    def _error(self, problem: str, kind: type[BenchError] = BenchError) -> BenchError:
        return kind(f"serial: {self._settings.port} {self._liveness.explain(problem, restarts=False)}")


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
