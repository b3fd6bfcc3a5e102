"""Finds drivers and links among the installed packages, by their entry points."""

import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from labd.model.errors import InputError
from labd.model.instrument import Driver
from labd.spec.spelling import suggest


def installed(kind: str) -> dict[str, EntryPoint]:
    """Each "driver" or "link" by its name. A daemon also sees those that were installed since it started."""
    changes = []
    for folder in sys.path[1:]:
        with suppress(OSError):
            changes.append(Path(folder).stat().st_mtime_ns)
    return _entry_points(tuple(changes)).get(f"labd.{kind}s", {})


@lru_cache(1)
def _entry_points(changes: tuple[int, ...]) -> dict[str, dict[str, EntryPoint]]:
    """Reading them takes some milliseconds, so it is done once for both kinds."""
    found = entry_points()
    return {group: {each.name: each for each in found.select(group=group)} for group in ("labd.drivers", "labd.links")}


def load(kind: str, name: str) -> Any:
    try:
        return installed(kind)[name].load()
    except Exception as error:
        raise InputError(f'the {kind} "{name}" cannot be loaded: {error}. Install its package again.') from None


def installed_name(typed: str) -> str:
    """`LM35` is `lm35`."""
    names = installed("driver")
    return typed.lower() if typed not in names and typed.lower() in names else typed


@cache
def load_driver(name: str) -> Driver:
    if name not in (names := installed("driver")):
        raise InputError(f'unknown driver "{name}". {suggest(name, sorted(names))}')
    driver: Driver = load("driver", name)
    return driver
