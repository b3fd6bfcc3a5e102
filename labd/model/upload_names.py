"""The names under which uploads travel in a request."""

import posixpath

MOST_SENT_BYTES = 64 * 2**20


def sent_name(path: str) -> str:
    """`../build/x` goes as `build/x`: a name in a request never points outside it."""
    parts = posixpath.normpath(path).split("/")
    return "/".join(part for part in parts if part not in ("", ".", "..", "~"))


def stays_inside(name: str) -> bool:
    parts = name.replace("\\", "/").split("/")
    return name.isprintable() and parts[0] not in ("", "~") and ".." not in parts and bool(sent_name(name))
