"""Posts a bench's news to the address in its lab file."""

from dataclasses import replace
from typing import Literal

from labd.model.errors import LabdError
from labd.model.records import RunRecord, RunStatus
from labd.spec.definition import BenchDefinition

_TIMEOUT_S = 10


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
