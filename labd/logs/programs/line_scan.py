"""Goes through a program's lines, and gives its polls and the lines that could not be read."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from labd.logs.programs.line_text import plain_line
from labd.logs.programs.polls import LineFigures, Poll, PollGatherer

Piece = tuple[int, str, bool]
"""A line's number and text, and whether it is the last and lacks its end."""

_COMPARED_LINES, _COMPARED_CHARACTERS = 200, 500
_RUN, _ALIKE = 4, 0.7


class LineParser(Protocol):
    """A `LineParser` knows one program's lines."""

    def parse(self, line: str) -> LineFigures | None: ...

    def is_whole(self, last_line: str) -> bool: ...

    @property
    def has_header(self) -> bool: ...


@dataclass(frozen=True)
class Damage:
    """A `Damage` is a line that could not be read."""

    line: int
    is_cut: bool = False


def scan(parser: LineParser, pieces: Iterable[Piece]) -> Iterator[Poll | Damage]:
    gatherer = PollGatherer()
    titles, latest = deque[tuple[int, str]](maxlen=_COMPARED_LINES), deque[str](maxlen=_COMPARED_LINES)
    for number, text, is_unfinished in pieces:
        if not (line := plain_line(text)):
            continue
        if is_unfinished and not parser.is_whole(line) and _ending(line) not in map(_ending, latest):
            yield Damage(number, is_cut=True)
            continue
        try:
            figures = parser.parse(line)
        except ValueError:
            if gatherer.open or parser.has_header:
                yield Damage(number)
            else:
                titles.append((number, line))
            continue
        latest.append(line)
        if figures and (closed := gatherer.add(figures, number)):
            yield closed
        if titles and len(latest) == _COMPARED_LINES:
            yield from _no_titles(titles, latest)
            titles.clear()
    yield from _no_titles(titles, latest)
    if gatherer.open:
        yield gatherer.open


def _ending(line: str) -> tuple[int, str]:
    """A last line is whole if it has as many words as an earlier one, and the last word has that one's form."""
    words = re.split(r"[\s,;]+", line)
    return len(words), _form(words[-1])


def _no_titles(titles: Iterable[tuple[int, str]], lines: Iterable[str]) -> Iterator[Damage]:
    """What stands above the first reading is a title, unless most of its text comes again in the lines below."""
    below = "\n".join(_form(line[:_COMPARED_CHARACTERS]) for line in lines)
    for number, title in titles:
        form = _form(title[:_COMPARED_CHARACTERS])
        runs = [form[at : at + _RUN] for at in range(max(1, len(form) - _RUN + 1))]
        if sum(run in below for run in runs) >= _ALIKE * len(runs):
            yield Damage(number)


def _form(text: str) -> str:
    return re.sub("[0-9]", "0", " ".join(text.split()))
