"""Reads a long column of dates quickly: each minute is parsed once, and the seconds are added as digits."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labd.model.samples import Floats

_SECONDS = re.compile(rb"[0-9]:[0-9]{2}:([0-9]{2})(?:[.,:]([0-9]{1,9}))?")
_ZERO, _WORD = ord("0"), 8


def by_the_minute(cells: NDArray[np.bytes_], read: Callable[["pd.Series[Any]"], Floats]) -> Floats:
    """Gives what `read` would give for all the cells. Those spelt unlike the middle one go to it whole."""
    if not len(cells):
        return np.empty(0)
    minutes = cells.astype(f"S{-(-cells.itemsize // _WORD) * _WORD}")
    letters, seconds = minutes.view(np.uint8).reshape(len(cells), -1), np.zeros(len(cells))
    if found := _SECONDS.search(cells[len(cells) // 2]):
        start, stop = found.start(1), found.end()
        own = letters[:, start - 1 : stop].T.copy()
        digits = own[[1, 2, *range(4, len(own))]] - np.uint8(_ZERO)
        fits = (digits.max(axis=0) < 10) & (own[0] == ord(":")) & (letters[:, start - 4] == ord(":"))
        if found[2]:
            fits &= own[3] == found.string[start + 2]
        for digit in digits:
            seconds *= 10
            seconds += digit
        seconds *= fits
        seconds /= 10.0 ** (len(digits) - 2)
        zeros = np.void(re.sub(b"[0-9]", b"0", found.string[start:stop]))
        np.copyto(letters[:, start:stop].view(zeros.dtype)[:, 0], zeros, where=fits)
    words = letters.view(np.uint64)
    firsts = np.unique(np.append(0, np.flatnonzero(words[1:] != words[:-1]) // words.shape[1] + 1))
    texts = pd.Series(np.strings.decode(minutes[firsts], errors="replace"), dtype=str)
    return np.repeat(read(texts), np.diff(firsts, append=len(cells))) + seconds
