"""Finds JSON among the other lines of a program's output."""

import json
import re

from labd.markers.lines import MAX_LINE_BYTES

MOST_CHARACTERS = 32 * 2**20

_STRING = r'"(?:[^"\\]++|\\.)*+"'
# What C's printf makes of a number that is not finite. google-benchmark writes -NaN.
_NOT_FINITE = r"[-+]?(?i:nan(?:\(ind\))?|inf(?:inity)?)"
_TOKEN = re.compile(rf"{_STRING}|{_NOT_FINITE}|-?[0-9][-+.0-9eE]*+|true|false|null|[\s,:]++")
_TO_RESPELL = re.compile(rf"({_STRING})|{_NOT_FINITE}")


def parsed(text: str) -> object:
    """Gives None unless all of the text is JSON. A number that is not finite becomes NaN."""
    try:
        return json.loads(_TO_RESPELL.sub(lambda found: found[1] or "NaN", text), strict=False)
    except (ValueError, RecursionError):
        return None


class JsonFinder:
    """Puts documents together from lines. Markers and log lines may stand between them, and inside them."""

    def __init__(self) -> None:
        self.met_long_line = False
        self._lines: list[str] = []
        self._depth = self._size = 0

    def take(self, line: str) -> object:
        """Gives the document that the line ends, or None."""
        if len(line.encode()) >= MAX_LINE_BYTES:
            self.met_long_line, self._lines = True, []
            return None
        text = line.strip()
        may_go_on = self._lines and self._lines[-1].endswith((",", "[", ":"))
        if not self._lines or (line.startswith("{") and not may_go_on):
            # After a prefix, as in `result: {`.
            text = text if text.startswith("[") and _brackets(text) else text[text.find("{") :] * ("{" in text)
            if not _brackets(text):
                return None
            self._lines, self._depth, self._size = [], 0, 0
        if not text or (brackets := _brackets(text)) is None:
            return None
        self._lines.append(text)
        self._size += len(text)
        self._depth += sum(1 if each in "{[" else -1 for each in brackets)
        if self._depth > 0 and self._size < MOST_CHARACTERS:
            return None
        whole, self._lines = "\n".join(self._lines), []
        return parsed(whole)


def _brackets(text: str) -> str | None:
    """Gives None unless the text could be a part of a document."""
    rest = _TOKEN.sub("", text)
    return None if rest.strip("{}[]") else rest


def documents_in(text: str) -> list[object]:
    """A file holds one document, one on each line, or documents among other lines."""
    if (whole := parsed(text)) is not None:
        return [whole]
    finder = JsonFinder()
    return [found for line in text.splitlines() if (found := finder.take(line)) is not None]
