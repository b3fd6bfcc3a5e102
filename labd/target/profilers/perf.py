"""Samples compiled programs with Linux's perf."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from shlex import quote

from labd.model.clock import SECOND
from labd.model.stacks import Stack
from labd.spec.profiler import Profiler
from labd.target.profilers.tool import Decoded, function_name

_SAMPLE = re.compile(r"\s*(-?\d+)\s+(\d+)\.(\d{9}):(.*)")
_FRAME = re.compile(r"\s+[0-9a-f]+ (.*?) \(((?:[/\[]|inlined).*)\)\s*")
_UNKNOWN = "[unknown]"
_NEIGHBOURLY = 1.5  # periods between two samples of a thread that ran all the while
_LOST = "perf lost samples, whose time counts as (no stack). Lower the profiler's `rate`."


class Perf:
    """Samples by the CPU's timer, which also works where there are no hardware counters."""

    find = "command -v perf || { echo 'the device has no perf. Install it: Debian calls it linux-perf' >&2; exit 1; }"
    rights = "Give the device `sudo: true`, or run `sysctl kernel.perf_event_paranoid=1` on it."

    def __init__(self, settings: Profiler) -> None:
        self._period, self._call_graph = SECOND // settings.rate_hz, settings.call_graph

    def record(self, programs: list[str], executor: int) -> str:
        # Beside -p, the command is not sampled. It starts once the sampling has.
        return (
            f"{quote(programs[0])} record -B -N -e cpu-clock -c {self._period} --call-graph {self._call_graph} "
            f"-k CLOCK_BOOTTIME -o data -p {executor} -- sh -c 'echo ready $PPID; exec sleep 999999999'"
        )

    def dump(self, programs: list[str]) -> str:
        return f"{quote(programs[0])} script -i data -F tid,time,ip,sym,dso --ns --no-inline --show-lost-events"

    def decode(self, lines: Iterable[str]) -> Decoded:
        """A sample stands for half a period on each side, or for half the way to its thread's next one."""
        found, half = Decoded(jitter_s=self._period / SECOND / 12**0.5), self._period // 2
        latest: dict[str, tuple[int, Stack, list[int]]] = {}
        for thread, time, stack in _samples(lines, found.warnings):
            start = time - half
            if thread in latest and time - latest[thread][0] < _NEIGHBOURLY * self._period:
                before, its_stack, stretch = latest[thread]
                if its_stack == stack:
                    stretch[1], latest[thread] = time + half, (time, stack, stretch)
                    continue
                start = stretch[1] = (before + time) // 2
            latest[thread] = time, stack, found.add(start, time + half, stack)
        return found


def _samples(lines: Iterable[str], warnings: list[str]) -> Iterator[tuple[str, int, Stack]]:
    thread, time = "", 0
    frames: list[str] = []
    for line in lines:
        if line.startswith("\t"):
            frames.append(_frame(line))
        elif sample := _SAMPLE.match(line):
            if thread:
                yield thread, time, _stack(frames)
            thread, time, frames = sample[1], int(sample[2] + sample[3]), []
            if "PERF_RECORD_LOST" in sample[4]:
                thread, warnings[:] = "", [_LOST]
    if thread:
        yield thread, time, _stack(frames)


def _stack(frames: list[str]) -> Stack:
    """Without frame pointers, the callers are any numbers that lay on the stack."""
    return (*(name for name in reversed(frames[1:]) if name != _UNKNOWN), frames[0] if frames else _UNKNOWN)


@lru_cache(maxsize=2**16)
def _frame(line: str) -> str:
    """Code without a symbol goes by the name of its file."""
    if not (frame := _FRAME.fullmatch(line)):
        return _UNKNOWN
    symbol, file = frame.groups()
    return function_name(f"[{PurePosixPath(file).name.strip('[]')}]" if symbol == _UNKNOWN else symbol)
