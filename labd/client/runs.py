"""Runs, wherever they are kept."""

import time
from collections.abc import Iterator
from typing import Protocol

from labd.model.document import (
    RunDocument,
    RunHeading,
)
from labd.model.live import (
    Progress,
)

FOLLOW_EVERY_S = 0.25


class Runs(Protocol):
    def headings(self, limit: int | None) -> list[RunHeading]: ...

    def document(self, reference: str) -> RunDocument: ...

    def console(self, reference: str, trial: int | None) -> Iterator[str]: ...

    def delete(self, reference: str) -> RunHeading: ...

    def save_recomputed(self, reference: str) -> RunDocument: ...

    def progress(self, run_id: int) -> Progress: ...

    def interrupt(self, run_id: int) -> None: ...


class Watcher(Protocol):
    def update(self, state: Progress) -> None: ...

    def stopping(self) -> None: ...


def open_runs(db: str | None, url: str | None) -> Runs:
    if url:
        from labd.client.remote import RemoteRuns

        return RemoteRuns(url)
    from labd.client.stored import StoredRuns

    return StoredRuns(db)


def follow(runs: Runs, run_id: int, watcher: Watcher) -> None:
    """Until a daemon has ended the run. Ctrl-C stops the run; a second one stops waiting for that."""

    def wait() -> None:
        while (state := runs.progress(run_id)).status in ("queued", "running"):
            watcher.update(state)
            time.sleep(FOLLOW_EVERY_S)

    try:
        wait()
    except KeyboardInterrupt:
        runs.interrupt(run_id)
        watcher.stopping()
        wait()
