"""A board whose load a test's own program switches, on an emulated meter in another process."""

import json
import subprocess
import sys
from contextlib import contextmanager

from labd.virtual.board import Board
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator

IDLE_W, LOAD_W = 1.0, 2.0


class SwitchedBoard:
    def __init__(self, process):
        self._process = process
        self.port = process.stdout.readline().strip()

    def tell(self, *words):
        print(*words, file=self._process.stdin, flush=True)

    def work(self, seconds):
        """Gives the true net energy."""
        self.tell("work", seconds)
        return self.answer()

    def answer(self):
        return json.loads(self._process.stdout.readline())


@contextmanager
def switched_board():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], **pipes) as process:
        yield SwitchedBoard(process)


if __name__ == "__main__":
    with Board(watts=(IDLE_W, IDLE_W + LOAD_W)) as board, PowerSpyEmulator(board, noise_w=0.005) as meter:
        print(meter.port, flush=True)
        for line in sys.stdin:
            match line.split():
                case ["work", seconds]:
                    subprocess.run(["labd-load", "4", seconds], env=board.env, check=True)
                    print(board.loads[-1].net_joules, flush=True)
                case ["fan", watts]:
                    board.fan_w = float(watts)
                case [fault]:
                    getattr(meter, fault)()
