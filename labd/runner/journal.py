"""A run's timeline, and the posting of a bench's news to the address in its lab file."""

import asyncio
from dataclasses import replace
from typing import Literal

from labd.model import clock
from labd.model.errors import LabdError
from labd.model.records import Event, EventKind, RunRecord, RunStatus
from labd.spec.definition import BenchDefinition
from labd.store import events
from labd.store.writer import StoreWriter

_TIMEOUT_S = 10


class Journal:
    """Tells people what happens in a run: in its timeline, and through the bench's webhook."""

    def __init__(self, writer: StoreWriter, definition: BenchDefinition, run: RunRecord, earlier: list[Event]) -> None:
        self.run = run
        self._writer = writer
        self._definition, self.explain = definition, definition.explain
        self._warned = {event.message for event in earlier}

    def note(self, kind: EventKind, message: str, trial: int | None = None) -> None:
        self._writer.put(events.add, self.run.id, Event(clock.now(), kind, trial, self.explain(LabdError(message))))

    def warn(self, message: str, trial: int | None = None) -> None:
        """Once in a run."""
        if message not in self._warned:
            self._warned.add(message)
            self.note("warning", message, trial)

    async def call_for_a_person(self, message: str, trial: int | None = None) -> None:
        self.note("attention", message, trial)
        if warning := await asyncio.to_thread(post_attention, self._definition, self.run, message):
            self.warn(warning)

    async def announce_end(self, status: RunStatus, error: str | None) -> None:
        if warning := await asyncio.to_thread(post_end, self._definition, self.run, status, error):
            self.warn(warning)


def post_end(bench: BenchDefinition, run: RunRecord, status: RunStatus, error: str | None) -> str | None:
    """Each of these blocks, and gives a warning if the post failed."""
    news = f"ended as {status}" + (f": {error}" if error else ".")
    return _post(bench, "ended", news, replace(run, status=status, error=error))


def post_attention(bench: BenchDefinition, run: RunRecord | None, message: str) -> str | None:
    return _post(bench, "attention" if run else "bench", f"needs a person: {message}", run and replace(run, error=None))


def _post(
    bench: BenchDefinition, event: Literal["ended", "attention", "bench"], news: str, run: RunRecord | None
) -> str | None:
    if not (webhook := bench.settings.webhook):
        return None
    import requests

    subject = f"Run {run.id} ({run.name}) on {run.bench}{' (simulated)' * run.simulated}" if run else bench.name
    text = bench.explain(LabdError(f"{subject} {news}"))
    body = {
        # A chat would take <!channel> or <link|text> in a run's name for markup.
        "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "event": event,
        "bench": bench.name,
        "run": run and {key: getattr(run, key) for key in ("id", "name", "bench", "status", "error", "tags")},
    }
    try:
        reply = requests.post(webhook.get_secret_value(), json=body, timeout=_TIMEOUT_S, allow_redirects=False)
        problem = None if reply.status_code < 300 else f"answered {reply.status_code}"
    except (requests.RequestException, ValueError):
        problem = "could not be reached"
    # Its path is the secret, and the library's own message would quote it.
    return problem and f"The webhook {problem}. Check its address in the lab file."
