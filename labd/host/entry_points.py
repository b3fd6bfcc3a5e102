"""Finds drivers, links and log formats among the installed packages."""

import sys
from functools import cache, lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from labd.model.errors import InputError


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """Each "driver" or "link", by its name."""
    return {each.name: each for each in _entry_points(_changes_to_path()).select(group=f"labd.{kind}s")}


def in_order(kind: str) -> list[EntryPoint]:
    """Outside packages come first, so that what labd gains later changes nothing for their users."""
    found = _entry_points(_changes_to_path()).select(group=f"labd.{kind}s")
    return sorted(found, key=lambda entry: (entry.module.startswith("labd."), entry.name, entry.value))


def notice_new_packages() -> None:
    """A daemon outlives their installation."""
    installed.cache_clear()


def _changes_to_path() -> tuple[tuple[str, float], ...]:
    return tuple((folder, Path(folder).stat().st_mtime) for folder in sys.path if folder and Path(folder).is_dir())


@lru_cache(1)
def _entry_points(changes: object) -> Any:
    """Reading them takes some milliseconds, so it is done once for all kinds, and again only after a change."""
    return entry_points()


def load(kind: str, name: str) -> Any:
    try:
        return installed(kind)[name].load()
    except Exception as error:
        raise InputError(f'the {kind} "{name}" cannot be loaded: {error}. Install its package again.') from None
