"""A user's pattern for the number in a line."""

from typing import Annotated

from pydantic import AfterValidator

from labd.model.errors import BenchError
from labd.model.number_captures import whole_number

_LIMIT_S = 0.25


def _has_one_group(pattern: str) -> str:
    import regex

    try:
        if regex.compile(pattern).groups != 1:
            raise ValueError(r"the pattern needs exactly one group, around the number, as in 'Temp = (\S+)'")
    except regex.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_has_one_group)]


def captured(pattern: str, line: str) -> str:
    """Empty if the line does not match."""
    import regex

    try:
        match = regex.search(pattern, line, timeout=_LIMIT_S)
    except TimeoutError:
        raise BenchError(f"the pattern took over {_LIMIT_S} s on the line {line[:80]!r}. Simplify it") from None
    try:
        return whole_number(match, 1) if match else ""
    except ValueError as error:
        raise BenchError(f"on the line {line[:80]!r}, {error}") from None
