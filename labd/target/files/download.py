"""Fetches files from the device over its shell, verified."""

import base64
import hashlib
from collections.abc import Sequence
from shlex import quote

from labd.model.errors import BenchError, TrialError
from labd.target.files.stamps import Ask

MOST_BYTES = 64 * 2**20

# A piece takes a few seconds at 115200 baud.
_SERIAL_PIECE, _PIECE = 2**15, 2**20


async def download(
    ask: Ask, ask_bulk: Ask, workdir: str, paths: Sequence[str], room: int, *, slow: bool
) -> dict[str, bytes]:
    """Raises TrialError if they are over `room` bytes."""
    enter, sizes = f"set -e; cd {quote(workdir)}; ", {}
    for path in paths:
        sizes[path] = int(await ask(f"{enter}wc -c <{quote(path)}"))
        if (room := room - sizes[path]) < 0:
            raise TrialError(f"download: {path} passes the limit of 64 MiB for a trial. Compress it in `run`")
    piece = _SERIAL_PIECE if slow else _PIECE
    found = {}
    for path, size in sizes.items():
        source = f"<{quote(path)}"
        texts = [
            await ask_bulk(
                f"{enter}dd bs={piece} skip={at} count=1 {source} 2>/dev/null | base64 | tr -d '\\n' | fold -w 3000"
            )
            for at in range(-(-size // piece))
        ]
        try:
            content = found[path] = b"".join(map(base64.b64decode, texts))
        except ValueError:
            content = b""
        if hashlib.sha256(content).hexdigest() not in await ask(f"{enter}sha256sum {source}"):
            raise BenchError(f"download: {path} changed, or was damaged on the way.")
    return found
