"""Puts a file on the device whole, or not at all."""

import hashlib
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath
from shlex import quote

from labd.target.files.stamps import Ask

Send = Callable[[bytes, str, Ask], Awaitable[object]]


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
    await send(content, partial, ask)
    # Renaming also replaces a program that is still running.
    await ask(f"""
        set -e; partial={quote(partial)}; trap 'rm -f "$partial"' EXIT
        sum=$(sha256sum <"$partial")
        case $sum in {digest}*) ;; *) echo 'it was damaged on the way' >&2; exit 1;; esac
        {'chmod +x "$partial"' if executable else ""}
        mv -f "$partial" {target}""")
