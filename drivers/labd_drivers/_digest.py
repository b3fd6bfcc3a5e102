"""HTTP's Digest login with SHA-256 (RFC 7616), on one nonce for all threads."""

import hashlib
import re
import secrets
import threading

from pydantic import SecretStr


class DigestLogin:
    """A Shelly has few nonces to give, and refuses more for a time. That of `requests` takes one for each thread."""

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
