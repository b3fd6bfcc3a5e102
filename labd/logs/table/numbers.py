"""Numbers as cells spell them: with either decimal mark, with thousands set off, or with a unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from labd.logs.units import HeaderUnit, unit_of
from labd.model.samples import Floats

Mark = Literal[".", ",", ""]
"""The file's decimal mark. Empty where it shows both or neither: a number's only mark is then its decimal one."""

_NUMBER = re.compile(
    r"([-+]?(?:[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]*)?|[.,]?[0-9][0-9.,]*+)(?:[eE][-+]?[0-9]+)?) ?([^\W\d]{1,12}|%)?"
)
_TIME = re.compile(r"[0-9]:[0-9]|^[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{1,4}$|^[12][0-9]{7}[_T-][0-9]{6}")
_GROUPED = {
    ",": re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"),
    ".": re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"),
}
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_LONGEST = 64


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a time, rather than a name."""
    if len(cell) > _LONGEST:
        return False
    if _TIME.search(cell):
        return not re.search(r"[;|\t=]|,.*[,.]|[^0-9],[0-9]|\.[0-9]+,", cell)
    digits, unit = _split(cell)
    return _plain(digits, "") is not None and (unit in ("", "%") or unit_of(unit) is not None)


def decimal_mark(cells: Iterable[str]) -> tuple[Mark, bool]:
    """And whether any cell shows a mark that cannot be one of thousands."""
    shown = set()
    for cell in cells:
        digits, _ = _split(cell)
        if (marks := re.findall("[.,]", digits)) and not _EITHER.fullmatch(digits) and _plain(digits, "") is not None:
            shown.add(marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","])
    return "." if shown == {"."} else "," if shown == {","} else "", bool(shown)


def either_way(cells: Iterable[str], mark: str) -> str | None:
    """A cell in which that mark could set off thousands or decimals."""
    return next((cell for cell in cells if (found := _EITHER.fullmatch(_split(cell)[0])) and found[1] == mark), None)


def unit_beside(cells: Iterable[str]) -> HeaderUnit | None:
    """The unit that most of the cells carry."""
    units = Counter(unit for digits, unit in map(_split, cells) if digits)
    return unit_of(units.most_common(1)[0][0]) if units else None


def numbers(cells: "pd.Series[Any]", mark: Mark = "", beside: HeaderUnit | None = None) -> Floats:
    """NaN for what is no number. Cells with another prefix than `beside` are scaled to it."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(np.float64)
    codes, texts = pd.factorize(cells.astype(str))
    # One odd cell makes text of a whole column, so the plain ones still go the quick way.
    plain = texts.str.replace(".", "?", regex=False).str.replace(",", ".", regex=False) if mark == "," else texts
    values = np.array(pd.to_numeric(pd.Series(plain), errors="coerce"), np.float64)
    odd = np.isnan(values)
    values[odd] = [_number(text, mark, beside) for text in texts[odd]]
    found: Floats = np.append(values, np.nan)[codes]
    return found


def _number(cell: str, mark: Mark, beside: HeaderUnit | None) -> float:
    digits, symbol = _split(cell)
    value = _plain(digits, mark)
    if value is None or not symbol:
        return np.nan if value is None else value
    unit = unit_of(symbol)
    return value * unit.factor / beside.factor if unit and beside and unit.role == beside.role else np.nan


@lru_cache(4096)
def _split(cell: str) -> tuple[str, str]:
    found = _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell[: _LONGEST + 1]).strip().replace("−", "-"))
    return (re.sub("[ ']", "", found[1]), found[2] or "") if found else ("", "")


def _plain(digits: str, mark: Mark) -> float | None:
    for thousands, pattern in _GROUPED.items():
        if pattern.fullmatch(digits) and (mark not in ("", thousands) or not _EITHER.fullmatch(digits)):
            digits = digits.replace(thousands, "")
            break
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return None
