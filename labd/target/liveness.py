import asyncio
import re
import time
from collections.abc import Callable
from typing import Any

from labd.spec.bench import USUAL_PATIENCE_S
from labd.target.shell import wire
from labd.target.terminal import Terminal

_PANIC = re.compile(rb"Kernel panic - not syncing")
_BOOTLOADER = re.compile(rb"U-Boot (?:SPL )?20\d\d|stop autoboot|\x08\x08\x08 ?\d")
_KERNEL_START = re.compile(rb"Starting kernel|Booting Linux|Linux version \d")
_LOGIN = re.compile(rb"(?<![Ll]ast )(?<!failed )\blogin: ")
_ECHO = re.compile(re.escape(wire.PROBE.strip()))
_KERNEL_LINE = re.compile(rb"(?:<[0-7]>)?\[ *[0-9]+\.[0-9]{6}\](?!.*@labd)")
_COUNTDOWN_S = 5.0
"""After a bootloader last printed, in which a key might stop it."""
_BRIEF_S, _LONGEST_BRIEF_S = 1.5, 15.0


class Liveness:
    """Judges whether the device is alive, from all that its links say.

    Output is a sign of life until the console shows a panic or a restart. From then on only an answer is.
    """

    def __init__(self, patience: float, is_busy: Callable[[], bool]) -> None:
        self.patience = patience
        self.panicked = False
        self.is_gone = False
        """It was given up for its silence."""
        self.last_byte = 0.0
        """When the serial line last carried one."""
        self._is_busy = is_busy
        self._alive = self._answered = self._alive_before_probe = self._countdown_ends = 0.0
        self._restart: str | None = None
        self._kept_waiting = False
        self._line = b""

    @property
    def in_bootloader(self) -> bool:
        return time.monotonic() < self._countdown_ends

    def leave_bootloader(self) -> None:
        self._countdown_ends = 0.0

    def answered(self) -> None:
        self._alive = self._answered = time.monotonic()
        self.panicked = self._kept_waiting = False
        self._restart, self._line = None, b""
        self.leave_bootloader()

    def hear_commanding(self, data: bytes) -> None:
        self._read(data)
        if not (self.panicked or self._restart):
            self._alive = self.last_byte

    def hear_watched(self, data: bytes) -> None:
        """Only a command's output vouches for the other link: a kernel chatters on when the network is down."""
        lines = self._read(data).split(b"\n")[:-1]
        self.leave_bootloader()
        is_output = any(line.strip() and not _KERNEL_LINE.match(line.strip()) for line in lines)
        is_output |= bool(self._line.strip()) and not self._line.lstrip().startswith((b"[", b"<"))
        if is_output and self._is_busy() and not (self.panicked or self._restart):
            self._alive = self.last_byte

    def _read(self, data: bytes) -> bytes:
        """Returns it from the start of its first line."""
        self.last_byte = time.monotonic()
        text, old = self._line + data, len(self._line)
        line = text.rpartition(b"\n")[2]
        self._line = line if len(line) <= 512 else line[:256] + line[-256:]

        def place(pattern: re.Pattern[bytes]) -> int:
            return max((match.end() for match in pattern.finditer(text) if match.end() > old), default=0)

        self.panicked |= bool(place(_PANIC))
        bootloader, kernel = place(_BOOTLOADER), place(_KERNEL_START)
        # A progress counter is redrawn like a countdown.
        if bootloader and not (self._restart or re.search(rb"U-Boot|autoboot", text)):
            bootloader = 0
        if bootloader or kernel:
            self._restart = self._restart or "boot text"
            self._countdown_ends = self.last_byte + _COUNTDOWN_S if bootloader > kernel else 0.0
        if place(_LOGIN):
            self._restart = "a login prompt"
        if place(_ECHO):
            self._restart = self._restart or "a shell that is not labd's"
            self._alive = self._alive_before_probe
        return text

    def explain(self, cause: str, *, restarts: bool = True) -> str:
        if self.panicked:
            return f"{cause} The console showed a kernel panic."
        if self._restart and restarts:
            return f"{cause} The console showed {self._restart}, so the device seems to have restarted."
        return cause

    async def watch(self, terminal: Terminal) -> None:
        """Probes in the second half of a silence, and loses the terminal at its end."""
        self.answered()
        probes = 0
        while not terminal.lost.done():
            patience = min(self.patience, USUAL_PATIENCE_S) if self.panicked else self.patience
            half = patience / 2
            if (early := self._alive + half - time.monotonic()) > 0:
                probes = 0
                await asyncio.sleep(min(early, USUAL_PATIENCE_S / 2))
            elif probes == 6:
                self.is_gone = True
                terminal.lose(
                    f"the link was lost (no answer for {patience:g} s). "
                    "Check the device and the cable, or raise patience."
                )
            else:
                # Probes are counted, not timed, so a stall of this host is never blamed on the device.
                if not self.in_bootloader:
                    probes += 1
                    self._alive_before_probe = self._alive
                    terminal.probe()
                await asyncio.sleep(half / 6)

    async def wait_briefly(self, task: asyncio.Task[Any]) -> bool:
        """Whether it succeeded before the device stopped answering. One that has stopped is not waited for twice."""
        began = time.monotonic()
        while not task.done():
            patience = 0.2 if self._kept_waiting else _BRIEF_S
            left = min(max(began, self._answered) + patience, began + _LONGEST_BRIEF_S) - time.monotonic()
            if left <= 0:
                self._kept_waiting = True
                return False
            await asyncio.wait([task], timeout=left)
        return not task.cancelled() and not task.exception()
