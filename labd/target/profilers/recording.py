"""Runs a profiler beside a device's commands, and brings its stacks to the host's clock."""

import asyncio
import gzip
import io
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from shlex import quote
from statistics import median

import numpy as np
from numpy.typing import NDArray

from labd.model.clock import SECOND
from labd.model.errors import LabdError, TrialError
from labd.model.stacks import SampledStacks
from labd.spec.profiler import Profiler
from labd.target.device import Device, ScriptError
from labd.target.files.transfer import MOST_BYTES
from labd.target.profilers.perf import Perf
from labd.target.profilers.py_spy import PySpy
from labd.target.profilers.tool import Decoded, Tool

_TOOLS: dict[str, Callable[[Profiler], Tool]] = {"perf": Perf, "py-spy": PySpy}
_START_S, _STOP_S, _DUMP_S = 60.0, 120.0, 1800.0
_CPU_TICKS_A_SECOND = 100
_LINK_DELAY_S = 0.01
_REFUSED = re.compile(r"(?i)permi|privilege|paranoid|access")
# Uptime has only hundredths of a second, but the moment at which it changes is exact.
_TELL_TIME = """
    read -r last _ </proc/uptime
    for _ in 1 2 3 4 5 6 7 8; do
        while read -r now _ </proc/uptime; [ "$now" = "$last" ]; do :; done
        echo $now; last=$now
    done"""


@dataclass(frozen=True)
class _Moment:
    """Ties the device's time since boot to the host's clock."""

    uptime: int
    offset: int
    doubt_s: float
    profiler_cpu_s: float


class StackRecording:
    """Follows all that the device's commands start. It is attached from outside, so they run as they always do."""

    def __init__(self, device: Device, settings: Profiler, programs: list[str], folder: str) -> None:
        self.warnings: list[str] = []
        self._device, self._settings, self._tool = device, settings, _TOOLS[settings.name](settings)
        self._programs, self._folder = programs, folder
        self._pids = ""

    async def start(self) -> None:
        ready = asyncio.get_running_loop().create_future()

        def hear(_: int, line: str) -> None:
            if (said := re.fullmatch(r"ready ([0-9 ]+)", line)) and not ready.done():
                ready.set_result(said[1])

        record = self._tool.record(self._programs, self._device.executor)
        script = f"cd {quote(self._folder)} || exit; {{ {record}\n}} 2>errors; head -c 280 errors >&2; exit 1"
        self.job = asyncio.create_task(self._device.follow(script, hear, timeout=None))
        await asyncio.wait([ready, self.job], timeout=_START_S, return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            raise self._failure("did not start")
        self._pids = ready.result()
        self._began = await self._moment()

    async def finish(self, rename: Callable[[str], str] = str) -> SampledStacks:
        """Stops the profiler, and reads what it saw. `rename` takes secrets out of the functions' names."""
        if self.job.done():
            raise self._failure("stopped early")
        ended, name = await self._moment(), self._settings.name
        await self._device.output(f"kill -s INT {self._pids}")
        if not (await asyncio.wait([self.job], timeout=_STOP_S))[0]:
            raise self._failure("did not stop")
        dump = (
            f"{{ {self._tool.dump(self._programs)} || : >failed; }} | gzip >stacks; chmod a+r stacks; [ ! -e failed ]"
        )
        await self._device.follow(f"cd {quote(self._folder)} || exit; {dump}", lambda *_: None, timeout=_DUMP_S)
        try:
            (packed,) = (await self._device.download([f"{self._folder}/stacks"], MOST_BYTES)).values()
        except TrialError:
            raise TrialError(f"profiler: the stacks of {name} pass 64 MiB. Lower its `rate`, or run less.") from None
        try:
            decoded = await asyncio.to_thread(self._decode, packed)
        except (ValueError, KeyError) as error:
            raise TrialError(f"profiler: what {name} wrote cannot be read ({error}). Try a later version.") from None
        self.warnings += decoded.warnings
        began = self._began
        return SampledStacks(
            profiler=name,
            rate_hz=self._settings.rate_hz,
            cpu_share=(ended.profiler_cpu_s - began.profiler_cpu_s) * SECOND / (ended.uptime - began.uptime),
            clock_doubt_s=max(began.doubt_s, ended.doubt_s),
            jitter_s=decoded.jitter_s,
            stacks=[tuple(map(rename, stack)) for stack in decoded.stacks],
            stretches=_on_host(np.array(decoded.stretches, np.int64).reshape(-1, 3), began, ended),
        )

    def _decode(self, packed: bytes) -> Decoded:
        with gzip.open(io.BytesIO(packed), "rt", encoding="utf-8", errors="replace", newline="\n") as lines:
            return self._tool.decode(lines)

    async def _moment(self) -> _Moment:
        heard: list[tuple[int, str]] = []
        cpu = f"for pid in {self._pids}; do cut -d ' ' -f 14,15 /proc/$pid/stat; done | tr '\\n' ' '"
        await self._device.follow(f"{_TELL_TIME}; {cpu}", lambda *line: heard.append(line), timeout=_START_S)
        ticks = [(stamp, round(float(line) * 100) * SECOND // 100) for stamp, line in heard[:-1]]
        offsets = [stamp - uptime for stamp, uptime in ticks]
        doubt_s = _LINK_DELAY_S + median(each - min(offsets) for each in offsets) / SECOND
        return _Moment(ticks[-1][1], min(offsets), doubt_s, sum(map(int, heard[-1][1].split())) / _CPU_TICKS_A_SECOND)

    def _failure(self, what: str) -> BaseException:
        error = self.job.exception() if self.job.done() else None
        if error and not isinstance(error, ScriptError):
            return error
        said = str(error or "it did not answer")
        mend = self._tool.rights if _REFUSED.search(said) else "See that it works there, and that /tmp has room."
        return TrialError(f"profiler: {self._settings.name} {what} on the device ({said}). {mend}")


@asynccontextmanager
async def recording_stacks(device: Device, settings: Profiler) -> AsyncIterator[StackRecording]:
    """Raises TrialError if the device lacks the profiler, or the right to use it."""
    try:
        find = f"{_TOOLS[settings.name](settings).find}; mktemp -d"
        *programs, folder = (await device.output(find, root=False)).splitlines()
    except ScriptError as error:
        raise TrialError(f"profiler: {error}.") from None
    recording = StackRecording(device, settings, programs, folder)
    try:
        await recording.start()
        yield recording
    except TimeoutError:
        raise TrialError(f"profiler: {settings.name} took too long to answer. Lower its `rate`.") from None
    finally:
        recording.job.cancel()
        await asyncio.gather(recording.job, return_exceptions=True)
        with suppress(LabdError):
            await device.output(f"rm -rf {quote(folder)}", root=False)


async def try_profiler(device: Device, settings: Profiler) -> None:
    async with recording_stacks(device, settings) as recording:
        await recording.finish()


def _on_host(stretches: NDArray[np.int64], began: _Moment, ended: _Moment) -> NDArray[np.int64]:
    """The two clocks drift apart at a steady rate."""
    times = stretches[:, :2]
    if len(times) and not ((times[:, 1] > began.uptime) & (times[:, 0] < ended.uptime)).any():
        raise TrialError(
            "profiler: its clock is not that of /proc/uptime, as in a container with an uptime of its own. "
            "Run the command outside the container."
        )
    drift = (ended.offset - began.offset) / (ended.uptime - began.uptime)
    times += began.offset + np.rint(drift * (times - began.uptime)).astype(np.int64)
    return stretches
