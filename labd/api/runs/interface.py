"""Runs, wherever they are kept."""

import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from labd.model.document import RunDocument, RunHeading
from labd.model.errors import StoreAway
from labd.model.live import Progress
from labd.model.program import Letter, Reply

FOLLOW_EVERY_S = 0.25


class Runs(Protocol):
    """Answers questions about runs, whether a store or a daemon keeps them."""

    def headings(self, limit: int | None) -> list[RunHeading]: ...

    def document(self, reference: str) -> RunDocument: ...

    def console(self, reference: str, trial: int | None) -> Iterator[str]: ...

    def delete(self, reference: str) -> RunHeading: ...

    def save_recomputed(self, reference: str) -> RunDocument: ...

    def discard(self, reference: str, trials: Sequence[int], reason: str | None) -> RunDocument:
        """With no `reason`, the trials count again."""

    def withdraw_sitting(self, reference: str) -> RunDocument: ...

    def note(self, reference: str, text: str) -> RunDocument: ...

    def tag(self, reference: str, tags: dict[str, str]) -> RunDocument: ...

    def progress(self, run_id: int) -> Progress: ...

    def interrupt(self, run_id: int) -> None: ...

    def exchange(self, run_id: int, letter: Letter) -> Reply: ...


class Watcher(Protocol):
    """Hears how a run is going, while a command follows it."""

    def update(self, state: Progress) -> None: ...

    def stopping(self) -> None: ...


def open_runs(db: str | None, url: str | None) -> Runs:
    if url:
        from labd.api.runs.remote import RemoteRuns

        return RemoteRuns(url)
    from labd.api.runs.stored import StoredRuns

    return StoredRuns(db)


def look_again(runs: Runs, state: Progress) -> Progress:
    """The run waits for a store that is away, and so does whoever follows it."""
    try:
        return runs.progress(state.id)
    except StoreAway as error:
        return state.model_copy(update={"waiting_for": f"its store: {str(error).removesuffix('.')}"})


def follow(runs: Runs, run_id: int, watcher: Watcher) -> None:
    follow_all(runs, [run_id], watcher)


def follow_all(runs: Runs, run_ids: Sequence[int], watcher: Watcher) -> None:
    """Until daemons have ended the runs. Ctrl-C stops them all; a second one stops waiting for that."""

    def wait() -> None:
        states = [runs.progress(run_id) for run_id in run_ids]
        while any(state.status in ("queued", "running") for state in states):
            for state in states:
                watcher.update(state)
            time.sleep(FOLLOW_EVERY_S)
            states = [look_again(runs, state) for state in states]

    try:
        wait()
    except KeyboardInterrupt:
        for run_id in run_ids:
            runs.interrupt(run_id)
        watcher.stopping()
        wait()
