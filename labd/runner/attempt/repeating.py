"""Runs a trial's command several times: in a loop for `batch`, or with several counts for `ops_variable`."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from labd.markers.scanner import MarkerScanner
from labd.model import clock
from labd.model.clock import SECOND
from labd.model.errors import TrialError
from labd.model.records import BenchSnapshot, RunRecord, Timeline
from labd.model.repeating import CommandPart, PartKind
from labd.runner.attempt.counts import calls_for, calls_that_last, does_not_grow, sizes_on_a_line
from labd.runner.attempt.leftovers import Leftovers
from labd.spec.experiment import Experiment
from labd.spec.repeating import MOST_CALLS, key_for_one_call
from labd.store import trials
from labd.store.database import Database
from labd.target.shell.shell import Completed

_ENOUGH_S, _ENOUGH_INTERVALS = 0.5, 8
_BATCH_S, _BATCH_INTERVALS = 2.0, 20
_LARGEST_SIZE = 1.5  # times a batch's length
_FAR_SHORT = 0.6
_SETTLE_S = 0.5  # a governor holds its frequency for a moment after the load has gone
_SLOWER = 4  # how many times slower than before a loop may be, besides the timeout
_MARKERS_IGNORED = "ops_variable: the whole command is measured, so its start and stop markers were not used."


class Call(Protocol):
    """Runs `run` on the device, and raises TrialError if it fails."""

    async def __call__(
        self, *, calls: int = 0, is_empty: bool = False, is_scanned: bool = False, spare_s: float = 0.0, size: int = 0
    ) -> Completed:
        """A loop of `calls` may take `spare_s` more than the timeout. `size` is the value of `ops_variable`."""


@dataclass
class CellCounts:
    """Keeps what the first trial of a cell found out, so that all its trials do the same."""

    sizes: list[tuple[PartKind, int]] = field(default_factory=list)
    batch_s: float = 0.0
    """How long a batch is expected to take."""
    obstacle: str | None = None
    """Why the command cannot be batched."""

    @classmethod
    def of(cls, timeline: Timeline) -> "CellCounts":
        parts = [part for part in timeline.parts if part.kind != "once"]
        batch_s = sum(part.end - part.start for part in parts if part.kind == "batch") / SECOND
        return cls(sorted((part.kind, part.size) for part in parts), batch_s)


class Repeating:
    """Carries out one attempt's `run`, as often as `batch` or `ops_variable` asks."""

    def __init__(
        self, experiment: Experiment, rig: BenchSnapshot, counts: CellCounts, call: Call, margin_s: float
    ) -> None:
        self._experiment, self._counts, self._call, self._margin_s = experiment, counts, call, margin_s
        self._has_meter = bool(rig.meter)
        interval_s = rig.meters[rig.meter].interval_s if rig.meter else 0.0
        self._enough_s = max(_ENOUGH_S, _ENOUGH_INTERVALS * interval_s)
        self._batch_s = max(_BATCH_S, _BATCH_INTERVALS * interval_s)
        self._completed: list[Completed] = []
        self.parts: list[CommandPart] = []
        self.not_batched: str | None = None

    async def perform(
        self, repetition: int, scanner: MarkerScanner, leftovers: Leftovers, *, has_pins: bool
    ) -> Completed:
        """Gives all its commands as one, from the start of the first to the end of the last."""
        if name := self._experiment.ops_variable:
            await self._each_size(name, repetition, leftovers)
            if any(marker.kind == "start" for marker in scanner.markers):
                scanner.warnings.add(_MARKERS_IGNORED)
        elif self._experiment.batch == 1:
            return await self._call(is_scanned=True)
        elif self._counts.sizes or await self._find_batch(scanner, leftovers, has_pins=has_pins):
            await self._batch()
        return _as_one(self._completed)

    async def _find_batch(self, scanner: MarkerScanner, leftovers: Leftovers, *, has_pins: bool) -> bool:
        """The first call is measured like any command, so it is the result if there is to be no batch."""
        asked, counts = self._experiment.batch, self._counts
        first = await self._run(is_scanned=True)
        took_s = _seconds(first)
        self.not_batched = counts.obstacle or self._obstacle(took_s, scanner, has_pins=has_pins)
        if self.not_batched:
            return False
        await asyncio.sleep(self._margin_s)
        await leftovers.find()
        if leftovers.names:
            self.not_batched = counts.obstacle = "it leaves a process running"
            return False
        leftovers.expect()
        try:
            calls = (
                asked
                if isinstance(asked, int)
                else await calls_that_last(self._batch_s, partial(self._timed_loop, took_s))
            )
        except TrialError:
            self.not_batched = counts.obstacle = "it failed when it was repeated"
            self.parts = [CommandPart("once", 1, first.started, first.ended)]
            # The rest must not begin before the call that failed has ended.
            self._completed.append(replace(first, started=first.ended, ended=clock.now(), device_duration_s=None))
            return False
        empty_calls = await calls_that_last(self._enough_s, partial(self._timed_loop, 0.0, is_empty=True))
        counts.sizes = [("batch", calls), ("empty loop", empty_calls)]
        counts.batch_s = self._batch_s if asked == "auto" else calls * took_s
        return True

    def _obstacle(self, took_s: float, scanner: MarkerScanner, *, has_pins: bool) -> str | None:
        experiment = self._experiment
        if key := key_for_one_call(experiment):
            return f"it has `{key}`"
        if scanner.markers or scanner.problem:
            return "it prints its own markers"
        if has_pins:
            return "a pin marks its spans"
        if experiment.batch != "auto":
            return None
        if took_s >= self._enough_s:
            return "it is long enough for the meter" if self._has_meter else "it is long enough"
        if key := next((key for key in ("setup", "teardown") if getattr(experiment, key)), None):
            return f"it has a `{key}`, which would not run between the calls"
        return None if self._has_meter else "the bench has no meter"

    async def _batch(self) -> None:
        """The batch comes last, so that what it leaves running is found as after any command."""
        (_, calls), (_, empty_calls) = self._counts.sizes
        empty = await self._loop("empty loop", empty_calls, self._enough_s)
        batch = await self._loop("batch", calls, self._batch_s if self._experiment.batch == "auto" else 0.0)
        self.parts, self._counts.sizes = [empty, batch], [(part.kind, part.size) for part in (batch, empty)]

    async def _loop(self, kind: PartKind, calls: int, wanted_s: float) -> CommandPart:
        """It is made longer if it falls far short, as when the device was busy while the calls were chosen."""
        spare_s = _SLOWER * max(self._counts.batch_s, self._batch_s)
        while True:
            await self._pause()
            done = await self._run(calls=calls, is_empty=kind == "empty loop", spare_s=spare_s)
            if _seconds(done) >= _FAR_SHORT * wanted_s or calls == MOST_CALLS:
                return CommandPart(kind, calls, done.started, done.ended)
            calls = calls_for(wanted_s, calls, _seconds(done))

    async def _each_size(self, name: str, repetition: int, leftovers: Leftovers) -> None:
        counts = self._counts

        async def timed(size: int) -> float:
            done = await self._run(size=size)
            await leftovers.end()
            leftovers.expect()
            return _seconds(done)

        if not counts.sizes:
            found = await sizes_on_a_line(name, _LARGEST_SIZE * self._batch_s, self._experiment.timeout, timed)
            counts.sizes = [("size", size) for size in found]
        # Each size takes each place in turn, so that a device that warms up does not tilt the line.
        turn = repetition % len(counts.sizes)
        for kind, size in counts.sizes[turn:] + counts.sizes[:turn]:
            if self.parts:
                await asyncio.sleep(self._margin_s)
                await leftovers.end()
                leftovers.expect()
            await self._pause()
            done = await self._run(size=size, is_scanned=True)
            self.parts.append(CommandPart(kind, size, done.started, done.ended))
        fewer, *_, more = sorted((part.size, (part.end - part.start) / SECOND) for part in self.parts)
        if more[1] <= fewer[1]:
            raise does_not_grow(name, fewer, more)

    async def _timed_loop(self, call_s: float, calls: int, *, is_empty: bool = False) -> float:
        done = await self._run(calls=calls, is_empty=is_empty, spare_s=_SLOWER * max(calls * call_s, 1.0))
        return _seconds(done)

    async def _pause(self) -> None:
        if self._completed and self._has_meter:
            await asyncio.sleep(max(2 * self._margin_s, _SETTLE_S))

    async def _run(
        self, *, calls: int = 0, is_empty: bool = False, is_scanned: bool = False, spare_s: float = 0.0, size: int = 0
    ) -> Completed:
        done = await self._call(calls=calls, is_empty=is_empty, is_scanned=is_scanned, spare_s=spare_s, size=size)
        self._completed.append(done)
        return done


def counts_so_far(db: Database, run: RunRecord) -> dict[int, CellCounts]:
    """By cell. A resumed run goes on with the counts that it had."""
    with db.reading() as tx:
        timelines = {each.trial: each.timeline for each in trials.attempts_of(tx, run) if each.timeline}
        cells = {trial.number: trial.cell for trial in trials.planned(tx, run.id)} if timelines else {}
    return defaultdict(CellCounts, {cells[trial]: CellCounts.of(timeline) for trial, timeline in timelines.items()})


def _seconds(command: Completed) -> float:
    return (command.ended - command.started) / SECOND


def _as_one(commands: Sequence[Completed]) -> Completed:
    """The device's clock stays a witness: it is credited with the pauses, which only the host timed."""
    whole = replace(commands[-1], started=commands[0].started)
    own = [each.device_duration_s for each in commands if each.device_duration_s is not None]
    paused_s = _seconds(whole) - sum(map(_seconds, commands))
    return replace(whole, device_duration_s=sum(own) + paused_s if len(own) == len(commands) else None)
