"""Tells whether a file on the device has been written to, without reading it."""

import re
from collections.abc import Awaitable, Callable, Iterable
from shlex import quote

Ask = Callable[[str], Awaitable[str]]
"""Runs a script on the device, and gives what it printed."""

COARSEST_S = 2.0
"""BusyBox and some file systems give whole seconds, and FAT even ones. Two writes within that leave the same stamp."""

_FRACTION_OF_A_SECOND = re.compile(r":\d\d\.0*[1-9]")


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
        """[ ! -f "$file" ] || printf '%s\\t%s\\n' "$(ls -Llnic --full-time -- "$file" 2>/dev/null)" "$file"; done"""
    )
    return {path: stamp for stamp, _, path in (line.rpartition("\t") for line in listing.split("\n")) if path}


def is_coarse(stamp: str) -> bool:
    return not _FRACTION_OF_A_SECOND.search(stamp)
