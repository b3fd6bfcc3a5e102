"""A text file in blocks of whole lines."""

import codecs
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TextIO

from labd.model.errors import InputError

BLOCK = 2**20
"""Characters. Memory is bounded by this, however long or wide the table is."""
_LONGEST_LINE = 2**20
MOST_QUOTED_LINES = 20


def open_text(path: PathLike[str]) -> TextIO:
    with Path(path).open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    # A meter's program may write a "°" in its own code page, in a column that nobody needs.
    return Path(path).open(encoding="utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def with_encoding_advice(refusal: str) -> str:
    advice = " Each \ufffd is a byte that is not UTF-8, such as Windows-1252's µ: saving the file as UTF-8 mends it."
    return refusal + advice * ("\ufffd" in refusal)


def blocks(path: PathLike[str], size: int = BLOCK, skip: int = 0) -> Iterator[str]:
    """From line `skip` on. Only the last block may lack a line end, or be shorter than `size`."""

    def rest_of_line() -> str:
        if len(rest := file.readline(_LONGEST_LINE)) == _LONGEST_LINE:
            raise InputError(f"{path}: a line is over {_LONGEST_LINE:,} characters long. A log has a row a line.")
        return rest

    with open_text(path) as file:
        for _ in range(skip):
            file.readline()
        while block := file.read(size):
            block += rest_of_line()
            # A block does not end within a quoted cell.
            for _ in range(MOST_QUOTED_LINES):
                if '"' not in block or not block.count('"') % 2:
                    break
                block += rest_of_line()
            yield block
