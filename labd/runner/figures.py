import asyncio
import pickle
import zlib

from labd.analysis.cell_stage import settle
from labd.analysis.span_stage import SpanStage
from labd.analysis.weighed_span import WeighedSpan
from labd.model.records import METHOD
from labd.model.spans import SpanResult
from labd.queries.stored_run import StoredRun
from labd.runner.journal import Journal
from labd.store import runs, trials
from labd.store.database import Database
from labd.store.writer import StoreWriter, patiently

_REWORKED = "The method has changed since this run began, so the trials that it had were worked out again."


class RunFigures:
    """Works out provisional figures as each trial ends, and final ones from all of a run's trials."""

    def __init__(self, db: Database, writer: StoreWriter, journal: Journal) -> None:
        self._db, self._writer, self._journal = db, writer, journal
        self.weigh = SpanStage().weigh
        self._counted: dict[int, bytes] = {}
        """The spans of each trial that counts, packed: as objects they would pile up over a night."""
        self._is_metered = False

    async def take_up(self) -> None:
        """Weighs the trials that a resumed run has already. One run never mixes two methods."""
        run = self._journal.run
        await patiently(self._weigh_stored)
        if run.method != METHOD:
            await self.save()
            self._writer.put(runs.set_method, run.id, METHOD)
            if self._is_metered:
                self._journal.warn(_REWORKED)

    def count(self, trial: int, spans: list[WeighedSpan]) -> None:
        self._counted[trial] = zlib.compress(pickle.dumps(spans), 1)
        self._is_metered |= any(span.rails for span in spans)

    def uncount(self, trial: int) -> None:
        self._counted.pop(trial, None)

    async def settled(self) -> list[SpanResult]:
        packed = [self._counted[trial] for trial in sorted(self._counted)]
        return await asyncio.to_thread(
            lambda: settle([span for each in packed for span in pickle.loads(zlib.decompress(each))])
        )

    async def save(self) -> None:
        """Puts the figures that all the trials give together in place of the provisional ones."""
        if self._is_metered:
            self._writer.put(trials.replace_spans, self._journal.run, await self.settled())

    def _weigh_stored(self) -> None:
        for record in StoredRun(self._db, self._journal.run).records():
            self.count(record.trial.number, self.weigh(record))
