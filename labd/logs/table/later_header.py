"""Notices a header among the rows that is no repeat of the first, as where two logs were joined."""

import re
from functools import cache

import numpy as np
import pandas as pd

from labd.logs.table.header import LogColumn, describe
from labd.logs.table.layout import COMMENT, SEPARATORS, TableLayout, are_units, names_in
from labd.logs.table.numbers import is_value
from labd.logs.table.row_widths import SPACES

_MOST_WORDS = 3  # in a name; more are a sentence
_SENTENCE = re.compile(r"(?: [a-z]+){2} .*[a-z]{4}\.$")
_SHOWN = 80


def may_hold_header(frame: pd.DataFrame, numeric: list[int]) -> bool:
    """Not if each of its rows is all numbers, which spares a clean block the search."""
    columns = (frame[index] for index in numeric)
    return not numeric or any(own.dtype.kind not in "iuf" or np.isnan(own.to_numpy()).any() for own in columns)


def other_header(block: str, layout: TableLayout) -> tuple[int, str] | None:
    """Its line in the block from 0, and the cause and the mend."""
    seen = set(layout.above)
    for found in _without_number(layout.separator).finditer("\n" + block):
        if (line := found[1].lstrip("\ufeff").strip(" ")) in seen:
            continue
        seen.add(line)
        if _differs(line, layout):
            cause = f'"{line[:_SHOWN]}" is a header that differs from the first, as where two logs are joined'
            mend = "Split the file at that line, and read each part by itself"
            if not layout.has_header:
                cause = f'"{line[:_SHOWN]}" is a header, but the rows above it have none'
                mend += "; or, if it names them all, move it to the top"
            return block.count("\n", 0, found.start()), f"{cause}. {mend}."
    return None


@cache
def _without_number(separator: str) -> re.Pattern[str]:
    between = r"[ \t]" if separator == SPACES else re.escape(separator)
    number = rf'[ "]*+[-+.]?[0-9][-+0-9.,:/eET]*(?: ?[^\W\d]{{1,3}})?[ "]*(?:{between}|\n)'
    return re.compile(rf"\n(?!{number}|[^\n]*?{between}{number})([^\n]+)(?=\n)")


def _differs(line: str, layout: TableLayout) -> bool:
    """The second log may have another separator."""
    if _SENTENCE.search(line):
        return False
    for separator in dict.fromkeys([layout.separator, *(each for each in SEPARATORS if each in line)]):
        names = names_in(line, separator, layout.rows[0], len(layout.columns))
        if not names or any(map(is_value, names)):
            continue
        own = [describe(at, name) for at, name in enumerate(names)]
        fits = separator == layout.separator and 1 < len(names) <= len(layout.columns)
        # Between spaces, a few words such as a histogram's "Range (Watts) Count" stand over no columns.
        fits = fits and (separator != SPACES or 2 * len(names) > len(layout.columns))
        is_units = fits and are_units(names) and all(len(name) < 9 for name in names)
        if is_units or _is_header(own, layout, separator == SPACES or bool(COMMENT.match(line))):
            firsts = (names_in(each, layout.separator, layout.rows[0], len(layout.columns)) for each in layout.above)
            return separator != layout.separator or not any(_says_the_same(own, first) for first in firsts)
    return False


def _is_header(own: list[LogColumn], layout: TableLayout, may_be_prose: bool) -> bool:
    """Rather than a message of the program's, which may speak of power too."""
    if len(layout.columns) == 1 == len(own):
        return own[0].unit is not None and len(own[0].words) <= _MOST_WORDS
    known = {column.words for column in layout.columns} - {()}
    shared = [each for each in own if each.words in known]
    named = [each for each in own if each.role and (each.unit or len(each.words) <= _MOST_WORDS)]
    if may_be_prose and 2 * len({*shared, *named}) <= len(own):
        return False
    roles = {each.role for each in named}
    has_units = sum(each.unit is not None for each in named) > 1
    return has_units or ("time" in roles and len(roles) > 1) or (len(own) > 1 and 2 * len(shared) >= len(own))


def _says_the_same(own: list[LogColumn], first: list[str]) -> bool:
    """Quotes, spaces and case do not count, but for the case of a unit."""
    others = [describe(at, name) for at, name in enumerate(first)]
    return [(each.words, each.unit) for each in own] == [(each.words, each.unit) for each in others]
