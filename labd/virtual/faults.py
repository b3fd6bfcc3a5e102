import math
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

assert sys.platform != "win32"

from labd.virtual.board import Board
from labd.virtual.console import Console
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.system import System

PATIENCE_S = 5.0
"""The virtual bench's `device.patience`."""

_LONGEST_S = 3600.0
_OVERHEATING_C = 50.0
_FAN_W = 0.5
_PANIC = (
    "[   98.765432] Unable to handle kernel NULL pointer dereference at virtual address 00000000",
    "[   98.765500] Kernel panic - not syncing: Fatal exception in interrupt",
)


class FaultKind(NamedTuple):
    """A `FaultKind` says how long one kind of fault lasts, and whether it spoils a trial."""

    seconds: float
    """By default; 0 if it takes no time."""
    least_s: float = 0.0
    most_s: float = _LONGEST_S
    spoils: bool = True
    """labd repeats the attempt."""


# The bounds keep each on its side of the time after which labd takes a link or an instrument for lost.
KINDS = {
    "cut": FaultKind(1),
    "silence": FaultKind(PATIENCE_S + 2, least_s=PATIENCE_S + 2),
    "reboot": FaultKind(1),
    "panic": FaultKind(300),
    "hang": FaultKind(300),
    "meter": FaultKind(1),
    "stall": FaultKind(3, most_s=60),
    "lag": FaultKind(3, most_s=PATIENCE_S - 1),
    "freeze": FaultKind(5),
    "fan": FaultKind(60),
    "drift": FaultKind(20, spoils=False),
    "hole": FaultKind(0.2, most_s=2, spoils=False),
    "garble": FaultKind(0, most_s=0),
    "overheat": FaultKind(5, least_s=1, spoils=False),
    "sensor": FaultKind(10, least_s=5, spoils=False),
}


def parse(words: list[str]) -> tuple[str, float, bool]:
    """The kind, its seconds, and whether it strikes every attempt. Raises ValueError."""
    always = "--always" in words
    name, *rest = [word for word in words if word != "--always"] or [""]
    if name not in KINDS or len(rest) > 1:
        raise ValueError(f"use: labd-fault [--always] KIND [SECONDS], where KIND is one of {', '.join(KINDS)}.")
    kind = KINDS[name]
    if rest and not kind.seconds:
        raise ValueError(f"{name} takes no SECONDS. Leave it out.")
    try:
        seconds = float(rest[0]) if rest else kind.seconds
    except ValueError:
        seconds = math.nan
    if not kind.least_s <= seconds <= kind.most_s:
        raise ValueError(f'SECONDS is "{rest[0]}". For {name}, give {kind.least_s:g} to {kind.most_s:g}.')
    return name, seconds, always


class FaultTurns:
    """Spares the call that follows a strike, which is the repeated attempt's. Then the fault can strike again."""

    def __init__(self) -> None:
        self._struck: set[tuple[str, float]] = set()
        self._spared: set[tuple[str, float]] = set()
        self._caller = ""

    def strikes(self, caller: str, call: tuple[str, float]) -> bool:
        """`caller` is the same for all calls of one command."""
        if caller != self._caller:
            self._caller, self._spared = caller, set()
        if call in self._struck | self._spared:
            self._struck.discard(call)
            self._spared.add(call)
            return False
        # The command will run again, and must get past its earlier faults too.
        self._struck |= {call, *self._spared}
        return True


class Faults:
    """Makes the virtual bench fail as `labd-fault` asks."""

    def __init__(
        self, board: Board, system: System, console: Console, wall: PowerSpyEmulator, chip: Lm35Emulator
    ) -> None:
        self._folder = board.folder
        self._system = system
        self._console = console
        self._turns = FaultTurns()
        self._lock = threading.Lock()
        self._under_way: dict[str, threading.Timer] = {}
        self._passing: dict[str, Callable[[bool], None]] = {
            "cut": lambda on: console.vanish() if on else console.reappear(),
            "silence": partial(setattr, console, "silent"),
            "meter": lambda on: wall.vanish() if on else wall.reappear(),
            "hole": partial(setattr, wall, "silent"),
            # This process's parent is the one that measures.
            "stall": lambda on: os.kill(os.getppid(), signal.SIGSTOP if on else signal.SIGCONT),
            "lag": console.hold,
            "freeze": partial(setattr, wall, "frozen"),
            "fan": lambda on: setattr(board, "fan_w", _FAN_W * on),
            "drift": partial(setattr, board, "drifting"),
            "overheat": lambda on: setattr(chip, "offset_c", _OVERHEATING_C * on),
            "sensor": partial(setattr, chip, "silent"),
        }
        board.install("labd-fault")
        os.mkfifo(self._folder / "faults")
        self._requests = os.open(self._folder / "faults", os.O_RDWR)
        threading.Thread(target=self._serve, name="faults", daemon=True).start()

    def _serve(self) -> None:
        with os.fdopen(self._requests, errors="replace") as requests:
            for line in requests:
                with suppress(OSError, ValueError):
                    pid, caller, *words = line.split()
                    path = self._folder / f"reply.{int(pid)}"
                    with os.fdopen(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "w") as reply:
                        path.unlink()
                        print(self._answer(caller, words), file=reply)

    def _answer(self, caller: str, words: list[str]) -> str:
        try:
            name, seconds, always = parse(words)
        except ValueError as error:
            return f"2 {error}"
        if KINDS[name].spoils and not always and not self._turns.strikes(caller, (name, seconds)):
            return f"0 {name} struck last time, so this attempt is spared."
        match name:
            case "reboot":
                self._system.stop("[   98.765432] reboot: Restarting system", back_after_s=seconds)
            case "panic":
                self._system.stop(*_PANIC, back_after_s=seconds)
            case "hang":
                self._system.stop(back_after_s=seconds)
            case "garble":
                self._console.garble_marker = True
            case _:
                self._begin(name, seconds)
        return "0"

    def _begin(self, name: str, seconds: float) -> None:
        """One that is under way lasts until `seconds` from now."""
        with self._lock:
            if name in self._under_way:
                self._under_way[name].cancel()
            else:
                self._passing[name](True)
            timer = self._under_way[name] = threading.Timer(seconds, self._end, [name])
            timer.daemon = True
            timer.start()

    def _end(self, name: str) -> None:
        with self._lock:
            if self._under_way.get(name) is threading.current_thread():
                del self._under_way[name]
                self._passing[name](False)
