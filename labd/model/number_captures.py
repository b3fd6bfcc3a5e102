"""Whether a user's pattern caught all of a number."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_SEPARATOR = r"[.,'_\u2019\u00a0\u202f]"
_CONTEXT = 8
# A separator, an exponent, a minus, or the point of ".5".
_BEFORE = re.compile(rf"(?:[0-9](?:{_SEPARATOR}|[eE][+-]?)?|(?<![\w-])[-\u2212]|(?<![\w.])\.)\Z")
_AFTER = re.compile(rf"(?:{_SEPARATOR}|[eE][+-]?)?[0-9]")
# A space or a colon parts two numbers, except in the shapes "1 234" and "1:05".
_JOINED = [
    (re.compile(r"(?<![\w.,])[0-9]{1,3} \Z"), re.compile(r"[0-9]{3}(?![0-9])")),
    (re.compile(r"(?<![\w.,])[0-9]{1,3}:\Z"), re.compile(r"[0-5][0-9](?![0-9])")),
]


def whole_number(match: "regex.Match[str]", group: str | int) -> str:
    """Raises ValueError for the 567 of 1,234,567, unless the pattern itself says what stands next to it."""
    figure, line = match[group] or "", match.string
    start, end = match.span(group)
    is_cut_before = start == match.start() and (_BEFORE.search(_up_to(line, start)) or _joins(line, start))
    is_cut_after = end == match.end() and (_AFTER.match(line, end) or _joins(line, end + 1))
    if figure and (is_cut_before or is_cut_after):
        raise ValueError(f'the pattern takes "{figure}" from a longer number. Match all of it, or its separator')
    return figure


def _joins(line: str, at: int) -> bool:
    return any(left.search(_up_to(line, at)) and right.match(line, at) for left, right in _JOINED)


def _up_to(line: str, at: int) -> str:
    return line[max(at - _CONTEXT, 0) : at]
