import os
import select
import shutil
import signal
import sys
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from labd.model import clock
from labd.virtual.processes import CpuUse, is_alive
from labd.virtual.sysfs import CORES, FAST_KHZ, SLOW_KHZ, Sysfs
from labd.virtual.timeline import PowerTimeline

assert sys.platform != "win32"


class Watts(NamedTuple):
    """`Watts` gives the power that a board draws when idle and at full load."""

    idle: float
    full: float


# A Raspberry Pi 3B with no fan: Amacher and Schiavoni, "On the Performance of ARM TrustZone" (2019).
PI_3B = {"ondemand": Watts(0.78, 3.08), "performance": Watts(0.86, 3.32), "powersave": Watts(0.78, 1.65)}
_SURFACE_IDLE_FULL_C = (49.0, 87.0)
_ZONE_IDLE_FULL_C = (45.0, 71.0)

_TICK_S = 0.025
_DRIFT_W_PER_S = 0.02


@dataclass(frozen=True)
class Load:
    """A `Load` records one finished or killed `labd-load`. Its times are from `clock.now()`."""

    start: int
    end: int
    cores: int
    governor: str
    net_joules: float


@dataclass
class _RunningLoad:
    process: psutil.Process
    cores: int
    work_left_s: float
    start: int = 0
    net_watts: float = 0.0
    net_joules: float = 0.0


class Board:
    """Simulates a four-core board whose true energy is known. Start any shell with its `env`, and use its `sysfs`.

    `watts` gives (idle, full load) for some governors by name, or one pair for all of them.
    """

    def __init__(self, watts: Mapping[str, tuple[float, float]] | tuple[float, float] = PI_3B) -> None:
        given = watts if isinstance(watts, Mapping) else dict.fromkeys(PI_3B, watts)
        self.watts = PI_3B | {governor: Watts(*pair) for governor, pair in given.items()}
        self.powered = True
        self.fan_w = 0.0
        """What it draws besides its cores."""
        self.drifting = False
        """Its power creeps up, until this is cleared."""
        self._drifted_w = 0.0
        self._timeline = PowerTimeline(self.watts["ondemand"].idle)
        self._loads: deque[Load] = deque(maxlen=100_000)
        self._jobs: list[_RunningLoad] = []
        self._released: list[psutil.Process] = []
        self._cpu: CpuUse | None = None
        self._real_cores = 0.0
        self._owed_core_s = 0.0
        self._counted = clock.now()
        self._mode = "ondemand"
        self._speed = 1.0
        self._settled = clock.now()
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="labd-board-")))
            self.sysfs = self.folder / "sys"
            self.workdir = self.folder / "work"
            self.env = {"PATH": f"{self.folder / 'bin'}:{os.environ.get('PATH', os.defpath)}"}
            self.install("labd-load")
            self._requests = self._pipe("requests", stack)
            self._pipe("alive", stack)
            self._files = Sysfs(self.sysfs)
            self.reset()
            self._show()
            thread = threading.Thread(target=self._run, name="board", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._stopping.set)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def follow(self, pid: int) -> None:
        """From now on, the real CPU time of `pid` and all below it draws power too."""
        self._cpu = CpuUse(pid)

    def install(self, name: str) -> None:
        """Puts one of this package's scripts on the board's PATH."""
        command = self.folder / "bin" / name
        command.parent.mkdir(exist_ok=True)
        command.write_bytes(resources.files("labd.virtual").joinpath(f"{name}.sh").read_bytes())
        command.chmod(0o755)

    def reset(self) -> None:
        """As after a boot: a new boot id, the first CPU settings, and an empty workdir."""
        boot_id = self.folder / "proc/sys/kernel/random/boot_id"
        boot_id.parent.mkdir(parents=True, exist_ok=True)
        boot_id.write_text(f"{uuid.uuid4()}\n")
        self._files.reset()
        shutil.rmtree(self.workdir, ignore_errors=True)
        self.workdir.mkdir(exist_ok=True)

    @property
    def loads(self) -> list[Load]:
        """In the order they ended."""
        return list(self._loads)

    def power(self, at: int) -> float:
        return self._timeline.power(at)

    def energy(self, start: int, end: int) -> float:
        return self._timeline.energy(start, end)

    def temperature(self, at: int) -> float:
        """Of the chip's surface. The kernel's thermal zone reads lower."""
        return self._celsius(at, *_SURFACE_IDLE_FULL_C)

    def _celsius(self, at: int, idle_c: float, full_c: float) -> float:
        idle, full = self.watts["ondemand"]
        return idle_c + (full_c - idle_c) * (self._timeline.heat(at) - idle) / (full - idle or 1)

    def _pipe(self, name: str, stack: ExitStack) -> int:
        os.mkfifo(self.folder / name)
        descriptor = os.open(self.folder / name, os.O_RDWR)
        stack.callback(os.close, descriptor)
        # Its name goes first: opening a pipe that nobody holds waits for ever.
        stack.callback((self.folder / name).unlink, missing_ok=True)
        return descriptor

    def _run(self) -> None:
        next_tick = 0
        while not self._stopping.is_set():
            wait = (next_tick - clock.now()) / clock.SECOND
            for job in self._jobs:
                wait = min(wait, job.work_left_s / self._speed - (clock.now() - self._settled) / clock.SECOND)
            started = self._read_requests(max(wait, 0))
            killed = []
            if clock.now() >= next_tick:
                next_tick = clock.now() + clock.nanoseconds(_TICK_S)
                killed = [job for job in self._jobs if not is_alive(job.process)]
                self._count_real_cores()
                # A shell misses a signal that comes just as it starts to wait.
                self._released = [process for process in self._released if _release(process)]
                self._show()
            self._settle(started, killed)

    def _read_requests(self, timeout: float) -> list[_RunningLoad]:
        jobs = []
        if select.select([self._requests], [], [], timeout)[0]:
            for line in os.read(self._requests, 1 << 20).splitlines():
                with suppress(psutil.Error, ValueError):
                    pid, cores, seconds = line.split()
                    jobs.append(_RunningLoad(psutil.Process(int(pid)), int(cores), float(seconds)))
        return jobs

    def _count_real_cores(self) -> None:
        """CPU time is known only afterwards, so it is drawn in the next tick. A late tick's excess is owed back."""
        now = clock.now()
        drawn = self._real_cores * (now - self._counted) / clock.SECOND
        owed = self._owed_core_s - drawn + (self._cpu.seconds() if self._cpu else 0)
        # Bounded, so that one stretch of work is never charged to a much later one.
        self._owed_core_s = min(max(owed, -_TICK_S), 2 * CORES * _TICK_S)
        self._real_cores = min(max(self._owed_core_s / _TICK_S, 0), CORES)
        self._counted = now

    def _settle(self, started: list[_RunningLoad], killed: list[_RunningLoad]) -> None:
        """Steps the power, and books the stretch since the last step to the jobs that ran in it."""
        mode = self._files.mode()
        work_done = (clock.now() - self._settled) / clock.SECOND * self._speed
        ended = [job for job in self._jobs if job in killed or job.work_left_s <= work_done]
        running = [job for job in self._jobs if job not in ended] + started
        wanted = sum(job.cores for job in running)
        share = min(1.0, CORES / wanted) if wanted else 1.0
        idle, full = self.watts[mode]
        self._drifted_w += _DRIFT_W_PER_S * (clock.now() - self._settled) / clock.SECOND
        self._drifted_w *= self.drifting
        watts = self.fan_w + self._drifted_w + idle + (full - idle) * min((wanted + self._real_cores) / CORES, 1.0)
        now = self._timeline.step(watts if self.powered else 0.0)

        seconds = (now - self._settled) / clock.SECOND
        for job in self._jobs:
            job.work_left_s -= seconds * self._speed
            job.net_joules += seconds * job.net_watts
        for job in ended:
            self._loads.append(Load(job.start, now, job.cores, self._mode, job.net_joules))
            if _release(job.process):
                self._released.append(job.process)
        for job in started:
            job.start = now
        for job in running:
            job.net_watts = (full - idle) * job.cores * share / CORES
        self._jobs, self._mode, self._settled = running, mode, now
        self._speed = share * (SLOW_KHZ / FAST_KHZ if mode == "powersave" else 1.0)

    def _show(self) -> None:
        busy = bool(self._jobs) or self._real_cores > 0.5
        fast = self._mode == "performance" or (self._mode == "ondemand" and busy)
        self._files.show_frequency(FAST_KHZ if fast else SLOW_KHZ)
        self._files.show_temperature(self._celsius(clock.now(), *_ZONE_IDLE_FULL_C))


def _release(process: psutil.Process) -> bool:
    """Tells a `labd-load` that its work is done, and says whether it was still there to be told."""
    with suppress(psutil.Error):
        process.send_signal(signal.SIGUSR1)
    return is_alive(process)
