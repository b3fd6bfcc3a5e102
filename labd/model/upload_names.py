"""The names under which uploads travel in a request."""

import posixpath
import re

MOST_SENT_BYTES = 64 * 2**20
_DRIVE = re.compile(r"\A[A-Za-z]:")


def sent_name(path: str) -> str:
    """`../build/x` goes as `build/x`: a name in a request never points outside it."""
    parts = posixpath.normpath(_DRIVE.sub("", path)).split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..", "~"))


def stays_inside(name: str) -> bool:
    parts = name.replace("\\", "/").split("/")
    is_relative = parts[0] not in ("", "~") and not _DRIVE.match(name)
    return name.isprintable() and is_relative and ".." not in parts and bool(sent_name(name))
