import asyncio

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
        self.counted: dict[int, list[WeighedSpan]] = {}
        """The spans of each trial that counts."""

    async def take_up(self) -> None:
        """Weighs the trials that a resumed run has already. One run never mixes two methods."""
        run = self._journal.run
        self.counted = await patiently(self._weigh_stored)
        if run.method != METHOD:
            await self.save()
            self._writer.put(runs.set_method, run.id, METHOD)
            if self._is_metered:
                self._journal.warn(_REWORKED)

    async def settled(self) -> list[SpanResult]:
        return await asyncio.to_thread(settle, [span for trial in sorted(self.counted) for span in self.counted[trial]])

    async def save(self) -> None:
        """Puts the figures that all the trials give together in place of the provisional ones."""
        if self._is_metered:
            self._writer.put(trials.replace_spans, self._journal.run, await self.settled())

    @property
    def _is_metered(self) -> bool:
        return any(span.rails for spans in self.counted.values() for span in spans)

    def _weigh_stored(self) -> dict[int, list[WeighedSpan]]:
        records = StoredRun(self._db, self._journal.run).records()
        return {record.trial.number: self.weigh(record) for record in records}
