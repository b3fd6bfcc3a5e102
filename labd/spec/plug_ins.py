"""Finds drivers and links among the installed packages, by their entry points."""

import sys
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from labd.model.errors import InputError
from labd.model.instrument import Driver
from labd.spec.spelling import suggest


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """Each "driver" or "link", by its name."""
    return {each.name: each for each in _entry_points(_changes_to_path()).select(group=f"labd.{kind}s")}


def notice_new_packages() -> None:
    """A daemon outlives their installation."""
    installed.cache_clear()


def _changes_to_path() -> tuple[tuple[str, float], ...]:
    return tuple((folder, Path(folder).stat().st_mtime) for folder in sys.path if folder and Path(folder).is_dir())


@lru_cache(1)
def _entry_points(changes: object) -> Any:
    """Reading them takes some milliseconds, so it is done once for both kinds, and again only after a change."""
    return entry_points()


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
