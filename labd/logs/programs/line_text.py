"""Undoes what shells and spreadsheets do to a program's lines."""

import csv
import re

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_NAMED_DAY = rf"(?:[A-Z][a-z][a-z],? )?(?P<named>{_MONTH} +\d\d?|\d\d? {_MONTH})(?: (?P<year>\d{{4}}))?"
_DAY = rf"(?P<day>\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}})|{_NAMED_DAY}"
_CLOCK = r"(?P<clock>\d\d:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?(?:Z| ?[-+]\d\d:?\d\d| UTC| [A-Z]{2,4}T| [-+]\d\d)?)"
_UNIX = r"(?P<unix>1\d{9}(?:\d{3}){0,3}(?:\.\d+)?)"
_STAMP = re.compile(
    rf'[\["]?(?:(?:(?:{_DAY})[ T_,;\t]+)?{_CLOCK}(?(named)(?: (?P<late>\d{{4}}))?)|{_UNIX})[\]":]?(?:[\s,;|]+|$)',
    re.ASCII,
)


def plain_line(text: str) -> str:
    """Without the quotes and empty cells of a spreadsheet that kept it in one cell, or the NULs of a crash."""
    line = text.strip("\0\ufeff \t").rstrip(",;").strip()
    if line.startswith('"') and line.endswith('"') and '"' not in line[1:-1].replace('""', ""):
        return line[1:-1].replace('""', '"').strip()
    return line


def cells_of(line: str, delimiter: str | None) -> list[str]:
    """Those that are not empty. With no delimiter, white space parts them. Raises ValueError."""
    if not delimiter:
        return line.replace('"', " ").split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), []) if cell.strip()]
    except csv.Error as error:
        raise ValueError(str(error)) from None


def delimiter_of(header: str) -> str | None:
    return next((mark for mark in ",;" if mark in header), None)


def split_stamp(line: str) -> tuple[str | None, str]:
    """The time that a line starts with, as `date` or `ts` prints it, and the rest."""
    if not (found := _STAMP.match(line)):
        return None, line
    year = found["year"] or found["late"]
    day = f"{found['named']} {year}" if year else found["day"] or ""
    return found["unix"] or f"{day} {found['clock']}".strip(), line[found.end() :]


class ShellClock:
    """Keeps the time that a shell wrote before a line, or on a line of its own, until a reading takes it."""

    def __init__(self) -> None:
        self._stamp: str | None = None

    def rest_of(self, line: str) -> str:
        stamp, rest = split_stamp(line)
        self._stamp = stamp or self._stamp
        return rest

    def take(self) -> str | None:
        stamp, self._stamp = self._stamp, None
        return stamp
