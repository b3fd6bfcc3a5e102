"""From an experiment that a Python program holds as a dict to a request."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager

import numpy as np
import yaml

from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.runner.request import AskedBenches, RunRequest

_SOURCE = "experiment"
_DEEPEST = 20


def mapping_request(keys: Mapping[str, object], bench: AskedBenches, overrides: dict[str, list[str]]) -> RunRequest:
    """It is stored as YAML, so that it can be resumed, exported and run again as any file can."""
    text = yaml.safe_dump(_plain(keys, ()), width=2**20, allow_unicode=True, sort_keys=False)
    return RunRequest.read(ExperimentSource(_SOURCE, text, overrides), bench)


@contextmanager
def without_lines() -> Iterator[None]:
    """Takes the line numbers out of a refusal, since the user never saw that YAML."""
    try:
        yield
    except InputError as error:
        raise type(error)(re.sub(rf"(?m)^{_SOURCE}:\d+:", f"{_SOURCE}:", str(error))) from None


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
