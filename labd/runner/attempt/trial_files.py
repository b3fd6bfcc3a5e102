"""The files that a trial starts from, and those that it writes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from labd.bench.connected import ConnectedBench
from labd.model.errors import TrialError
from labd.model.records import PlannedTrial, UploadedFile
from labd.runner.journal import Journal
from labd.spec.experiment import Experiment
from labd.spec.plan import upload_machines
from labd.spec.services import ON_THE_DEVICE
from labd.store import files
from labd.store.database import Database
from labd.store.writer import patiently
from labd.target.device import Device
from labd.target.files.transfer import COARSEST_S, MOST_BYTES, is_coarse
from labd.target.firmware import Firmware

# The kernel makes these anew for each reader.
_NEVER_OLD = ("/proc/", "/sys/")


@dataclass(frozen=True)
class _Placed:
    path: str
    """Among the run's files."""
    stamp: str
    stamped_at: float
    is_telling: bool
    """Any write from now on changes the stamp."""


class Uploads:
    """Sees that each trial starts from the files that the run records, whatever earlier trials did to them.

    A file is read or sent again only if it has been written to, since a large one would warm the device.
    """

    def __init__(self, db: Database, bench: ConnectedBench, experiment: Experiment, journal: Journal) -> None:
        self._db, self._bench, self._experiment, self._journal = db, bench, experiment, journal
        self._placed: dict[tuple[str, str], _Placed] = {}
        self._flashed: str | None = None

    def forget(self) -> None:
        self._placed, self._flashed = {}, None

    async def put_in_place(self, trial: PlannedTrial, variables: Mapping[str, str]) -> bool:
        """Whether that took any work."""
        wanted: dict[str, dict[str, str]] = defaultdict(dict)
        for machine, path in zip(upload_machines(self._experiment, variables), trial.uploads, strict=True):
            wanted[machine][PurePosixPath(path).name] = path
        worked = False
        for machine, paths in wanted.items():
            target = self._bench.device if machine == ON_THE_DEVICE else self._bench.machines[machine]
            worked |= await (
                self._flash(target, paths) if isinstance(target, Firmware) else self._renew(machine, target, paths)
            )
        return worked

    async def _flash(self, firmware: Firmware, paths: dict[str, str]) -> bool:
        ((name, path),) = paths.items()
        if self._flashed == path:
            return False
        file, self._flashed = await self._stored(path), None
        await firmware.upload(name, file.content, file.executable)
        self._flashed = path
        return True

    async def _renew(self, machine: str, device: Device, paths: dict[str, str]) -> bool:
        stamps, worked = await device.stamps(names=paths), False
        for name, path in paths.items():
            known = self._placed.get((machine, name))
            if known and known.is_telling and (known.path, known.stamp) == (path, stamps.get(name)):
                continue
            file, began, worked = await self._stored(path), time.monotonic(), True
            self._placed.pop((machine, name), None)
            if aside := await device.upload(name, file.content, file.executable):
                self._journal.warn(
                    f"upload: {name} changed during the run, so the later trials got the run's own copy. "
                    f"The changed file was moved to {aside.name}, and goes back at the end unless it changed again."
                )
            stamp = (await device.stamps(names=[name])).get(name, "")
            stamped_at = known.stamped_at if known and known.stamp == stamp else time.monotonic()
            is_telling = bool(stamp) and (not is_coarse(stamp) or began - stamped_at > COARSEST_S)
            self._placed[machine, name] = _Placed(path, stamp, stamped_at, is_telling)
        return worked

    async def _stored(self, path: str) -> UploadedFile:
        def read() -> UploadedFile:
            with self._db.reading() as tx:
                return files.get(tx, self._journal.run.id, path)

        return await patiently(read)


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

    async def what_was_there(self) -> dict[str, bytes]:
        return await self._bench.shell_on(ON_THE_DEVICE).download([*self._before], MOST_BYTES) if self._before else {}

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
