"""A load that draws what a program writes to a log, on a meter that averages over 100 ms."""

from contextlib import contextmanager

import numpy as np

from labd.model import clock
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator

IDLE_W = 2.0


class LoggedLoad:
    """A line of the log has the time since boot, the watts from then on, and the CPU time that the program has had."""

    def __init__(self, log):
        self._log, self._rest = log, ""
        self._rows = [(0, 0, 0)]

    def energy(self, start, end):
        *lines, self._rest = (self._rest + self._log.read()).split("\n")
        self._rows += [tuple(map(int, line.split())) for line in lines]
        joules, until = IDLE_W * (end - start), end
        for since_boot, watts, _ in reversed(self._rows):
            since = max(since_boot + clock.WALL_OFFSET, start)
            joules += watts * max(until - since, 0)
            if (until := min(since, until)) == start:
                break
        return joules / clock.SECOND

    def power(self, at):
        return self.energy(at - 1000, at) * 1e6

    def temperature(self, at):
        return 25.0

    def joules_at(self, watts, *, while_running=False):
        """In the program's last run. `while_running` leaves out the time in which another program had its core."""
        rows = np.array(self._rows)
        rows = rows[np.flatnonzero(rows[:, 1] == 0)[-2] + 1 :]
        return watts * np.diff(rows[:, 2 if while_running else 0])[rows[:-1, 1] == watts].sum() / clock.SECOND


@contextmanager
def metered(user, device=None):
    with (user.folder / "turns.log").open("w+") as log:
        load = LoggedLoad(log)
        with PowerSpyEmulator(load, jitter_s=0.002, noise_w=0.005) as meter:
            user.write_lab(device, {"wall": {"driver": "powerspy2", "port": meter.port, "interval": "100ms"}})
            yield load
