"""How an experiment names its benches, and a lab file their labels."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from labd.model.pools import pool_of
from labd.spec.variables import Text

MOST_BENCHES = 32


def bench_name(typed: object) -> object:
    """Turns `{any: LABEL}` into its pool's name, or raises ValueError."""
    if isinstance(typed, list):
        raise ValueError('this takes one bench. For a run on each of several, write "benches: [pi, nuc]".')
    if not isinstance(typed, Mapping):
        return typed
    if [str(key).lower() for key in typed] != ["any"] or not isinstance(label := next(iter(typed.values())), str):
        raise ValueError("write the name of a bench, or {any: LABEL} with one label.")
    return pool_of(_label(label))


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Raises ValueError."""
    if not 0 < len(names) <= MOST_BENCHES:
        raise ValueError(f"name from 1 to {MOST_BENCHES} benches.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f'"{twice}" is named twice. Name each bench once.')
    return tuple(names)


def _label(typed: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", typed):
        raise ValueError(f'"{typed}" cannot be a label. Use letters, digits, ".", "-" and "_".')
    return typed


Label = Annotated[str, AfterValidator(_label)]
BenchChoice = Annotated[Text, BeforeValidator(bench_name)]
BenchChoices = Annotated[tuple[BenchChoice, ...], AfterValidator(distinct)]
