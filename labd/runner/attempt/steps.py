import asyncio
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from labd.bench.connected import ConnectedBench
from labd.markers.trial_spans import spans_of
from labd.model import clock
from labd.model.errors import LabdError, NotPrepared, SpoiledError, TrialError, UnmatchedPath
from labd.model.flags import Flag
from labd.model.records import BenchSnapshot, Holdup, Timeline
from labd.runner.attempt.cooldown import cool_down
from labd.runner.attempt.firmware import FirmwareSteps
from labd.runner.attempt.leftovers import Leftovers
from labd.runner.attempt.metered_machines import MeteredMachines
from labd.runner.attempt.pins import PinEdges
from labd.runner.attempt.profiling import Profiling
from labd.runner.attempt.repeating import CellCounts, Repeating
from labd.runner.attempt.resting import Resting
from labd.runner.attempt.services import Services
from labd.runner.attempt.stalls import noting_stalls
from labd.runner.attempt.transcript import Transcript, failure_with_output
from labd.runner.attempt.trial_files import Downloads
from labd.runner.attempt.value_files import ValueFiles
from labd.runner.emergency import LOOK_EVERY_S
from labd.runner.tasks import beside
from labd.spec.experiment import Experiment
from labd.spec.plan import cpu_settings, download_patterns
from labd.spec.preparation import varying
from labd.spec.services import ON_THE_DEVICE
from labd.target.firmware import Firmware
from labd.target.shell.invocation import Exports
from labd.target.shell.shell import Completed

# A second console runs behind the one that carries the commands.
_SERIAL_QUIET_S, _SERIAL_WAIT_S = 0.25, 5.0
_TEARDOWN_AFTER_FAILURE_S = 30.0
_TEARDOWN_FOUND_NOTHING = (
    "teardown: it failed after labd had ended what `run` left running, and the trial is counted. "
    "If it ends that process itself, write `kill PID || true`."
)


class AttemptSteps:
    """Takes the device through one attempt: `setup`, the rest before, `run`, the rest after, and `teardown`."""

    timeline: Timeline

    def __init__(
        self,
        bench: ConnectedBench,
        rig: BenchSnapshot,
        experiment: Experiment,
        variables: Mapping[str, str],
        transcript: Transcript,
        resting: Resting,
        repetition: int,
        counts: CellCounts,
        machine_rests: Mapping[str, Resting],
    ) -> None:
        self.downloads = Downloads(bench, download_patterns(experiment, variables))
        self._value_files = ValueFiles(bench, experiment, variables)
        self.warnings: list[str] = []
        self.profiling = Profiling(bench, experiment.profiler, self.warnings)
        self._bench = bench
        self._rig = rig
        self._resting, self._repetition = resting, repetition
        self._experiment = experiment
        self.variables = variables
        self.transcript = transcript
        self._exports: Exports = "use" if experiment.setup else "none"
        self.services = Services(bench, experiment, variables, transcript)
        self.machines = MeteredMachines(machine_rests, self.services)
        self._pins = PinEdges(bench)
        self._until: asyncio.TimerHandle | None = None
        self._repeating = Repeating(experiment, rig, counts, self._call, resting.margin_s)
        self._has_second_console = bool(bench.board.device.watched_link)
        device = bench.device
        self._firmware = (
            FirmwareSteps(device, experiment, variables, transcript) if isinstance(device, Firmware) else None
        )

    async def prepare(self, command: str) -> None:
        """Runs `prepare`, with the variables that all cells share."""
        of_cells = varying(self._experiment)
        shared = {name: value for name, value in self.variables.items() if name not in of_cells}
        try:
            await self._command("prepare", command, self._experiment.timeout, "none", variables=shared)
        except TrialError as error:
            raise NotPrepared(str(error)) from None

    async def perform(self, state: Hashable) -> None:
        """Raises TrialError, with the end of the command's output, if the trial fails by itself.

        `state` tells apart all that labd has set on the device.
        """
        experiment, leftovers = self._experiment, Leftovers(self._bench.device)
        changes_state = any((experiment.setup, experiment.teardown, experiment.services, experiment.cooldown))
        changes_state |= bool(self._firmware or experiment.profiler)
        await self.downloads.note_what_is_there()
        await self._value_files.note_what_is_there()
        try:
            if experiment.setup:
                await self._command("setup", experiment.setup, experiment.timeout, "keep")
            try:
                async with self.profiling.sampling():
                    with self._pins.listening():
                        self.timeline = await self._measure(None if changes_state else state, leftovers)
            finally:
                await self.services.stop()
            await self.downloads.fetch()
            await self._value_files.read(self.transcript.scanner)
        except BaseException as error:
            if self._bench.has_device and not self._bench.busy:
                await self._clear_up_after(error, leftovers)
            raise
        tail_of_run = self.transcript.tail()
        try:
            await self._tear_down()
        except TrialError:
            if not leftovers.were_ended:
                raise
            self.warnings.append(_TEARDOWN_FOUND_NOTHING)
        finally:
            if self._bench.has_device and not self._bench.busy and await leftovers.end():
                self._resting.forget()
        if leftovers.names:
            self.warnings.append(leftovers.warning)
        await self._check_values(tail_of_run)

    async def _tear_down(self) -> None:
        experiment, transcript = self._experiment, self.transcript
        transcript.scanner.end_run()
        if experiment.teardown:
            transcript.reads_values = True
            try:
                await self._command("teardown", experiment.teardown, experiment.timeout, self._exports)
                await self._let_serial_catch_up()
            finally:
                transcript.reads_values = False

    async def _check_values(self, tail_of_run: list[str]) -> None:
        experiment, scanner = self._experiment, self.transcript.scanner
        if experiment.teardown:
            await self._value_files.read(scanner)
        try:
            scanner.conclude()
        except TrialError as error:
            raise self._failure(f"{'teardown' if scanner.problem else 'run'}: {error}", tail_of_run) from None
        for name, cause in scanner.unmatched_paths().items():
            said = self._value_files.why_unread(experiment.values[name].file) or cause
            raise UnmatchedPath(f"{experiment.place('values')}: values.{name}: {said}" + "." * (said[-1] != "?"))

    async def _clear_up_after(self, error: BaseException, leftovers: Leftovers) -> None:
        # A run that stops ends all its processes anyway.
        goes_on = isinstance(error, TrialError | SpoiledError)
        with suppress(LabdError):
            if goes_on:
                await leftovers.find()
            if self._experiment.teardown:
                # The guard must first see that the workload has stopped.
                await asyncio.sleep(3 * LOOK_EVERY_S)
                await self.tear_down_after_failure(self._exports)
        if goes_on:
            with suppress(LabdError):
                await leftovers.end()

    async def tear_down_after_failure(self, exports: Exports) -> None:
        if self._experiment.teardown:
            timeout = min(self._experiment.timeout, _TEARDOWN_AFTER_FAILURE_S)
            await self._command("teardown", self._experiment.teardown, timeout, exports)

    async def _measure(self, state: Hashable | None, leftovers: Leftovers) -> Timeline:
        experiment, doubts = self._experiment, {}
        if experiment.cooldown and (advice := await cool_down(self._bench, experiment.cooldown, self._rig)):
            doubts[Flag.NOT_COOLED.value] = advice
        await self.services.start()
        if self._firmware:
            await self._firmware.prepare()
        await self._bench.cpu.watch.begin()
        await self._let_serial_catch_up()
        quiet_from = clock.now()
        baseline = await beside(
            self._resting.before(state, self._repetition), self.machines.rest_before(self._repetition)
        )
        if self._firmware and baseline:
            self._firmware.check_was_idle()
        leftovers.expect()
        self.machines.begin()
        with noting_stalls() as stalls:
            completed = await self._workload(leftovers)
        timeline = self._timeline_of(completed, quiet_from, baseline, stalls)
        settled = timeline.quiet_to
        timeline = await beside(
            self._rest_after(timeline, state, leftovers), self.machines.rest_after(timeline, stalls)
        )
        await leftovers.find()
        await self.services.finish(completed.ended)
        self._check_output(replace(timeline, quiet_to=settled))
        if experiment.tail:
            await asyncio.sleep(experiment.tail - (clock.now() - completed.ended) / clock.SECOND)
        cpu, cpu_doubts = await self._bench.cpu.watch.end(completed.started, completed.ended)
        for doubt in cpu_doubts:
            doubts.setdefault(doubt.flag.value, doubt.advice)
        return replace(timeline, cpu=cpu, doubts=doubts, machines=self.machines.timelines)

    async def _rest_after(self, timeline: Timeline, state: Hashable | None, leftovers: Leftovers) -> Timeline:
        await self._resting.recorded_until(timeline.quiet_to)
        if not timeline.baseline or self._bench.busy:
            return timeline
        rest = await self._resting.after(timeline, self._longest_span(timeline), state, leftovers.end)
        return replace(timeline, rest_after=rest, quiet_to=max(timeline.quiet_to, rest[1]))

    def _timeline_of(
        self, completed: Completed, quiet_from: int, baseline: tuple[int, int] | None, stalls: list[Holdup]
    ) -> Timeline:
        busy_until = max(completed.ended, self.transcript.last_heard if self._has_second_console else 0)
        quiet_to = busy_until + clock.nanoseconds(self._resting.margin_s)
        return replace(
            Timeline(quiet_from, baseline, completed.started, completed.ended, quiet_to, {}, completed.cut_short),
            parts=self._repeating.parts,
            not_batched=self._repeating.not_batched,
            holdups=sorted([*stalls, *self.transcript.holdups()], key=lambda each: each.last),
            # An emulator's clock need not keep time with the host's.
            device_duration_s=None if self._bench.definition.settings.device.simulator else completed.device_duration_s,
        )

    def _longest_span(self, timeline: Timeline) -> tuple[int, int]:
        """Or the whole command, if the markers so far make no sense."""
        spans, printed = [(timeline.command_start, timeline.command_end)], self.transcript.scanner.markers
        with suppress(TrialError):
            markers = [*printed, *self._pins.during(timeline, printed)]
            spans = [(span.start, span.stop) for span in spans_of(markers, timeline)[1]]
        return max(spans, key=lambda ends: ends[1] - ends[0])

    def _check_output(self, timeline: Timeline) -> None:
        scanner = self.transcript.scanner
        try:
            scanner.conclude(cut_short=timeline.cut_short)
            scanner.markers += self._pins.during(timeline, scanner.markers)
            spans_of(scanner.markers, timeline)
        except TrialError as error:
            raise self._failure(f"run: {error}") from None

    async def _workload(self, leftovers: Leftovers) -> Completed:
        transcript = self.transcript

        def begin() -> None:
            transcript.begin_scanning()
            self._start_until()

        try:
            if self._firmware:
                return await self._firmware.run(self._timeout, begin)
            transcript.begin_scanning()
            return await self._repeating.perform(
                self._repetition, transcript.scanner, leftovers, has_pins=self._pins.are_watched
            )
        except TrialError as error:
            if self._firmware:
                raise self._failure(f"run: {error}") from None
            raise
        finally:
            transcript.scanning = False
            if self._until:
                self._until.cancel()

    def _start_until(self) -> None:
        """Is called as the workload begins on the device, which on a slow or relayed link is well after it was sent."""
        duration = self._experiment.until.duration if self._experiment.until else None
        if duration and not self._until:
            loop = asyncio.get_running_loop()
            self._until = loop.call_later(duration, lambda: self.transcript.have_enough(clock.now()))

    @property
    def _timeout(self) -> float:
        experiment = self._experiment
        duration = experiment.until.duration if experiment.until else None
        return experiment.timeout + (0 if "timeout" in experiment.model_fields_set else duration or 0)

    async def _call(
        self, *, calls: int = 0, is_empty: bool = False, is_scanned: bool = False, spare_s: float = 0.0, size: int = 0
    ) -> Completed:
        experiment, transcript = self._experiment, self.transcript
        command, timeout = "" if is_empty else experiment.run or "", self._timeout + spare_s
        transcript.scanning = is_scanned
        completed = await self._command(
            "run", command, timeout, self._exports, transcript.enough, calls=calls, size=size
        )
        if is_scanned:
            await self._let_serial_catch_up()
        return completed

    async def _command(
        self,
        key: str,
        command: str,
        timeout: float,
        exports: Exports,
        enough: asyncio.Future[int] | None = None,
        *,
        calls: int = 0,
        size: int = 0,
        variables: Mapping[str, str] | None = None,
    ) -> Completed:
        self.transcript.forget_tail()
        device = self._bench.shell_on(ON_THE_DEVICE)
        cpus = cpu_settings(self.variables).cpus if key == "run" else None
        variables = self.variables if variables is None else variables
        if size and (name := self._experiment.ops_variable):
            key, variables = f"{key}, with {name}={size}", {**variables, name: str(size)}
        on_begin = self._start_until if enough else lambda: None
        try:
            completed = await device.run(
                command, variables, timeout, exports=exports, enough=enough, cpus=cpus, calls=calls, on_begin=on_begin
            )
        except TrialError as error:
            raise self._failure(f"{key}: {error}") from None
        if completed.status:
            raise self._failure(f"{key}: the command failed with exit status {completed.status}")
        return completed

    def _failure(self, cause: str, earlier: Sequence[str] = ()) -> TrialError:
        tail = [*earlier, *self.transcript.tail()] if self._experiment.teardown else self.transcript.tail()
        abilities = self._bench.definition.abilities
        if not (abilities.shell or abilities.console):
            return TrialError(f"{cause.removesuffix('.')}.")
        return failure_with_output(cause.removesuffix("."), tail)

    async def _let_serial_catch_up(self) -> None:
        if not self._has_second_console:
            return
        deadline = clock.now() + clock.nanoseconds(_SERIAL_WAIT_S)
        heard = None
        while heard != self.transcript.last_heard and clock.now() < deadline:
            heard = self.transcript.last_heard
            await asyncio.sleep(_SERIAL_QUIET_S)
