import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from labd.api.runs.interface import Runs, open_runs
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.run_references import labels_of

if TYPE_CHECKING:
    from labd.queries.stored_run import StoredRun


class RunSources:
    """Finds the run that a user typed: in the store, at a daemon, or in an exported file."""

    def __init__(self, db: str | None, url: str | None) -> None:
        self._db, self._url = db, url

    @cached_property
    def runs(self) -> Runs:
        """Opened only when needed: reading an export takes no store."""
        return open_runs(self._db, self._url)

    def document(self, reference: str) -> RunDocument:
        return self.stored(reference).document if is_file(reference) else self.runs.document(reference)

    def documents(self, references: Sequence[str]) -> dict[str, RunDocument]:
        """All by the present method. An older run is worked out again from its raw data."""
        found = [self.comparable(reference, self.document(reference)) for reference in references]
        return dict(zip(labels(references, [each.id for each in found]), found, strict=True))

    def comparable(self, reference: str, run: RunDocument) -> RunDocument:
        """Gives the run, which `reference` named, by the present method."""
        run.check_comparable()
        if not run.is_outdated:
            return run
        stored = self.stored(reference if is_file(reference) else str(run.id))
        stored.bring_up_to_date()
        return stored.document

    def analyzed(self, reference: str, baseline: str | None, meter: str | None, *, save: bool) -> RunDocument:
        from labd.queries.stored_run import asked_baseline

        asked = asked_baseline(baseline, meter, save=save)
        if not save:
            return self.stored(reference).recomputed(asked, meter)
        if is_file(reference):
            raise InputError(f"--save: {reference} is an export, which is never changed. Leave --save out.")
        return self.runs.save_recomputed(reference)

    def stored(self, reference: str) -> "StoredRun":
        """With its raw data, which a daemon sends whole."""
        from labd.api.runs.stored import StoredRuns
        from labd.queries.lookup import matching
        from labd.queries.stored_run import StoredRun
        from labd.store.exported import open_exported

        if not is_file(reference) and isinstance(self.runs, StoredRuns):
            return StoredRun(self.runs.db, self.runs.find(reference))
        scratch = TemporaryDirectory(prefix="labd-")
        path = Path(reference) / "run.db" if Path(reference).is_dir() else Path(reference)
        if not is_file(reference):
            from labd.api.runs.remote import RemoteRuns

            assert isinstance(self.runs, RemoteRuns)
            path = self.runs.fetch(reference, Path(scratch.name, "fetched.db"))
        db = open_exported(path, Path(scratch.name))
        db.when_dropped(scratch.cleanup)
        with db.reading() as tx:
            found = matching(tx, {}, limit=2)
        if len(found) != 1:
            raise InputError(f"{path} is a store, not one exported run. Give a run's id, with --db sqlite:///{path}")
        return StoredRun(db, found[0])

    def all_stored(self, references: Sequence[str]) -> dict[str, "StoredRun"]:
        found = [self.stored(reference) for reference in references]
        return dict(zip(labels(references, [each.run.id for each in found]), found, strict=True))


def is_file(reference: str) -> bool:
    if reference.isdigit() or reference == "last" or reference.startswith("last:"):
        return False
    return "/" in reference or reference.endswith(".db") or os.path.exists(reference)  # noqa: PTH110 - it never raises


def labels(references: Sequence[str], ids: list[int]) -> list[str]:
    """Exports from different stores may share an id, so they go by their path."""
    return labels_of(each if is_file(each) else f"run {number}" for each, number in zip(references, ids, strict=True))
