"""Loads a driver by the name that a lab file gives it."""

from functools import cache

from labd.host.entry_points import installed, load
from labd.model.errors import InputError
from labd.model.instrument import Driver
from labd.spec.spelling import suggest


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
