import asyncio
from collections.abc import Sequence

from labd.bench.connected import ConnectedBench
from labd.model.errors import TrialError
from labd.spec.services import ON_THE_DEVICE
from labd.target.files.stamps import COARSEST_S, is_coarse
from labd.target.files.transfer import MOST_BYTES

# The kernel makes these anew for each reader.
_NEVER_OLD = ("/proc/", "/sys/")


class Downloads:
    """Fetches the files that one trial wrote, and none that were there before it."""

    def __init__(self, bench: ConnectedBench, patterns: Sequence[str]) -> None:
        self.files: dict[str, bytes] = {}
        self.warnings: list[str] = []
        self._bench, self._patterns = bench, patterns
        self._before: dict[str, str] = {}

    async def note_what_is_there(self) -> None:
        if not self._patterns:
            return
        stamps = await self._bench.shell_on(ON_THE_DEVICE).stamps(patterns=self._patterns)
        self._before = {path: stamp for path, stamp in stamps.items() if not path.startswith(_NEVER_OLD)}
        if path := next((path for path, stamp in self._before.items() if not stamp), None):
            raise TrialError(
                f"download: {path} is there already, and the device's ls has no --full-time to tell whether this "
                "trial writes it. Remove it, and have `teardown` do so."
            )
        if any(map(is_coarse, self._before.values())):
            await asyncio.sleep(COARSEST_S)

    async def fetch(self) -> None:
        for pattern in self._patterns:
            device = self._bench.shell_on(ON_THE_DEVICE)
            stamps = await device.stamps(patterns=[pattern])
            written = [path for path, stamp in stamps.items() if self._before.get(path) != stamp]
            self.files |= await device.download(written, MOST_BYTES - sum(map(len, self.files.values())))
            if stamps and not written:
                self.warnings.append(
                    f'download: what matches "{pattern}" was there before the trial, which did not write to it, '
                    "so it is not kept."
                )
            elif not stamps:
                self.warnings.append(f'download: no file matched "{pattern}".')
