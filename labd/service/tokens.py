import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from labd.model.errors import InputError


@dataclass(frozen=True)
class Tokens:
    """Holds the API's two tokens. They come from the environment, or are made once and kept in private files."""

    full: str = field(repr=False)
    read_only: str = field(repr=False)


def token_file(name: str = "token") -> Path:
    return platformdirs.user_data_path("labd") / name


def kept_token(name: str = "token") -> str | None:
    try:
        return token_file(name).read_text().strip() or None
    except FileNotFoundError:
        return None


def daemon_tokens() -> Tokens:
    tokens = Tokens(_given_or_kept("LABD_TOKEN", "token"), _given_or_kept("LABD_READ_TOKEN", "read-token"))
    if tokens.full == tokens.read_only:
        raise InputError("LABD_READ_TOKEN is the same as the full token. Give it another value.")
    return tokens


def _given_or_kept(variable: str, name: str) -> str:
    token = os.environ.get(variable, "").strip() or kept_token(name) or _make(name)
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{variable}: a header can carry only printable ASCII. Use letters and digits.")
    return token


def _make(name: str) -> str:
    path = token_file(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Private from the start, and whole before it has its name, as another daemon may be starting too.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=file, flush=True)
        os.link(file.name, path)
    if token := kept_token(name):
        return token
    raise InputError(f"{path} is empty. Delete it, and a new token will be made.")
