"""Trust in a unit's own HTTPS certificate, by its fingerprint."""

import hashlib
import re
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

if TYPE_CHECKING:
    import requests


def _sha256(typed: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digits := typed.replace(":", "").lower()):
        raise ValueError("expected a SHA-256 fingerprint of 64 hex digits. Leave it out, and labd prints the unit's")
    return digits


Fingerprint = Annotated[str, AfterValidator(_sha256)]


def pin(session: "requests.Session", fingerprint: str) -> None:
    """That certificate alone is accepted, whoever signed it and whichever name it bears."""
    from requests.adapters import HTTPAdapter

    adapter = HTTPAdapter()
    adapter.poolmanager.connection_pool_kw["assert_fingerprint"] = fingerprint
    session.mount("https://", adapter)
    session.verify = False


def explain_certificate(error: Exception, url: str, pinned: str | None, timeout: float) -> str | None:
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
