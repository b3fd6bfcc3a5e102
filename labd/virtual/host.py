"""The virtual bench's own process. It prints its ports as one line of JSON, and lives until its input ends."""

import ctypes
import json
import os
import secrets
import signal
import sys
import threading
from contextlib import suppress

assert sys.platform != "win32"

from labd.host.environment import plain_environment
from labd.host.stand_ins import with_stand_ins
from labd.virtual.board import Board
from labd.virtual.console import Console
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.faults import Faults
from labd.virtual.system import System

CHIP_INTERVAL_S = 0.25
PDU_USER = "labd"

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    _take_signals()
    if sys.platform == "linux":
        # Programs that detach themselves stay below this process, to be counted and killed.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # Other users of this host can reach the switch's port.
    password = secrets.token_hex()
    with (
        Board() as board,
        PowerSpyEmulator(board, periods_per_second=48.3, jitter_s=0.002, noise_w=0.005) as wall,
        Lm35Emulator(board, interval_s=CHIP_INTERVAL_S, noise_c=0.05) as chip,
        LindyEmulator(board, login=(PDU_USER, password)) as pdu,
    ):
        board.follow(os.getpid())
        environment = with_stand_ins(plain_environment() | board.env) | {"PS1": "virtual$ ", "TERM": "dumb"}
        console = Console(environment, board.folder)
        places = {"sysfs": str(board.sysfs), "workdir": str(board.workdir)}
        system = System(board, console)
        pdu.on_switch = system.set_power
        Faults(board, system, console, wall, chip)
        places |= {"console": str(console.port), "wall": wall.port, "chip": chip.port}
        try:
            threading.Thread(target=_end_with_input, daemon=True).start()
            print(json.dumps(places | {"pdu": pdu.url, "password": password}), flush=True)
            system.run()
        finally:
            system.stop()
            with suppress(ChildProcessError):
                while os.wait():
                    pass


def _take_signals() -> None:
    """A signal that the parent ignored or blocked would stay so on the board, where Ctrl-C must work."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGTSTP, signal.SIGCHLD:
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, _leave)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _end_with_input() -> None:
    while os.read(0, 1):
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


if __name__ == "__main__":
    main()
