"""How many cells a row should have. One with a cell missing has the later ones under the wrong names."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labd.logs.table.header import LogColumn
from labd.logs.table.numbers import Mark, is_value, numbers

SPACES = " "
Rows = dict[int, list[str]]
"""Cells, by the line's number from 0."""

_MOST_TOO_WIDE = 0.2  # of the rows; fewer are damage, and are left out
_REGULAR = 0.05  # of the rows; a length that fewer have is damage
_QUOTE, _LINE_END, _SPACE = b'"\n '


@dataclass(frozen=True)
class RowWidths:
    """`RowWidths` says how many cells a whole row of a table has."""

    fewest: int
    """The cells of the shortest whole row, blank ones included."""
    last_value: int
    """The last column of values. A remark that lands in it shows that a cell is missing."""
    has_remarks: bool
    """Whether text follows that column, which any row may go without."""


def count_cells(data: bytes, separator: str) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """For each line: its cells, and whether the last is blank."""
    codes = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    ends = np.flatnonzero(codes == _LINE_END)
    if separator == SPACES:
        marks = codes <= _SPACE
        marks[1:] &= codes[:-1] > _SPACE
        marks[0] = False
    else:
        marks = codes == ord(separator)
    if _QUOTE in data:
        quoted = np.logical_xor.accumulate(codes == _QUOTE)
        # A stray quote reaches no further than its line.
        marks &= quoted == np.repeat(np.append(False, quoted[ends[:-1]]), np.diff(ends, prepend=-1))
    counts = np.diff(_marks_up_to(marks, ends), prepend=0)
    if separator == SPACES:
        return counts, np.zeros(len(ends), bool)
    return counts + 1, marks[ends - 1 - (codes[ends - 1] == _SPACE)]


def _marks_up_to(marks: NDArray[np.bool_], places: NDArray[np.intp]) -> NDArray[np.intp]:
    """As `marks.cumsum()[places]`, but 64 at a time, which costs little beside the parsing."""
    packed = np.packbits(marks, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    totals, word = np.bitwise_count(words).cumsum(dtype=np.intp), places >> 6
    later = words[word] >> (places & 63).astype(np.uint64) >> np.uint64(1)
    found: NDArray[np.intp] = totals[word] - np.bitwise_count(later)
    return found


def find_widths(lines: list[str], rows: Rows, width: int, separator: str, mark: Mark) -> RowWidths:
    """Short rows are whole where they are regular, and their values suit the columns that they stand in."""
    counts, _ = count_cells("\n".join(lines[at] for at in rows).encode(), separator)
    lengths = np.where([len(cells) > width for cells in rows.values()], width, counts)
    grid = [(cells + [""] * width)[:width] for cells in rows.values()]
    values = numbers(pd.Series([cell for cells in grid for cell in cells], dtype=str), mark).reshape(-1, width)
    longest = int(lengths.max())
    whole = [
        length
        for length, times in Counter(lengths.tolist()).items()
        if times >= max(2, _REGULAR * len(rows))
        and (length == longest or not _is_shifted(values[lengths == length], values[lengths > length], length))
    ]
    filled = [[cell for cell in cells if cell] for cells in zip(*grid, strict=True)]
    last = max((at for at, cells in enumerate(filled) if 2 * sum(map(is_value, cells)) > len(cells)), default=width - 1)
    return RowWidths(min([longest, *whole]), last, any(filled[last + 1 :]))


def _is_shifted(short: NDArray[np.float64], longer: NDArray[np.float64], length: int) -> bool:
    """Whether the short rows' last value is more like those of a later column than those of its own."""
    own, usual = (pd.DataFrame(each).median().to_numpy() for each in (short[:, :length], longer))
    if not len(known := np.flatnonzero(np.isfinite(own))):
        return False
    last = known[-1]
    apart = np.nan_to_num(np.abs(usual - own[last]) / (np.abs(usual) + abs(own[last]) + 1e-300), nan=np.inf)
    return bool(last and (apart[last + 1 :] < apart[last]).any())


def absent_note(columns: list[LogColumn], rows: list[list[str]], widths: RowWidths) -> list[str]:
    """Where every row is short, nothing shows which cell it lacks."""
    absent = columns[max(widths.fewest, *map(len, rows)) :]
    names = [
        each.label for each in absent if not re.search("^$|note|comment|remark|mark|event|label", each.name.lower())
    ]
    seen = "The first rows have fewer cells than the header has names"
    return [f"{seen}. labd assumes that they lack {', '.join(names)}: check that no other is missing."] * bool(names)


def refuse_wide_rows(
    rows: Rows, columns: list[LogColumn], separator: str, has_header: bool, ends_in_text: bool
) -> None:
    """Raises ValueError."""
    width = len(columns)
    wide = [at for at, cells in rows.items() if len(cells) > width]
    if len(wide) <= _MOST_TOO_WIDE * len(rows):
        return
    firsts = [int(cells[0]) for cells in rows.values() if re.fullmatch("[0-9]{1,9}", cells[0])]
    is_numbered = len(firsts) == len(wide) == len(rows) and all(after == one + 1 for one, after in pairwise(firsts))
    is_numbered = is_numbered and firsts[0] == 1 and all(len(cells) == width + 1 for cells in rows.values())
    # A remark may hold separators, but a number in its place has been pushed there.
    named = max((each.index for each in columns if each.role), default=width)
    if ends_in_text and not (
        is_numbered and all(is_value(cells[named + 1]) for cells in rows.values() if named < width)
    ):
        return
    if is_numbered:
        cause = (
            "The first cell seems to number the rows, as R writes it: "
            "add a name for it at the start of the header, or save with row.names=FALSE."
        )
    elif len(wide) < len(rows) - 1 and wide == list(rows)[-len(wide) :] and len({len(rows[at]) for at in wide}) == 1:
        cause = "A column seems to be added from there on: split the file at that line, and give each part its header."
    elif separator == "," and _may_be_split_numbers([rows[at] for at in wide]):
        cause = (
            "Commas seem to set off both cells and decimals or thousands, which is ambiguous: "
            "save it with decimal points, or with semicolons between cells."
        )
    else:
        cause = "A log is a table, with a row for each time: give each column a name in the header."
    against = f"the header names {width}" if has_header else f"others have {width}"
    raise ValueError(f"line {wide[0] + 1} has {len(rows[wide[0]])} cells, but {against}. {cause}")


def _may_be_split_numbers(rows: list[list[str]]) -> bool:
    """Beside a decimal point, a comma could only set off thousands."""
    has_points = any(re.fullmatch(r"[-+]?[0-9]*\.[0-9]+", cell) for cells in rows for cell in cells)
    split = r"[0-9],[0-9]{3}(?![0-9])" if has_points else "[0-9],[0-9]"
    return all(re.search(rf"(?:^|[,:])[-+]?[0-9]*{split}", ",".join(cells)) for cells in rows)
