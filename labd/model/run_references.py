"""How a user names a run: by its id, as `last`, or as `last:name=fw,branch=main`."""

import re
from collections.abc import Iterable

from labd.model.errors import InputError

RESERVED_TAGS = ("name", "bench", "status", "search", "before", "limit")
"""They filter runs by something else."""


def filters_of(reference: str) -> dict[str, str] | None:
    """None for an id."""
    if re.fullmatch(r"[0-9]{1,100}", reference):
        return None
    if reference == "last":
        return {}
    pairs = [item.partition("=") for item in reference.removeprefix("last:").split(",")]
    if not reference.startswith("last:") or not reference.isprintable() or not all(key and eq for key, eq, _ in pairs):
        export = " An export can only be read." if "/" in reference or reference.endswith(".db") else ""
        raise InputError(
            f'{reference!r} does not name a run.{export} Give its id, "last", or "last:name=fw,branch=main".'
        )
    filters = {key.strip(): value for key, _, value in pairs}
    if len(filters) < len(pairs):
        raise InputError(f"{reference!r} gives a key twice, but a run has one value for each. Give it once.")
    return {"status": "done"} | filters


def labels_of(names: Iterable[str]) -> list[str]:
    """Tells apart the mentions of a run that is named twice."""
    labels: list[str] = []
    for at, name in enumerate(names, 1):
        labels.append(f"{name} (again, as {at})" if name in labels else name)
    return labels


def missing(reference: str) -> str:
    what = "finished run that matches" if reference.startswith("last:") else "run"
    return f'there is no {what} "{reference}". "labd list" shows those there are.'
