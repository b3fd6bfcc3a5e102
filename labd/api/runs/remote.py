import base64
import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit

import requests
from pydantic import ValidationError

from labd.model.document import RunDocument, RunHeading
from labd.model.errors import InputError, LabdError, NotFound, StoreAway
from labd.model.live import BenchHold, Progress
from labd.model.pools import label_of
from labd.model.program import Letter, Reply
from labd.model.records import UploadedFile
from labd.model.result import Result
from labd.model.run_references import filters_of, missing
from labd.model.upload_names import sent_name
from labd.service.tokens import kept_token

if TYPE_CHECKING:
    from labd.intake.request import RunRequest
    from labd.model.history import History, HistoryQuestion

DEFAULT_URL = "http://127.0.0.1:8765"

_Reply = TypeVar("_Reply", bound=Result)

_PAGE = 1000
_TIMEOUT_S = 10, 300
_PATIENCE_S = 120.0
"""For a daemon that has answered before, and may be restarting."""


class RemoteRuns:
    """Reaches runs through a daemon's REST API."""

    def __init__(self, url: str | None) -> None:
        self.url, host = _parse(url or DEFAULT_URL)
        # The kept token is this host's own, and goes to no other.
        token = os.environ.get("LABD_TOKEN", "").strip() or (_is_loopback(host) and kept_token())
        if not token or not (token.isascii() and token.isprintable()):
            raise InputError(f"{self.url} needs its token. Set LABD_TOKEN to it, or start a daemon here: labd serve")
        self._session = requests.Session()
        self._session.auth = _Bearer(token)
        self._has_answered = False

    def __str__(self) -> str:
        return self.url

    def headings(self, limit: int | None) -> list[RunHeading]:
        found: list[RunHeading] = []
        while wanted := min(_PAGE, limit - len(found)) if limit else _PAGE:
            page = self._ask("GET", "/runs", params={"limit": wanted, "before": found[-1].id if found else None})
            found += (self._as(RunHeading, each) for each in page)
            if len(page) < wanted:
                break
        return found

    def document(self, reference: str) -> RunDocument:
        return self._as(RunDocument, self._ask("GET", f"/runs/{self.resolve(reference)}"))

    def console(self, reference: str, trial: int | None) -> Iterator[str]:
        reply = self._request("GET", f"/runs/{self.resolve(reference)}/console", params={"trial": trial}, stream=True)
        return reply.iter_content(65536, decode_unicode=True)

    def delete(self, reference: str) -> RunHeading:
        return self._as(RunHeading, self._ask("DELETE", f"/runs/{self.resolve(reference)}"))

    def save_recomputed(self, reference: str) -> RunDocument:
        path = f"/runs/{self.resolve(reference)}/analyze"
        return self._as(RunDocument, self._ask("POST", path, params={"save": True}))

    def discard(self, reference: str, trials: Sequence[int], reason: str | None) -> RunDocument:
        return self._changed(reference, "discard", {"trial": list(trials), "reason": reason, "undo": reason is None})

    def withdraw_sitting(self, reference: str) -> RunDocument:
        return self._changed(reference, "extend", {"undo": True})

    def note(self, reference: str, text: str) -> RunDocument:
        return self._changed(reference, "notes", {"text": text})

    def tag(self, reference: str, tags: dict[str, str]) -> RunDocument:
        return self._changed(reference, "tags", {"tags": tags})

    def extend(
        self, run_id: int, values: dict[str, list[str]], repeat: int, files: Sequence[UploadedFile], sitting: int
    ) -> None:
        sent = {sent_name(file.path): base64.b64encode(file.content).decode() for file in files}
        body = {"set": values, "repeat": repeat, "files": sent, "sitting": sitting}
        self._ask("POST", f"/runs/{run_id}/extend", json=body)

    def bench_vars(self, name: str) -> dict[str, str] | None:
        """None if the daemon has no such bench."""
        return next((each["vars"] for each in self._ask("GET", "/benches") if each["name"] == name), None)

    def progress(self, run_id: int) -> Progress:
        return self._as(Progress, self._ask("GET", f"/runs/{run_id}/progress", outwaits_store=False))

    def cancel(self, reference: str) -> RunDocument:
        return self._as(RunDocument, self._ask("POST", f"/runs/{self.resolve(reference)}/cancel"))

    def resume(self, run_id: int) -> None:
        self._ask("POST", f"/runs/{run_id}/resume")

    def interrupt(self, run_id: int) -> None:
        self._ask("POST", f"/runs/{run_id}/cancel", params={"status": "interrupted"})

    def exchange(self, run_id: int, letter: Letter) -> Reply:
        return self._as(Reply, self._ask("POST", f"/runs/{run_id}/letters", json=letter.model_dump(mode="json")))

    def submit(
        self, request: "RunRequest", read_file: Callable[[str], UploadedFile], tags: dict[str, str], priority: int = 0
    ) -> list[RunDocument]:
        """Gives a run for each of the request's benches."""
        from labd.api.experiments.inputs import files_to_send

        names = request.benches or (request.bench,)
        labels = {label_of(name) for name in names}
        served = self._ask("GET", "/benches")
        asked = [each["vars"] for each in served if each["name"] in names or labels & set(each.get("labels", ()))]
        files = files_to_send(request, asked, read_file)
        is_own = names == (request.experiment.benches or (request.experiment.bench,))
        is_own &= bool(request.benches) == bool(request.experiment.benches)
        choice = {} if is_own else {"benches": names} if request.benches else {"bench": request.bench}
        body = {
            "experiment": request.source.experiment,
            "file_name": request.source.file_name,
            **choice,
            "set": request.source.overrides,
            "tags": tags,
            "priority": priority,
            "files": {name: base64.b64encode(content).decode() for name, content in files.items()},
        }
        made = self._ask("POST", "/runs", json=body, headers={"Idempotency-Key": uuid.uuid4().hex})
        return [self._as(RunDocument, each) for each in (made if isinstance(made, list) else [made])]

    def hold(self, bench: str, action: str, body: dict[str, str] | None) -> BenchHold:
        """The `action` is reserve or release."""
        return self._as(BenchHold, self._ask("POST", f"/benches/{quote(bench, safe='')}/{action}", json=body))

    def import_log(self, body: dict[str, Any]) -> RunDocument:
        return self._as(RunDocument, self._ask("POST", "/imports", json=body))

    def history(self, asked: "HistoryQuestion") -> "History":
        from labd.model.history import History

        query = {key: value for key, value in vars(asked).items() if not isinstance(value, dict)}
        query |= {f"cell.{name}": value for name, value in asked.cell.items()}
        query |= {f"tag.{key}": value for key, value in asked.tags.items()}
        return self._as(History, self._ask("GET", "/history", params=query))

    def fetch(self, reference: str, path: Path) -> Path:
        """Writes the run's `run.db`."""
        reply = self._request("GET", f"/runs/{self.resolve(reference)}/export", params={"format": "db"}, stream=True)
        with reply, path.open("wb") as file:
            try:
                file.writelines(reply.iter_content(2**20))
            except requests.RequestException:
                raise LabdError(f"{self.url}: the connection was lost while the run was sent. Try again.") from None
        return path

    def resolve(self, reference: str) -> int:
        filters = filters_of(reference)
        if filters is None:
            return int(reference)
        for run in self._ask("GET", "/runs", params=filters | {"limit": "1"}):
            return int(run["id"])
        raise NotFound(missing(reference))

    def _changed(self, reference: str, route: str, body: dict[str, Any]) -> RunDocument:
        return self._as(RunDocument, self._ask("POST", f"/runs/{self.resolve(reference)}/{route}", json=body))

    def _as(self, kind: type[_Reply], reply: object) -> _Reply:
        try:
            return kind.model_validate(reply)
        except ValidationError:
            raise LabdError(
                f"{self.url}: this labd cannot read the answer. Use the daemon's version of labd."
            ) from None

    def _ask(self, method: str, path: str, **options: Any) -> Any:
        return self._json(self._request(method, path, **options))

    def _request(self, method: str, path: str, outwaits_store: bool = True, **options: Any) -> requests.Response:
        deadline = time.monotonic() + _PATIENCE_S * self._has_answered
        while True:
            try:
                reply = self._session.request(method, f"{self.url}/api{path}", timeout=_TIMEOUT_S, **options)
                # The daemon's own 503 is about its store, and a proxy's is about the daemon.
                is_final = not outwaits_store and reply.headers.get("Content-Type") == "application/json"
                if is_final or reply.status_code not in (502, 503, 504) or time.monotonic() > deadline:
                    break
            except requests.exceptions.SSLError:
                mend = "For a certificate of your own, name its authority in REQUESTS_CA_BUNDLE."
                raise LabdError(f"{self.url}: no trusted TLS connection could be made. {mend}") from None
            except requests.RequestException:
                if time.monotonic() > deadline:
                    mend = 'Start it with "labd serve", or name another with --url.'
                    raise LabdError(f"{self.url}: no daemon answers. {mend}") from None
            time.sleep(1)
        self._has_answered = True
        if reply.ok:
            return reply
        detail = self._json(reply).get("detail")
        if reply.status_code in (401, 403):
            raise InputError(f"{self.url}: {detail} Set LABD_TOKEN.")
        if reply.status_code == 503:
            raise StoreAway(detail)
        raise (InputError if reply.status_code < 429 else LabdError)(detail)

    def _json(self, reply: requests.Response) -> Any:
        try:
            return reply.json()
        except requests.JSONDecodeError:
            raise LabdError(f"{self.url}: the answer ({reply.status_code}) is not a daemon's. Check --url.") from None


class _Bearer(requests.auth.AuthBase):
    """As `auth`, since requests would replace a plain header from ~/.netrc."""

    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _parse(url: str) -> tuple[str, str]:
    """The URL without a token that was pasted along with it, and its host."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}", parts.hostname
    except ValueError:
        pass
    raise InputError(f"--url: this is not a daemon's address. Write it like {DEFAULT_URL}")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
