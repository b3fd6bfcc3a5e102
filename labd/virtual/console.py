import os
import select
import subprocess
import sys
import termios
import threading
import tty
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

assert sys.platform != "win32"

_MARKER = b"@labd "
_NOISE = b"\xff[   12.345678] usb 1-1: reset high-speed USB device number 2 using dwc_otg\r\n"


class Console:
    """Puts an interactive `sh` behind a serial port, on a line that can be made to fail.

    It is two pseudo-terminals back to back: the shell's own, and the one that `port` links to.
    """

    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        self.port = folder / "console"
        self.silent = False
        """The cable carries nothing, either way."""
        self._held = False
        self.running = True
        """The board takes what is typed."""
        self.garble_marker = False
        """Noise and a kernel message replace a letter of the next marker."""
        self._env = env
        self._folder = folder
        self._shell_side, self._terminal = os.openpty()
        os.set_blocking(self._shell_side, False)
        self._modes, self._name = termios.tcgetattr(self._terminal), os.ttyname(self._terminal)
        self._typed = self._printed = b""
        self._port_ends: tuple[int, ...] = ()
        self._plug_in()
        self._orders: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._woken, self._wake = os.pipe()
        threading.Thread(target=self._relay, name="console", daemon=True).start()

    def start_shell(self) -> "subprocess.Popen[bytes]":
        self.reopen()
        termios.tcsetattr(self._terminal, termios.TCSANOW, self._modes)
        self.running = True
        return subprocess.Popen(
            ["/bin/sh", "-i"], env=self._env, cwd=self._folder, preexec_fn=lambda: os.login_tty(self._terminal)
        )

    def halt(self) -> None:
        """Nothing more passes to or from the board until `start_shell`."""
        self.running = False
        self.reopen()
        termios.tcflush(self._terminal, termios.TCIOFLUSH)

    def reopen(self) -> None:
        """macOS takes a terminal from all who have it open when its shell ends."""
        fresh = os.open(self._name, os.O_RDWR | os.O_NOCTTY)
        os.dup2(fresh, self._terminal, inheritable=False)
        os.close(fresh)

    def log(self, *lines: str) -> None:
        """As the kernel does, with or without a shell."""
        self._order(lambda: self._print("".join(f"\r\n{line}" for line in lines).encode() + b"\r\n"))

    def hold(self, held: bool) -> None:
        """What the board prints meanwhile arrives afterwards."""
        self._order(lambda: setattr(self, "_held", held))

    def vanish(self) -> None:
        self._order(self._unplug)

    def reappear(self) -> None:
        self._order(self._plug_in)

    def _order(self, action: Callable[[], None]) -> None:
        """Only the relay touches what it waits on."""
        self._orders.put(action)
        os.write(self._wake, b".")

    def _plug_in(self) -> None:
        self._port_ends = port_side, port = os.openpty()
        os.set_blocking(port_side, False)
        tty.setraw(port)
        self.port.symlink_to(os.ttyname(port))

    def _unplug(self) -> None:
        self.port.unlink(missing_ok=True)
        for descriptor in self._port_ends:
            os.close(descriptor)
        self._port_ends, self._printed = (), b""

    def _print(self, data: bytes) -> None:
        if self.garble_marker and _MARKER in data:
            at = data.index(_MARKER) + len(_MARKER) + 2
            data, self.garble_marker = data[:at] + _NOISE + data[at + 1 :], False
        if self._port_ends and not self.silent:
            self._printed += data

    def _relay(self) -> None:
        while True:
            shell, port = [self._shell_side], list(self._port_ends[:1])
            # Neither side is read while the other has yet to take what it last sent.
            sources = [self._woken, *([] if self._printed else shell), *([] if self._typed else port)]
            targets = (port if self._printed and not self._held else []) + (shell if self._typed else [])
            for source in select.select(sources, targets, [])[0]:
                with suppress(OSError):
                    self._take(source)
            with suppress(OSError):
                if self._printed and not self._held:
                    self._printed = self._printed[os.write(port[0], self._printed) :]
            with suppress(OSError):
                if self._typed:
                    self._typed = self._typed[os.write(shell[0], self._typed) :] if self.running else b""
            while not self._orders.empty():
                self._orders.get()()

    def _take(self, source: int) -> None:
        data = os.read(source, 65536)
        if source == self._shell_side:
            if self.running:
                self._print(data)
        elif source != self._woken and not self.silent:
            self._typed += data
