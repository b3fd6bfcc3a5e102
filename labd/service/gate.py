from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labd.model.import_options import LOG_TOO_LARGE
from labd.model.upload_names import MOST_SENT_BYTES
from labd.service.replies import refusal
from labd.service.tokens import Tokens

# The files in base64, and an experiment with every character escaped.
MOST_BODY_BYTES = MOST_SENT_BYTES * 4 // 3 + 7 * 2**20
TOO_LARGE = "the request is past the limit of 64 MiB of files. Copy the largest to the device beforehand."

_OPEN_PATHS = ("/", "/healthz", "/openapi.json")
_OPEN_FOLDERS = ("/static/", "/bokeh/")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def _too_large(scope: Scope) -> str:
    return LOG_TOO_LARGE if scope["path"] == "/api/imports" else TOO_LARGE


class RequestGate:
    """Checks each request's token, size and query before any of its body is read."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_open = scope["path"] in _OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDERS)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MOST_BODY_BYTES:
                raise HTTPException(413, _too_large(scope))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-cache" if is_open else "no-store"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        app = self._app if is_open else self._admit(scope)
        return await app(scope, receive_within_limit, send_with_headers)

    def _admit(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = token.strip().encode() if scheme.lower() == "bearer" else b""
        scope["may_write"] = compare_digest(given, self._tokens.full.encode())
        if not scope["may_write"]:
            if not compare_digest(given, self._tokens.read_only.encode()):
                return refusal(401, "the token is missing or wrong.", {"WWW-Authenticate": "Bearer"})
            if scope["method"] not in ("GET", "HEAD"):
                return refusal(403, "this token may only read.")
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return refusal(413, _too_large(scope))
        query = QueryParams(scope["query_string"])
        if len(query.multi_items()) > len(query):
            return refusal(422, "a parameter of the query is given twice, but each takes one value. Give it once.")
        return self._app
