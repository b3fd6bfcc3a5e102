import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from labd.model.document import RunDocument, RunHeading
from labd.model.errors import StoreAway
from labd.model.live import Progress
from labd.model.program import Letter, Reply
from labd.model.records import RunRecord
from labd.queries.document import document, heading
from labd.queries.lookup import find_run
from labd.store import benches, mailboxes, queue, runs
from labd.store.database import Database, StoreError, Transaction
from labd.store.ownership import mark_abandoned_runs


class StoredRuns:
    """Reaches runs in a store that this process can open."""

    def __init__(self, address: str | None) -> None:
        self.db = Database(address, create=False)
        self._spare_until = 0.0
        # With the disk full, what is there can still be read.
        with suppress(StoreError):
            self._find_abandoned_runs()

    def __str__(self) -> str:
        return str(self.db)

    def create(self) -> None:
        """Before a run is added. Reading creates nothing."""
        if not self.db.exists:
            self.db = Database(self.db.url)

    def find(self, reference: str) -> RunRecord:
        with self.db.reading() as tx:
            return find_run(tx, reference)

    def headings(self, limit: int | None) -> list[RunHeading]:
        with self.db.reading() as tx:
            return [heading(run) for run in runs.search(tx, limit=limit)]

    def document(self, reference: str) -> RunDocument:
        with self.db.reading() as tx:
            return document(tx, find_run(tx, reference))

    def console(self, reference: str, trial: int | None) -> Iterator[str]:
        from labd.queries.console import console_text

        return console_text(self.db, self.find(reference), trial)

    def delete(self, reference: str) -> RunHeading:
        from labd.store.deletion import delete_run

        run = self.find(reference)
        delete_run(self.db, run.id)
        return heading(run)

    def save_recomputed(self, reference: str) -> RunDocument:
        from labd.queries.stored_run import StoredRun

        return StoredRun(self.db, self.find(reference)).save_recomputed()

    def discard(self, reference: str, trials: Sequence[int], reason: str | None) -> RunDocument:
        from labd.intake.annotating import discard

        return self._changed(reference, lambda tx, run_id: discard(tx, run_id, trials, reason))

    def withdraw_sitting(self, reference: str) -> RunDocument:
        from labd.intake.withdrawal import withdraw

        return self._changed(reference, withdraw)

    def note(self, reference: str, text: str) -> RunDocument:
        from labd.intake.annotating import note

        return self._changed(reference, lambda tx, run_id: note(tx, run_id, text))

    def tag(self, reference: str, tags: dict[str, str]) -> RunDocument:
        from labd.intake.annotating import tag

        return self._changed(reference, lambda tx, run_id: tag(tx, run_id, tags))

    def progress(self, run_id: int) -> Progress:
        from labd.queries.progress import progress

        try:
            with self.db.reading() as tx:
                run = find_run(tx, str(run_id))
                bench, state = benches.served(tx).get(run.bench), progress(tx, run)
            if bench and not bench.online and time.monotonic() > self._spare_until:
                self._find_abandoned_runs()
        except StoreError as error:
            # A runner that outlived the store gets the time to take its lock again.
            self._spare_until = time.monotonic() + benches.OFFLINE_AFTER_S
            raise StoreAway(str(error)) if error.may_pass else error from None
        return state

    def interrupt(self, run_id: int) -> None:
        with self.db.writing() as tx:
            queue.ask_to_stop(tx, run_id, "interrupted")

    def exchange(self, run_id: int, letter: Letter) -> Reply:
        return mailboxes.exchange(self.db, run_id, letter)

    def _changed(self, reference: str, change: Callable[[Transaction, int], None]) -> RunDocument:
        run_id = self.find(reference).id
        with self.db.writing() as tx:
            change(tx, run_id)
        return self.document(str(run_id))

    def _find_abandoned_runs(self) -> None:
        for bench in mark_abandoned_runs(self.db):
            from labd.runner.process.killed_runs import announce_killed_if_able

            announce_killed_if_able(self.db, bench)
