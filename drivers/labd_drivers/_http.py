"""Requests to an instrument that answers in JSON, and what to tell the user when one fails."""

import hashlib
import json
import math
import re
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from labd.model.errors import BenchError, MisconfiguredError

if TYPE_CHECKING:
    import requests
    from requests.auth import HTTPBasicAuth

Session: TypeAlias = "requests.Session"
WRONG_SHAPE = (LookupError, TypeError, AttributeError, OverflowError, ValueError)
"""What looking into JSON of another shape raises."""

_LARGEST_REPLY = 1 << 20
_TOO_MANY_REQUESTS = 429
# A Shelly whose table of nonces is full gives no new one for 2 s.
_PAUSE_S, _MOST_PAUSES = 2.2, 2


class _Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def _plain_http(url: str) -> str:
    # No message quotes the URL, which may hold a password.
    if "@" in url:
        raise ValueError("a login in the URL would be stored with each run. Give it as user and password")
    with suppress(ValueError):
        parts = urlsplit(url)
        has_host = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if has_host and not set("?# ") & set(url):
            return url.rstrip("/")
    raise ValueError("this is not the unit's address. Write it like http://unit.example.org")


def _sha256(typed: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digits := typed.replace(":", "").lower()):
        raise ValueError("expected a SHA-256 fingerprint of 64 hex digits. Leave it out, and labd prints the unit's")
    return digits


Url = Annotated[str, AfterValidator(_plain_http)]
Fingerprint = Annotated[str, AfterValidator(_sha256)]


def host(url: str) -> str:
    """HOST:PORT. A unit's usual ports for HTTP and HTTPS count as one."""
    parts = urlsplit(url)
    return f"{parts.hostname}:{80 if parts.port in (None, 443) else parts.port}"


def number(value: Any) -> float | None:
    with suppress(OverflowError):
        if type(value) in (int, float) and math.isfinite(value):
            return float(value)
    return None


class DigestLogin:
    """Logs in by HTTP Digest with SHA-256 (RFC 7616), on one nonce for all threads.

    The login of `requests` takes a nonce for each thread, but a Shelly has few, and refuses more for a time.
    """

    def __init__(self, user: str, password: SecretStr) -> None:
        self._user, self._password = user, password
        self._lock = threading.Lock()
        self._challenge: dict[str, str] = {}
        self._uses = 0

    def take(self, challenge: str) -> None:
        """From the header WWW-Authenticate. An empty one forgets the nonce."""
        with self._lock:
            self._challenge, self._uses = dict(re.findall(r'(\w+)="?([^",]*)', challenge)), 0

    def headers(self, target: str) -> dict[str, str]:
        """For one GET of that path and query."""
        with self._lock:
            self._uses += 1
            realm, nonce, count = self._challenge.get("realm"), self._challenge.get("nonce"), f"{self._uses:08x}"
        if not (realm and nonce):
            return {}
        own_nonce, secret = secrets.token_hex(8), _hash(self._user, realm, self._password.get_secret_value())
        response = _hash(secret, nonce, count, own_nonce, "auth", _hash("GET", target))
        return {
            "Authorization": f'Digest username="{self._user}", realm="{realm}", nonce="{nonce}", uri="{target}", '
            f'response="{response}", algorithm=SHA-256, qop=auth, nc={count}, cnonce="{own_nonce}"'
        }


def _hash(*parts: str) -> str:
    return hashlib.sha256(":".join(parts).encode()).hexdigest()


class WebServer:
    """Asks one instrument's web server for JSON. Any thread may use it, each on a session of its own."""

    def __init__(self, url: str, certificate: str | None, *, kind: str, login_mend: str) -> None:
        """`kind` is what `url` should name."""
        self._url, self._certificate = url, certificate
        self._kind, self._login_mend = kind, login_mend
        self._basic: HTTPBasicAuth | None = None
        self._digest: DigestLogin | None = None

    def log_in(self, user: str, password: SecretStr, *, digest: bool = False) -> None:
        if digest:
            self._digest = self._digest or DigestLogin(user, password)
        else:
            from requests.auth import HTTPBasicAuth

            self._basic = HTTPBasicAuth(user.encode(), password.get_secret_value().encode())

    def new_session(self) -> Session:
        import requests

        session = requests.Session()
        # The unit is on the lab's own network: a proxy would add delay and see the password.
        session.trust_env = False
        if self._certificate:
            # That certificate alone is accepted, whoever signed it and whichever name it bears.
            adapter = requests.adapters.HTTPAdapter()
            adapter.poolmanager.connection_pool_kw["assert_fingerprint"] = self._certificate
            session.mount("https://", adapter)
            session.verify = False
        return session

    def fetch(self, session: Session, path: str, timeout: float, *, patient: bool = False) -> Any:
        """If `patient`, a unit that asks for a pause gets it. A poll is not, since its stamp would be vague."""
        reply = self._logged_in(session, path, timeout)
        for _ in range(_MOST_PAUSES if patient else 0):
            if reply.status == _TOO_MANY_REQUESTS:
                time.sleep(_PAUSE_S)
                reply = self._logged_in(session, path, timeout)
        url, status = self._url, reply.status
        if status in (401, 403):
            raise MisconfiguredError(f"{url} refused the login. {self._login_mend}")
        if status == _TOO_MANY_REQUESTS:
            raise BenchError(f"{url} has had too many requests or wrong logins. Stop other programs that ask it")
        if status != 200:
            raise BenchError(f"{url} answered with HTTP status {status}. Check that url names {self._kind}")
        try:
            return json.loads(reply.body.decode(errors="replace"))
        except (ValueError, RecursionError):
            raise BenchError(f"{url} did not answer in JSON. Check that url names {self._kind}") from None

    def _logged_in(self, session: Session, path: str, timeout: float) -> _Reply:
        reply = self._get(session, path, timeout)
        if 300 <= reply.status < 400 and (secure := _same_unit_by_https(self._url, reply.headers.get("Location", ""))):
            self._url = secure
            reply = self._get(session, path, timeout)
        if self._digest and reply.status == 401:
            self._digest.take(reply.headers.get("WWW-Authenticate", ""))
            reply = self._get(session, path, timeout)
        # A dead nonce that is sent again counts as a wrong login, and lengthens the refusal.
        if self._digest and reply.status in (401, _TOO_MANY_REQUESTS):
            self._digest.take("")
        return reply

    def _get(self, session: Session, path: str, timeout: float) -> _Reply:
        import requests

        url = self._url
        headers = self._digest.headers(f"{urlsplit(url).path}/{path}") if self._digest else {}
        try:
            with session.get(
                f"{url}/{path}", headers=headers, auth=self._basic, timeout=timeout, allow_redirects=False, stream=True
            ) as response:
                body = b""
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        break
                return _Reply(response.status_code, response.headers, body)
        except requests.Timeout:
            raise BenchError(f"{url} did not answer within {timeout:g} s. Check url, and the network") from None
        except requests.exceptions.SSLError as error:
            if cause := _explain_certificate(error, url, self._certificate, timeout):
                raise MisconfiguredError(cause) from None
            raise BenchError(f"{url} did not keep to HTTPS. Check url, and try it with http://") from None
        except (requests.RequestException, ValueError, KeyError):
            raise BenchError(f"{url} cannot be reached, or hung up. Check url, and that the unit is on") from None


def _explain_certificate(error: Exception, url: str, pinned: str | None, timeout: float) -> str | None:
    """The cause and the mend, after a handshake has failed. None if the certificate is not to blame."""
    import ssl

    # `requests` keeps the cause only as text.
    if not re.search("CERTIFICATE_VERIFY_FAILED|Fingerprints did not match", str(error)):
        return None
    parts = urlsplit(url)
    try:
        text = ssl.get_server_certificate((str(parts.hostname), parts.port or 443), timeout=timeout)
    except (OSError, ValueError):
        return None
    shown = hashlib.sha256(ssl.PEM_cert_to_DER_cert(text)).hexdigest()
    if pinned:
        return f'{url} shows another certificate than before. If the unit got a new one, set certificate: "{shown}"'
    return f'{url} shows a certificate that is not trusted. If it is the unit\'s own, add certificate: "{shown}"'


def _same_unit_by_https(url: str, location: str) -> str | None:
    """No other redirect is followed, since the login and the readings belong to this unit."""
    with suppress(ValueError):
        old, new = urlsplit(url), urlsplit(location)
        if (old.scheme, new.scheme, new.hostname) == ("http", "https", old.hostname) and "@" not in new.netloc:
            return f"https://{new.netloc}{old.path}"
    return None
