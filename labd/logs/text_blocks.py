"""A text file in blocks of whole lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from labd.model.errors import InputError

BLOCK = 2**20
"""Characters. Memory is bounded by this, however long or wide the table is."""
_LONGEST_LINE = 2**20


def open_text(path: Path) -> TextIO:
    # A meter's program may write a "°" in its own code page, in a column that nobody needs.
    return path.open(encoding="utf-8-sig", errors="replace")


def with_encoding_advice(refusal: str) -> str:
    advice = " Each \ufffd is a byte that is not UTF-8, such as Windows-1252's µ: saving the file as UTF-8 mends it."
    return refusal + advice * ("\ufffd" in refusal)


def blocks(path: Path, size: int = BLOCK, skip: int = 0) -> Iterator[str]:
    """From line `skip` on. Only the last block may lack a line end, or be shorter than `size`."""
    with open_text(path) as file:
        for _ in range(skip):
            file.readline()
        while block := file.read(size):
            rest = file.readline(_LONGEST_LINE)
            if len(rest) == _LONGEST_LINE:
                raise InputError(f"{path}: a line is over {_LONGEST_LINE:,} characters long. A log has a row a line.")
            yield block + rest
