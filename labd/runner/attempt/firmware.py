import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from labd.markers.scanner import MarkerScanner
from labd.model import clock
from labd.model.errors import TrialError
from labd.runner.attempt.transcript import Transcript
from labd.spec.experiment import Experiment
from labd.spec.plan import firmware_lines
from labd.target.firmware import Firmware
from labd.target.shell.shell import Completed


class FirmwareSteps:
    """Does the part of an attempt that differs on a device with no shell."""

    def __init__(
        self, device: Firmware, experiment: Experiment, variables: Mapping[str, str], transcript: Transcript
    ) -> None:
        self._device = device
        self._experiment = experiment
        self._lines = firmware_lines(experiment, variables)
        self._transcript = transcript
        self._meanwhile = MarkerScanner(experiment)
        self._duration = experiment.until.duration if experiment.until else None

    async def prepare(self) -> None:
        """Leaves it idle, for the baseline."""
        if self._lines:
            await self._device.wake()
        elif (
            (self._device.just_started or self._device.busy)
            and self._device.can_reset
            and not self._device.settings.simulator
            and (self._device.settings.console_link or self._experiment.baseline.is_measured)
        ):
            await self._run_unmeasured()
        self._meanwhile = MarkerScanner(self._experiment)
        self._transcript.overhear = self._meanwhile.feed

    def check_was_idle(self) -> None:
        if any(marker.kind in ("start", "stop") for marker in self._meanwhile.markers):
            raise TrialError(
                "baseline: the firmware was at work while idle power was measured. "
                "Make it wait at `until`, or give a fixed baseline, such as 12 mW."
            )

    async def run(self, timeout: float, begin: Callable[[], None]) -> Completed:
        self._transcript.overhear = lambda *_: None
        completed = await self._device.start(self._lines, timeout, begin, self._transcript.enough)
        # After a duration it may still be working on its line.
        self._device.busy = bool(self._duration and self._lines)
        return completed

    async def _run_unmeasured(self) -> None:
        """Flashing may have set it going, or not. After a reset and `until`, it is known to be over."""
        loop, scanner = asyncio.get_running_loop(), MarkerScanner(self._experiment)
        over: asyncio.Future[int] = loop.create_future()

        def overhear(source: str, time: int, data: bytes) -> None:
            scanner.feed(source, time, data)
            if scanner.until_seen and not over.done():
                over.set_result(clock.now())

        # The end of a run that flashing began must not pass for the end of this one.
        await self._device.settle()
        self._transcript.overhear = overhear
        with suppress(TrialError):
            await self._device.start([], self._duration or self._experiment.timeout, lambda: None, over)
        await self._device.settle()
        self._device.busy = False
