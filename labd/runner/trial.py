"""One attempt at a trial on the device: set-up, baseline, the command, teardown."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from labd.analysis.markers import spans_of
from labd.analysis.trace import margin_s
from labd.bench.connected import ConnectedBench
from labd.bench.device.device import Completed
from labd.bench.device.download import MOST_BYTES
from labd.bench.device.firmware import Firmware
from labd.bench.device.invocation import Exports
from labd.bench.device.throttling import throttled
from labd.model import clock
from labd.model.errors import LabdError, TrialError
from labd.model.flags import Flag
from labd.model.records import Rig, Timeline
from labd.runner.cooldown import cool_down
from labd.runner.emergency import LOOK_EVERY_S
from labd.runner.firmware import FirmwareSteps
from labd.runner.pins import PinEdges
from labd.runner.services import Services
from labd.runner.transcript import Transcript
from labd.spec.experiment import Experiment
from labd.spec.plan import download_patterns
from labd.spec.services import ON_THE_DEVICE

# A governor holds its frequency for a moment after the load has gone.
_SETTLE_S = 0.5
# A second console runs behind the one that carries the commands.
_SERIAL_QUIET_S, _SERIAL_WAIT_S = 0.25, 5.0
_TEARDOWN_AFTER_FAILURE_S = 30.0
# A trial begins when a sample has ended the one before, so every span would fall on the same point of the meter's
# interval, and share its error. Steps of this share of an interval spread any number of repetitions evenly over it.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class TrialSteps:
    timeline: Timeline

    def __init__(
        self,
        bench: ConnectedBench,
        rig: Rig,
        experiment: Experiment,
        variables: Mapping[str, str],
        transcript: Transcript,
        repetition: int,
    ) -> None:
        self.downloads: dict[str, bytes] = {}
        self.warnings: list[str] = []
        self._bench = bench
        self._rig = rig
        self._meters = rig.meters
        self._experiment = experiment
        self.variables = variables
        self.transcript = transcript
        self._margin_s = max(map(margin_s, self._meters.values()), default=0.0)
        slowest_s = max((channel.interval_s for channel in self._meters.values()), default=0.0)
        self._stagger_s = slowest_s * ((repetition - 1) * _GOLDEN_RATIO % 1)
        self._exports: Exports = "use" if experiment.setup else "none"
        self.services = Services(bench, experiment, variables, transcript)
        self._pins = PinEdges(bench)
        device = bench.device
        self._firmware = (
            FirmwareSteps(device, experiment, variables, transcript) if isinstance(device, Firmware) else None
        )

    async def perform(self) -> None:
        """Raises TrialError, with the end of the command's output, if the trial fails by itself."""
        experiment = self._experiment
        try:
            if experiment.setup:
                await self._command("setup", experiment.setup, experiment.timeout, "keep")
            try:
                with self._pins.listening():
                    self.timeline = await self._measure()
            finally:
                await self.services.stop()
            await self._download()
        except BaseException:
            if experiment.teardown and self._bench.has_device and not self._bench.busy:
                # The guard must first see that the workload has stopped.
                await asyncio.sleep(3 * LOOK_EVERY_S)
                with suppress(LabdError):
                    await self.tear_down_after_failure(self._exports)
            raise
        if experiment.teardown:
            await self._command("teardown", experiment.teardown, experiment.timeout, self._exports)

    async def tear_down_after_failure(self, exports: Exports) -> None:
        if self._experiment.teardown:
            timeout = min(self._experiment.timeout, _TEARDOWN_AFTER_FAILURE_S)
            await self._command("teardown", self._experiment.teardown, timeout, exports)

    async def _measure(self) -> Timeline:
        experiment, transcript = self._experiment, self.transcript
        doubts = {}
        if experiment.cooldown and (advice := await cool_down(self._bench, experiment.cooldown, self._rig)):
            doubts[Flag.NOT_COOLED.value] = advice
        await self.services.start()
        if self._firmware:
            await self._firmware.prepare()
        signs = await self._bench.throttling.read()
        await self._let_serial_catch_up()
        quiet_from = clock.now()
        baseline = await self._idle()
        if self._firmware and baseline:
            self._firmware.check_was_idle()
        completed = await self._workload()
        busy_until = max(completed.ended, transcript.last_heard if self._has_second_console else 0)
        quiet_to = busy_until + clock.nanoseconds(self._margin_s)
        timeline = Timeline(quiet_from, baseline, completed.started, completed.ended, quiet_to, {}, completed.cut_short)
        for meter in self._meters:
            await self._bench.recorders[meter].wait_until(quiet_to)
        await self.services.finish(completed.ended)
        try:
            transcript.scanner.conclude(cut_short=completed.cut_short)
            transcript.scanner.markers += self._pins.during(timeline, transcript.scanner.markers)
            spans_of(transcript.scanner.markers, timeline)
        except TrialError as error:
            raise self._failure(f"run: {error}") from None
        if experiment.tail:
            await asyncio.sleep(experiment.tail - (clock.now() - completed.ended) / clock.SECOND)
        if sign := throttled(signs, await self._bench.throttling.read()):
            advice = f"The device slowed its CPU ({sign}): cool it better, or add a `cooldown` 10 °C below its peak."
            doubts[Flag.THROTTLED.value] = advice
        return replace(timeline, doubts=doubts)

    async def _workload(self) -> Completed:
        experiment, transcript, loop = self._experiment, self.transcript, asyncio.get_running_loop()
        duration = experiment.until.duration if experiment.until else None
        timeout = experiment.timeout + (0 if "timeout" in experiment.model_fields_set else duration or 0)
        timers: list[asyncio.TimerHandle] = []

        def begin() -> None:
            transcript.scanning = True
            if duration:
                timers.append(loop.call_later(duration, lambda: transcript.have_enough(clock.now())))

        try:
            if self._firmware:
                return await self._firmware.run(timeout, begin)
            begin()
            completed = await self._command("run", experiment.run or "", timeout, self._exports, transcript.enough)
            await self._let_serial_catch_up()
            return completed
        except TrialError as error:
            if self._firmware:
                raise self._failure(f"run: {error}") from None
            raise
        finally:
            transcript.scanning = False
            for timer in timers:
                timer.cancel()

    async def _download(self) -> None:
        for pattern in download_patterns(self._experiment, self.variables):
            room = MOST_BYTES - sum(map(len, self.downloads.values()))
            found = await self._bench.shell_on(ON_THE_DEVICE).download(pattern, room)
            self.downloads |= found
            if not found:
                self.warnings.append(f'download: no file matched "{pattern}".')

    async def _idle(self) -> tuple[int, int] | None:
        if not self._meters:
            return None
        await asyncio.sleep(max(self._margin_s, _SETTLE_S) + self._stagger_s)
        if self._experiment.baseline.duration_s is None:
            return None
        start = clock.now()
        await asyncio.sleep(self._experiment.baseline.duration_s)
        return start, clock.now()

    async def _command(
        self,
        key: str,
        command: str,
        timeout: float,
        exports: Exports,
        enough: asyncio.Future[int] | None = None,
    ) -> Completed:
        self.transcript.forget_tail()
        device = self._bench.shell_on(ON_THE_DEVICE)
        try:
            completed = await device.run(command, self.variables, timeout, exports=exports, enough=enough)
        except TrialError as error:
            raise self._failure(f"{key}: {error}") from None
        if completed.status:
            raise self._failure(f"{key}: the command failed with exit status {completed.status}")
        return completed

    def _failure(self, cause: str) -> TrialError:
        tail = self.transcript.tail()
        abilities = self._bench.definition.abilities
        if not (abilities.shell or abilities.console):
            return TrialError(f"{cause.removesuffix('.')}.")
        ending = "Its output ended:" if tail else "It printed nothing."
        return TrialError("\n  | ".join([f"{cause.removesuffix('.')}. {ending}", *tail]))

    @property
    def _has_second_console(self) -> bool:
        device = self._bench.definition.settings.device
        return bool(device.ssh and device.serial)

    async def _let_serial_catch_up(self) -> None:
        if not self._has_second_console:
            return
        deadline = clock.now() + clock.nanoseconds(_SERIAL_WAIT_S)
        heard = None
        while heard != self.transcript.last_heard and clock.now() < deadline:
            heard = self.transcript.last_heard
            await asyncio.sleep(_SERIAL_QUIET_S)
