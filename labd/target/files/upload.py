"""Puts a file on the device whole, or not at all."""

import asyncio
import base64
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePosixPath
from shlex import quote

from labd.model.errors import BenchError
from labd.target.files.stamps import Ask

Send = Callable[[bytes, str], Awaitable[object]]

_TYPED_BYTES = 24 * 1024


async def upload(ask: Ask, send: Send, path: PurePosixPath, content: bytes, executable: bool) -> None:
    target, partial = quote(str(path)), str(path.with_name(f".{path.name}.labd-part"))
    digest = hashlib.sha256(content).hexdigest()
    present = f"""
        if [ -d {target} ]; then echo 'a folder has that name' >&2; exit 1; fi
        [ ! -f {target} ] || sha256sum <{target} || :"""
    if digest in await ask(present):
        if executable:
            await ask(f"[ -x {target} ] || chmod +x {target}")
        return
    await send(content, partial)
    # Renaming also replaces a program that is still running.
    await ask(f"""
        set -e; partial={quote(partial)}; trap 'rm -f "$partial"' EXIT
        sum=$(sha256sum <"$partial")
        case $sum in {digest}*) ;; *) echo 'it was damaged on the way' >&2; exit 1;; esac
        {'chmod +x "$partial"' if executable else ""}
        mv -f "$partial" {target}""")


async def send_typed(ask: Ask, content: bytes, path: str) -> None:
    for at in range(0, len(content) or 1, _TYPED_BYTES):
        text = base64.b64encode(content[at : at + _TYPED_BYTES]).decode()
        await ask(f"echo {text} | base64 -d {'>>' if at else '>'}{quote(path)}")


async def send_local(content: bytes, path: str) -> None:
    try:
        await asyncio.to_thread(Path(path).write_bytes, content)
    except OSError as error:
        raise BenchError(error.strerror) from None
