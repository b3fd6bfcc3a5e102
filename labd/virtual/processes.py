import os
from contextlib import suppress

import psutil


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def kill_descendants() -> None:
    # Again and again, since they may fork meanwhile.
    while living := [process for process in psutil.Process().children(recursive=True) if is_alive(process)]:
        for process in living:
            with suppress(psutil.Error):
                process.kill()


class CpuUse:
    """Counts the CPU time of the process `pid` and all below it, but never that of the one that simulates the board."""

    def __init__(self, pid: int) -> None:
        root = psutil.Process(pid)
        self._pids = set(psutil.pids())
        self._family = {process.pid: process for process in [root, *root.children(recursive=True)]}
        self._used = self._total()

    def seconds(self) -> float:
        """The CPU time used since the last call."""
        self._adopt()
        before, self._used = self._used, self._total()
        return max(self._used - before, 0)

    def _adopt(self) -> None:
        # Looking only at new processes costs far less than walking the whole table.
        pids = set(psutil.pids())
        for pid in sorted(pids - self._pids):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.ppid() in self._family:
                    self._family[pid] = process
        self._pids = pids

    def _total(self) -> float:
        while True:
            total = 0.0
            for pid, process in self._family.items():
                try:
                    times = process.cpu_times()
                except psutil.Error:
                    # Its time has moved to its parent, which was read before: count again.
                    del self._family[pid]
                    break
                total += times.children_user + times.children_system
                if pid != os.getpid():
                    total += times.user + times.system
            else:
                return total
