"""A line break within a quoted cell does not end its row."""

import re

import numpy as np

from labd.logs.text_blocks import MOST_QUOTED_LINES

_IN_LINE = r'(?:[^"\n]|"")*+'
# A stray quote neither begins a cell nor ends one.
_CELL = re.compile(rf'(?<![^,;|\s])"{_IN_LINE}(?:\n{_IN_LINE}){{0,{MOST_QUOTED_LINES}}}+"(?![^,;|\t\n])')
_BREAK = "\x1e"


def without_quoted_breaks(text: str) -> str:
    """Each such row comes on one line, after as many empty lines as it had breaks, so that lines keep their numbers."""
    if '"' not in text:
        return text
    codes = np.frombuffer(text.encode(), np.uint8)
    if not np.logical_xor.accumulate(codes == ord('"'))[codes == ord("\n")].any():
        return text
    lines = _CELL.sub(lambda cell: cell[0].replace("\n", _BREAK), text).split("\n")
    return "\n".join("\n" * line.count(_BREAK) + line.replace(_BREAK, " ") for line in lines)
