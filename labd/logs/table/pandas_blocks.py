"""Hands a table to pandas a block at a time."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from labd.logs.table.layout import COMMENT, TableLayout, split
from labd.logs.table.numbers import is_value
from labd.logs.table.row_widths import SPACES, count_cells

TOO_WIDE = -1
"""The column that holds whatever a row has beyond its last cell, if any row has."""
TOO_NARROW = -2
"""The column that is filled in each row that lacks a cell, if any row does."""
FOREIGN = -3
"""The column that is filled for each line that a known program does not write."""
_WORKERS = 2
_TOTALS = re.compile(r'\n[ "]*(?:totals?|sum|average|(?:geo)?mean|stddev|min(?:imum)?|max(?:imum)?)\b.*', re.I)
_TAIL = 4096
_ALWAYS_LOOKED_AT = 2**18
_COMPARED_LINES, _FEWEST_COMPARED = 50, 4

Result = TypeVar("Result")


def ahead(work: Callable[[str], Result], texts: Iterator[str]) -> Iterator[Result]:
    """As `map`. Past the first, which is often all that is wanted, the next few are worked on meanwhile."""
    yield from map(work, islice(texts, 1))
    with ThreadPoolExecutor(_WORKERS) as pool:
        waiting: deque[Future[Result]] = deque()
        for text in texts:
            waiting.append(pool.submit(work, text))
            if len(waiting) > _WORKERS:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)


def frame_of(text: str, layout: TableLayout, wanted: list[int], kinds: Mapping[int, Any]) -> pd.DataFrame:
    """A row for each line. Its columns go by their place."""
    separator, width = layout.separator, len(layout.columns)
    if "\0" in text:
        text = text.replace("\0", "")
    if "#" in text or ("/" in text and "//" in text):
        text = COMMENT.sub("", text)
    if is_value(layout.rows[0][0]) and _TOTALS.search(text[-_TAIL:]):
        text = text[:-_TAIL] + _TOTALS.sub("\n", text[-_TAIL:])
    data, has_quotes = text.encode(), '"' in text
    # Where a row may end in a remark or not, only its last value shows whether it is whole.
    checked = sorted({*wanted, layout.widths.last_value}) if layout.widths.last_value < width - 1 else wanted

    def read(rows: bytes, is_plain: bool = False) -> pd.DataFrame:
        spill = () if is_plain or layout.ends_in_text else (TOO_WIDE,)
        header = separator.join(map(str, [*range(width), *spill]))
        frame = pd.read_csv(
            BytesIO(f"{header}\n".encode() + rows),
            sep=r"\s+" if separator == SPACES else separator,
            decimal="," if layout.mark == "," and separator != "," else ".",
            usecols=[*(wanted if is_plain else checked), *[width] * len(spill)],
            dtype={str(index): kind for index, kind in kinds.items()} or None,
            index_col=False,
            na_filter=not is_plain,
            skipinitialspace=has_quotes or f"{separator} " in text[:4096],
            skip_blank_lines=False,
            low_memory=False,
        )
        frame.columns = pd.Index([int(name) for name in frame.columns])
        return frame if is_plain else _with_narrow_rows(frame, rows, layout)

    if not has_quotes:
        # Asked for some columns only, pandas would not notice a row with too many cells. Looking for one costs a
        # sixth more time, so a long block is passed if it has just as many separators as it should.
        has_width = all(line.count(separator) == width - 1 for line in text[:1024].split("\n")[:-1])
        if separator != SPACES and len(data) > _ALWAYS_LOOKED_AT and has_width:
            frame = read(data, is_plain=True)
            is_clean = all(frame[index].dtype.kind in "iuf" for index in wanted if index not in kinds)
            if is_clean and _is_even(data, separator, width, len(frame), width - 1 in {*wanted} - {*kinds}):
                return frame
        return read(data)
    try:
        if len(frame := read(data)) >= text.count("\n"):
            return frame
        # A stray quote has swallowed the lines after it.
        return read(b"\n".join(line.replace(b'"', b"") if line.count(b'"') % 2 else line for line in data.split(b"\n")))
    except pd.errors.ParserError:
        return read(data.replace(b'"', b""))


def _is_even(data: bytes, separator: str, width: int, rows: int, ends_in_numbers: bool) -> bool:
    """A short row and a long one may add up to the right count, unless a number was read from each last cell."""
    if ends_in_numbers:
        return bool(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator)) == rows * (width - 1))
    return bool((count_cells(data, separator)[0] == width).all())


def _with_narrow_rows(frame: pd.DataFrame, data: bytes, layout: TableLayout) -> pd.DataFrame:
    widths, width = layout.widths, len(layout.columns)
    counts, ends_blank = count_cells(data, layout.separator)
    counts, ends_blank = np.resize(counts, len(frame)), np.resize(ends_blank, len(frame))
    if not (is_short := counts - ends_blank < width).any():
        return frame
    is_narrow = is_short & (counts < widths.fewest)
    if widths.last_value < width - 1 and (last := frame[widths.last_value]).dtype.kind != "S":
        is_filled = holds_value = last.notna().to_numpy()
        if last.dtype.kind not in "iuf":
            codes, cells = pd.factorize(last[is_short])
            holds_value = np.zeros(len(frame), bool)
            holds_value[is_short] = np.array([*(is_value(str(cell).strip()) for cell in cells), False])[codes]
        if widths.has_remarks:
            is_narrow &= ~(holds_value & ~ends_blank)
        is_narrow |= (counts < width) & is_filled & ~holds_value
    if is_narrow.any():
        marks = np.where(is_narrow & frame.notna().any(axis="columns"), 1.0, np.nan)
        frame = frame.join(pd.Series(marks, frame.index, name=TOO_NARROW))
    return frame


def ends_cut(text: str, layout: TableLayout, last_wanted: int) -> bool:
    """Many programs end a whole file with no line end, so the last line must also be shorter than the others."""
    if text.endswith("\n"):
        return False
    *lines, last = text.rstrip("\0").rsplit("\n", _COMPARED_LINES)
    own = split(last, layout.separator)
    if not own or not (re.match("[-+.]?[0-9]", own[0]) or layout.rows[-1][0][:1] == own[0][:1]):
        return False
    others = [row for line in lines[1:] if any(map(is_value, row := split(line, layout.separator)))] or layout.rows
    if len(own) < min(map(len, others)) or last.count('"') % 2:
        return True
    lengths = [len(row[len(own) - 1]) for row in others if len(row) >= len(own)]
    return len(own) - 1 <= last_wanted and len(lengths) >= _FEWEST_COMPARED and len(own[-1]) < min(lengths)
