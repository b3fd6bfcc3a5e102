from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from labd.bench.connected import ConnectedBench
from labd.model.errors import TrialError
from labd.model.stacks import SampledStacks
from labd.spec.profiler import Profiler
from labd.spec.services import ON_THE_DEVICE
from labd.target.device import ScriptError
from labd.target.profilers.recording import recording_stacks

_SAW_NOTHING = (
    "profiler: {} saw no function run. It follows only what `run` starts, "
    "and py-spy needs about 0.2 s to find a Python."
)


class Profiling:
    """Samples an attempt's stacks. The profiler starts before the first rest, and is read after the second."""

    def __init__(self, bench: ConnectedBench, settings: Profiler | None, warnings: list[str]) -> None:
        self.stacks: SampledStacks | None = None
        self._bench, self._settings, self._warnings = bench, settings, warnings

    @asynccontextmanager
    async def sampling(self) -> AsyncIterator[None]:
        if not self._settings:
            yield
            return
        async with recording_stacks(self._bench.shell_on(ON_THE_DEVICE), self._settings) as recording:
            yield
            try:
                self.stacks = await recording.finish(self._bench.definition.secrets.name)
            except ScriptError as error:
                raise TrialError(f"profiler: its stacks cannot be read ({error}). See that /tmp has room.") from None
        self._warnings += [f"profiler: {warning}" for warning in recording.warnings]
        if not self.stacks.stacks:
            self._warnings.append(_SAW_NOTHING.format(self._settings.name))
