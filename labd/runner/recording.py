import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from labd.bench.backlog import MOST_BYTES
from labd.bench.connected import ConnectedBench
from labd.model.errors import LabdError, SpoiledError
from labd.runner.attempt.transcript import Transcript
from labd.store import samples
from labd.store.database import Database
from labd.store.writer import StoreWriter

_SAVE_EVERY_S = 0.4
_CALL_AFTER_S = 60.0


class Recording:
    """Moves the bench's samples and console into the store."""

    def __init__(self, db: Database, bench: ConnectedBench) -> None:
        self.writer = StoreWriter(db, bench.definition.name, bench.definition.settings.recovery.store)
        self.bench = bench
        self.run_id: int | None = None
        """None between runs."""
        self.transcript: Transcript | None = None
        self._saved_to: dict[str, int] = {}
        self._overflowed_in_outage = False
        self._outages_cleared = 0
        """Those whose pile of samples has been saved, which takes a while after the store is back."""

    @property
    def lost_samples(self) -> bool:
        return self.bench.backlog.overflowed

    def begin_run(self, run_id: int) -> None:
        self._put_samples()
        self.run_id, self._overflowed_in_outage = run_id, False
        self.bench.backlog.begin_run()

    def end_run(self) -> None:
        self.run_id = None
        self.bench.backlog.end_run()

    async def save(self) -> dict[str, int]:
        """As `flush`, for samples that figures are made from: it raises if any of the run's were left out."""
        self._check_backlog()
        saved_to = await self.flush()
        if self._overflowed_in_outage:
            self._overflowed_in_outage = self.bench.backlog.overflowed = False
            raise SpoiledError(f"the store was away for so long that its samples passed {MOST_BYTES >> 20} MiB.")
        return saved_to

    async def flush(self) -> dict[str, int]:
        """Gives the time of each channel's last sample that is now in the store."""
        mark = self._put_samples()
        if self.transcript:
            self.transcript.save()
        saved_to = dict(self._saved_to)
        cleared = 0 if self.writer.outage else self.writer.outages_begun
        await self.writer.commit()
        self._note_overflow()
        self._outages_cleared = max(self._outages_cleared, cleared)
        self.bench.backlog.release(mark)
        return saved_to

    async def keep_saving(self) -> NoReturn:
        """Ends only by raising, when the store cannot be written."""
        while True:
            await asyncio.sleep(_SAVE_EVERY_S)
            await self.flush()

    async def watch_backlog(self) -> NoReturn:
        """Apart from the saving, which may be stuck in a write."""
        while True:
            await asyncio.sleep(_SAVE_EVERY_S)
            self._check_backlog()

    async def keep_telling_of_outages(self, tell: Callable[[str], Awaitable[None]]) -> NoReturn:
        """Once for each that lasts."""
        after_s = min(_CALL_AFTER_S, self.bench.definition.settings.recovery.store / 2)
        while True:
            await asyncio.sleep(_SAVE_EVERY_S)
            if (outage := self.writer.outage) and outage.length_s > after_s and not outage.was_told:
                outage.was_told = True
                await tell(f"Still waiting for the store after {outage.length_s:.0f} s. {outage.cause}")

    def _put_samples(self) -> int:
        blocks, mark = self.bench.backlog.take()
        if blocks:
            self.writer.put(samples.add, self.bench.definition.name, self.run_id, blocks)
            self._saved_to |= {block.channel: int(block.times[-1]) for block in blocks}
        return mark

    def _note_overflow(self) -> None:
        self._overflowed_in_outage |= self.lost_samples and self.writer.outages_begun > self._outages_cleared

    def _check_backlog(self) -> None:
        """A store that is away costs the trial in hand. One that is there and too slow would cost them all."""
        self._note_overflow()
        if self.lost_samples and not self._overflowed_in_outage:
            raise LabdError(
                f"{self.bench.definition.name}: samples came faster than they could be saved, and those that wait "
                f"reached the limit of {MOST_BYTES >> 20} MiB. Lighten this host's load, read fewer fast meters or "
                f'use a faster store, then go on with "labd resume {self.run_id}".'
            )
