import os
import sys
import threading
from typing import NoReturn

assert sys.platform != "win32"

from labd.virtual.board import Board
from labd.virtual.console import Console
from labd.virtual.processes import kill_descendants

BOOT_S = 0.5

_BOOT_TEXT = "[    0.000000] Booting Linux on physical CPU 0x0", "[    0.000000] Linux version 6.1.0 (simulated)"


class System:
    """Plays the board's operating system, which boots, keeps a shell on the console, and stops at a crash or a cut."""

    def __init__(self, board: Board, console: Console) -> None:
        self._board = board
        self._console = console
        self._changed = threading.Condition()
        self._up = True
        self._timer: threading.Timer | None = None

    def run(self) -> NoReturn:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._up)
                shell = self._console.start_shell()
            while os.wait()[0] != shell.pid:
                pass
            shell.poll()
            self._console.reopen()

    def stop(self, *last_words: str, back_after_s: float | None = None) -> None:
        with self._changed:
            self._up = False
            self._console.halt()
            if last_words:
                self._console.log(*last_words)
            kill_descendants()
            self._boot_after(back_after_s)

    def set_power(self, on: bool) -> None:
        with self._changed:
            self._board.powered = on
            self.stop(back_after_s=BOOT_S if on else None)

    def _boot_after(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if seconds is not None:
            self._timer = threading.Timer(seconds, self._boot)
            self._timer.daemon = True
            self._timer.start()

    def _boot(self) -> None:
        with self._changed:
            # A timer may fire just as it is cancelled.
            if threading.current_thread() is self._timer:
                self._board.reset()
                self._console.halt()
                self._console.log(*_BOOT_TEXT)
                self._up = True
                self._changed.notify()
