"""Gathers what a program prints, line by line, into one set of figures for each time that it looked."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_NUMBER = re.compile(r"-?[0-9]{1,20}(?:[.,][0-9]+)?(?:[eE][-+][0-9]{1,2})?")


@dataclass(frozen=True)
class LineFigures:
    """`LineFigures` holds what one line of a log says."""

    values: Mapping[str, float] = field(default_factory=dict)
    """By rail, in the format's unit. NaN where the program had no reading."""
    stamp: str | None = None
    length_s: float | None = None
    """Of the interval that ends at the stamp, where the program says."""
    begins: bool = False
    """It starts a poll. A rail that comes again, or out of its order, starts one too."""


@dataclass
class Poll:
    """A `Poll` holds the figures of one time, which may have come on several lines."""

    line: int
    values: dict[str, float] = field(default_factory=dict)
    stamp: str | None = None
    length_s: float | None = None

    def sum_of(self, rails: Sequence[str]) -> float:
        """NaN if one is missing."""
        return sum(self.values.get(rail, math.nan) for rail in rails)


class PollGatherer:
    """Puts the figures of consecutive lines together into polls."""

    def __init__(self) -> None:
        self.open: Poll | None = None
        self._ranks: dict[str, int] = {}
        self._highest = -1

    def add(self, figures: LineFigures, line: int) -> Poll | None:
        """Gives the poll that this line closes."""
        ranks = [self._ranks.setdefault(rail, len(self._ranks)) for rail in figures.values]
        closed = None
        if not self.open or figures.begins or (ranks and min(ranks) <= self._highest):
            closed, self.open, self._highest = self.open, Poll(line), -1
        self._highest = max([self._highest, *ranks])
        self.open.values.update(figures.values)
        self.open.stamp, self.open.length_s = self.open.stamp or figures.stamp, self.open.length_s or figures.length_s
        return closed


def number(text: str) -> float:
    """With either decimal mark. Raises ValueError."""
    if not _NUMBER.fullmatch(text.strip()):
        raise ValueError(f'"{text}" is no reading')
    return float(text.replace(",", "."))
