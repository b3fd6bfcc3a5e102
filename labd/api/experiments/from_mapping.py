"""From an experiment that a Python program holds as a dict to a request."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager

import numpy as np

from labd.intake.request import AskedBenches, RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.spec.generated import as_yaml, without_line_numbers

_SOURCE = "experiment"
_DEEPEST = 20


def mapping_request(keys: Mapping[str, object], bench: AskedBenches, overrides: dict[str, list[str]]) -> RunRequest:
    return RunRequest.read(ExperimentSource(_SOURCE, as_yaml(_plain(keys, ())), overrides), bench)


@contextmanager
def without_lines() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(without_line_numbers(str(error), _SOURCE)) from None


def _plain(value: object, keys: tuple[str, ...]) -> object:
    if len(keys) > _DEEPEST:
        raise InputError(f"{_SOURCE}: {keys[0]}: this is nested too deeply, or holds itself.")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each, (*keys, str(key))) for key, each in value.items()}
    # A set has no order, and the first value of a parameter is the reference.
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Set):
        return [_plain(each, (*keys, str(at))) for at, each in enumerate(value)]
    mend = "Give text, a number, a list or a dict."
    raise InputError(f"{_SOURCE}: {'.'.join(keys)}: a {type(value).__name__} cannot stand here. {mend}")
