"""Takes a bench's secrets out of consoles, names and messages. Figures and downloads never pass through here."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from labd.model.text import without_escapes

MASK = "***"

# Shells, JSON and Python each escape these in their own way.
_QUOTING = r"""[\s'"\\]+"""
_QUOTES, _BLANKS = rb"""['"\\]|%2[27]|%5[Cc]""", rb"|[ \t+]|\\t|%20"
_LONGEST_ESCAPE = 16
_SHORTEST_WITHIN_A_WORD, _SHORTEST_NUMBER_IN_A_WORD = 4, 3
_SHORTEST_PART = 6
_BEFORE_A_QUOTATION, _AFTER_A_QUOTATION = b"'\"( \n", b"'\"\\)\n"
_MARKERS_NUMBER = re.compile(rb"(?: ops=| t=|@labd (?:value|sample) \S+ )[-+]?[.0-9]+(?:[eE][-+]?[0-9]+)?(?![^\s'\"])")


class _Found(NamedTuple):
    start: int
    end: int
    label: str


@dataclass
class Secrets:
    """Masks a bench's secrets in text. Each mapping leads from a secret to the name that may stand for it."""

    variables: dict[str, str] = field(default_factory=dict)
    """Those that a workload is given."""
    settings: dict[str, str] = field(default_factory=dict)
    """Those that only a link, a driver or a command of the lab file has. No console is searched for them."""

    def add(self, more: "Secrets") -> None:
        self.variables |= more.variables
        self.settings |= more.settings

    def console(self, text: bytes, *, last: int | None = None) -> bytes:
        """With `last`, what becomes of that many bytes at the end. A marker keeps its numbers."""
        if not self.variables:
            return text[-last:] if last else text
        if b"\x1b" in text and any(_find(plain := without_escapes(text), self.variables)):
            text = plain
        found = (each for each in _find(text, self.variables) if not _is_markers_number(text, each))
        return _replace(text, (each._replace(label=MASK) for each in found), max(len(text) - last, 0) if last else 0)

    def name(self, name: str) -> str:
        """Each secret has a stand-in of its own, so that names which differ still do."""
        if not self.variables:
            return name
        text = _encoded(name)
        return _replace(text, _find(text, self.variables)).decode(errors="surrogateescape")

    def message(self, message: str, *, of_workload: bool = False) -> str:
        text = message.encode(errors="replace")
        secrets = dict.fromkeys(self.variables, MASK) | ({} if of_workload else self.settings)
        return _replace(text, (*_find(text, secrets), *_find_cut(text, secrets))).decode(errors="replace")

    @property
    def reach(self) -> int:
        """The most bytes that a secret may take up in a console."""
        return _LONGEST_ESCAPE * max(map(len, self.variables), default=0)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _lines(secrets: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Line by line, since a terminal rewrites line ends."""
    return ((line.strip(), label) for secret, label in secrets.items() for line in secret.splitlines() if line.strip())


def _find(text: bytes, secrets: Mapping[str, str]) -> Iterator[_Found]:
    for line, label in _lines(secrets):
        literal, pattern = _spellings(line)
        # Far quicker than the pattern, which would hold up the instruments' threads.
        if literal in text:
            yield from (_Found(*match.span(), label) for match in pattern.finditer(text))


def _find_cut(text: bytes, secrets: Mapping[str, str]) -> Iterator[_Found]:
    """A message quotes only so much of a program's output, and that may begin or end within a secret."""
    for line, label in _lines(secrets):
        secret = _encoded(line)
        for start, end in _beginnings(text, secret, _AFTER_A_QUOTATION):
            yield _Found(start, end, label)
        for start, end in _beginnings(text[::-1], secret[::-1], _BEFORE_A_QUOTATION):
            yield _Found(len(text) - end, len(text) - start, label)


def _beginnings(text: bytes, secret: bytes, ends: bytes) -> Iterator[tuple[int, int]]:
    for match in re.finditer(re.escape(secret[:_SHORTEST_PART]), text) if len(secret) > 2 * _SHORTEST_PART else ():
        end = match.start() + sum(takewhile(bool, map(eq, text[match.start() :], secret)))
        if text[end : end + 1] in ends:
            yield match.start(), end


@cache
def _spellings(secret: str) -> tuple[bytes, re.Pattern[bytes]]:
    """A part that is never escaped, and a pattern for the secret however it is quoted."""
    body = b"".join(map(_spelt, re.findall(rf"[A-Za-z0-9]+|{_QUOTING}|.", secret)))
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", secret):
        # Part of a longer number is another number.
        body = rb"(?<![0-9])(?<![0-9]\.)(?:%s)+(?!\.?[0-9])" % body
    if len(secret) < (_SHORTEST_WITHIN_A_WORD if secret.isalpha() else _SHORTEST_NUMBER_IN_A_WORD * secret.isdigit()):
        body = rb"(?<![A-Za-z])%s(?![A-Za-z])" % body
    return max(re.findall(r"[A-Za-z0-9]+", secret), key=len, default="").encode(), re.compile(body)


def _spelt(piece: str) -> bytes:
    raw = _encoded(piece)
    if raw.isalnum():
        return raw
    if re.fullmatch(_QUOTING, piece):
        either = _QUOTES + (_BLANKS if re.search(r"\s", piece) else b"")
        return b"(?:%s|(?:%s){1,%d})" % (re.escape(raw), either, _LONGEST_ESCAPE * len(piece))
    escaped = (json.dumps(piece)[1:-1].encode(), *(b"".join(form % n for n in raw) for form in (b"\\%03o", b"%%%02X")))
    return rb"(?:\\{0,3}%s|(?i:%s))" % (re.escape(raw), b"|".join(map(re.escape, escaped)))


def _is_markers_number(text: bytes, found: _Found) -> bool:
    near = max(found.start - 256, 0)
    marker = text.find(b"@labd ", max(near, text.rfind(b"\n", near, found.start)), found.start)
    numbers = _MARKERS_NUMBER.finditer(text, marker, found.end + 256) if marker >= 0 else ()
    return any(
        each.start() + len(each[0].rstrip(b"+-.0123456789eE")) <= found.start < found.end <= each.end()
        for each in numbers
    )


def _replace(text: bytes, found: Iterable[_Found], since: int = 0) -> bytes:
    """Secrets that overlap go as one."""
    pieces: list[bytes] = []
    for start, end, label in sorted(found, key=lambda each: (each.start, -each.end)):
        if end > since and (start >= since or not pieces):
            pieces += [text[since:start], label.encode()]
        since = max(since, end)
    return b"".join([*pieces, text[since:]])
