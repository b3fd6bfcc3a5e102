"""Copies files to and from the device, whole or not at all, and tells without reading one whether it has changed."""

import base64
import hashlib
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import PurePosixPath
from shlex import quote

from labd.model.errors import BenchError, TrialError

Ask = Callable[[str], Awaitable[str]]
"""Runs a script on the device, and gives what it printed."""

Send = Callable[[bytes, str, Ask], Awaitable[object]]
MOST_BYTES = 64 * 2**20

# A piece takes a few seconds at 115200 baud.
_SERIAL_PIECE, _PIECE = 2**15, 2**20
COARSEST_S = 2.0
"""BusyBox and some file systems give whole seconds, and FAT even ones. Two writes within that leave the same stamp."""

# Android has no `fold`.
_IN_LONG_LINES = (
    "awk '{ t = t $0; for (at = 1; length(t) - at >= 3000; at += 3000) print substr(t, at, 3000); t = substr(t, at) }"
    " END { print t }'"
)
# The second is for macOS.
_STAMP = 'exec 2>/dev/null; ls -Llnic --full-time -- "$file" || ls -LlnicT -- "$file"'
_FRACTION_OF_A_SECOND = re.compile(r":\d\d\.0*[1-9]")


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
            await ask_bulk(f"{enter}dd bs={piece} skip={at} count=1 {source} 2>/dev/null | base64 | {_IN_LONG_LINES}")
            for at in range(-(-size // piece))
        ]
        try:
            content = found[path] = b"".join(map(base64.b64decode, texts))
        except ValueError:
            content = b""
        if hashlib.sha256(content).hexdigest() not in await ask(f"{enter}sha256sum {source}"):
            raise BenchError(f"download: {path} changed, or was damaged on the way.")
    return found


async def stamps_of(
    ask: Ask, workdir: str, *, names: Iterable[str] = (), patterns: Iterable[str] = ()
) -> dict[str, str]:
    """By path: each file's inode, mode, size, and the time of its last change, which no program can set back.

    A stamp is empty if the device's `ls` is too old to tell.
    """
    # With no IFS, a variable is matched against file names and is not split or run.
    words = [*map(quote, names)]
    assignments = ["IFS="]
    for number, pattern in enumerate(patterns):
        assignments.append(f"pattern{number}={quote(pattern)}")
        words.append(f"$pattern{number}")
    listing = await ask(
        f"cd {quote(workdir)} || exit 0; {' '.join(assignments)}; for file in {' '.join(words)}; do "
        f"""[ ! -f "$file" ] || printf '%s\\t%s\\n' "$({_STAMP})" "$file"; done"""
    )
    return {path: stamp for stamp, _, path in (line.rpartition("\t") for line in listing.split("\n")) if path}


def is_coarse(stamp: str) -> bool:
    return not _FRACTION_OF_A_SECOND.search(stamp)
