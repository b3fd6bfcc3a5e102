"""The regular expressions that find markers and values in a program's output."""

import math
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, model_validator

from labd.model.section import Section
from labd.spec.json_paths import JsonPath
from labd.spec.spelling import suggest
from labd.spec.variables import Fillable

_LONGEST = 4096
_MOST_REPEATS = 100_000


def _compile(pattern: str) -> "regex.Pattern[str]":
    if not 0 < len(pattern) <= _LONGEST:
        raise ValueError(f"a pattern must have 1 to {_LONGEST} characters.")
    if "\b" in pattern:
        raise ValueError('inside "double quotes", \\b is a backspace. Put the pattern in single quotes.')
    # The compiler unrolls counted repeats, and those of nested groups multiply.
    counts = [(group, int(count) or 1) for group, count in regex.findall(r"(\)?)\{([0-9]+)", pattern)]
    longest = max((count for group, count in counts if not group), default=1)
    if longest * math.prod(count for group, count in counts if group) > _MOST_REPEATS:
        raise ValueError(f"the pattern's {{n}} counts multiply to more than {_MOST_REPEATS:,}. Use + or * instead.")
    try:
        return regex.compile(pattern)
    except (regex.error, ValueError, KeyError, OverflowError) as error:
        mend = "Put a backslash before any ( ) [ ] * + ? that is meant as text."
        raise ValueError(f"not a valid regular expression: {error}. {mend}") from None
    except RecursionError:
        raise ValueError("the pattern's groups are nested too deep. Simplify it.") from None


def _marker_pattern(pattern: str) -> str:
    _check_groups(_compile(pattern), ["name", "ops", "t"])
    return pattern


def _value_pattern(pattern: str) -> str:
    compiled = _compile(pattern)
    if (compiled.groups > 1 or "unit" in compiled.groupindex) and "value" not in compiled.groupindex:
        raise ValueError(
            f"the pattern has {compiled.groups} groups. Name the figure's (?P<value>…), or write the others as (?:…)."
        )
    if compiled.groups > 1:
        _check_groups(compiled, ["value", "unit"])
    return pattern


def _check_groups(compiled: "regex.Pattern[str]", known: list[str]) -> None:
    for name in compiled.groupindex:
        if name not in known:
            raise ValueError(f'labd has no use for a group named "{name}". {suggest(name, known)}')


Pattern = Annotated[str, AfterValidator(lambda pattern: _compile(pattern).pattern)]


class MarkerPatterns(Section):
    """Two patterns find the lines at which a program's spans start and stop."""

    start: Annotated[str, AfterValidator(_marker_pattern)]
    """Matches the line at which a span starts. Both patterns may have the groups `name`, `ops` and `t`."""
    stop: Annotated[str, AfterValidator(_marker_pattern)]
    """Matches the line at which it stops."""


class ValueSource(Section):
    """Reads a figure from a program's output by a `pattern`, or from its JSON by a `path`."""

    pattern: Annotated[str, AfterValidator(_value_pattern)] | None = None
    """Matches the figure. It has one group, none, or one named `value`."""
    path: JsonPath | None = None
    """A JMESPath expression that picks the figure, or several by name. See docs/figures.md#values-from-json."""
    file: Fillable | None = None
    """The JSON file that the trial writes on the device. Without it, `path` is tried on JSON that was printed."""
    unit: str | None = None
    """The figure's unit, such as `us`."""

    @model_validator(mode="before")
    @classmethod
    def _bare_pattern(cls, typed: object) -> object:
        return typed if isinstance(typed, dict | cls) else {"pattern": typed}

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if self.pattern and (self.path or self.file):
            raise ValueError('a "pattern" reads the output, and takes no "path" or "file". Remove one or the other.')
        if not (self.pattern or self.path):
            raise ValueError('the key "pattern" is missing or empty. Give it a value, or give a "path" into JSON.')
        return self
