"""Adds up the cards of a table that has a row for each of them at each poll."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labd.logs.log_format import Rows
from labd.logs.programs.program_log import listed
from labd.model.samples import Floats

_FIRST_ROWS = 2000
_FAR_APART, _MOST_POLLS = 3, 0.7


@dataclass(frozen=True)
class Cards:
    """`Cards` says how many cards a log has, and how to tell where each poll of them begins."""

    count: int
    names: tuple[str, ...] = ()
    """In their order. Empty if no column names them."""
    silent: tuple[str, ...] = ()
    """Those that never give a power."""
    pause: float = 0.0
    """With no names, a longer step begins a poll."""
    interval_s: float = 0.0
    """Between polls, where the rows hold no time. Steps are then counted in lines, between repeated headers."""

    @property
    def notes(self) -> list[str]:
        how = f": {listed(self.names)}" if self.names else ", since the rows come in bunches of that many"
        notes = [f"The power of {self.count} cards is added{how}."] * (self.count > 1)
        return notes + [f"These cards give no power, and are left out: {listed(self.silent)}."] * bool(self.silent)


def find_cards(first: Rows, interval_s: float) -> Cards:
    is_row = np.flatnonzero(np.isfinite(first.times))[:_FIRST_ROWS]
    if first.series is not None:
        polls = pd.Series(first.readable[is_row]).groupby(first.series[is_row], sort=False).agg(["size", "any"])
        # A name that comes far less often than the others is damage.
        polls = polls[2 * polls["size"] > polls["size"].max()]
        names, silent = (tuple(map(str, polls.index[which])) for which in (polls["any"], ~polls["any"]))
        return Cards(len(names), names, silent, interval_s=interval_s)
    steps = np.abs(np.diff(first.lines[is_row] if interval_s else first.times[is_row]))
    if len(steps) < 3:
        return Cards(1)
    pause = 1.5 if interval_s else float(np.minimum(steps, np.quantile(steps, 0.98)).mean())
    sizes = np.diff(np.flatnonzero(np.concatenate(([True], steps > pause, [True]))))
    count = int(np.bincount(sizes).argmax())
    if count == 1 or len(sizes) < 2 or count * np.count_nonzero(sizes == count) < _MOST_POLLS * len(is_row):
        return Cards(1)
    is_bunched = interval_s or np.median(steps[steps > pause]) > _FAR_APART * np.median(steps[steps <= pause])
    return Cards(count, pause=pause, interval_s=interval_s) if is_bunched else Cards(1)


def added_up(blocks: Callable[[], Iterator[Rows]], cards: Cards) -> Iterator[Rows]:
    """A row for each poll. One that lacks a card is damaged."""
    times, values, lines, ranks = np.empty(0), np.empty(0), np.empty(0, np.int64), np.empty(0, np.intp)
    polls = 0
    for rows in blocks():
        own_ranks = np.zeros(len(rows.times), np.intp)
        is_row, is_silent = np.isfinite(rows.times), np.zeros(len(rows.times), bool)
        if cards.names and rows.series is not None:
            own_ranks, is_silent = (
                pd.Index(cards.names).get_indexer(pd.Index(rows.series)),
                np.isin(rows.series, cards.silent),
            )
        is_kept = is_row & (own_ranks >= 0)
        is_damaged = ~is_kept & ~is_silent & (is_row | ~np.isnan(rows.values))
        times, values = np.append(times, rows.times[is_kept]), np.append(values, rows.values[is_kept])
        lines, ranks = np.append(lines, rows.lines[is_kept]), np.append(ranks, own_ranks[is_kept])
        firsts = _firsts(cards, times, lines, ranks)
        sizes = np.diff(firsts, append=len(times))
        # The rest of the last poll may be in the next block.
        end = int(firsts[-1]) if len(firsts) and sizes[-1] < cards.count else len(times)
        sizes, firsts = sizes[firsts < end], firsts[firsts < end]
        sums = np.add.reduceat(values[:end], firsts) if end else np.empty(0)
        counted: Floats = (polls + np.arange(len(firsts), dtype=np.float64)) * cards.interval_s
        stamps = counted if cards.interval_s else times[firsts]
        polls += len(firsts)
        summed = replace(rows, times=stamps, values=np.where(sizes == cards.count, sums, np.nan), lines=lines[firsts])
        yield summed.with_damaged(rows.lines[is_damaged].tolist())
        times, values, lines, ranks = times[end:], values[end:], lines[end:], ranks[end:]
    if len(lines):
        yield Rows(times[:0], values[:0], lines[:0], cut_line=int(lines[-1]))


def _firsts(cards: Cards, times: Floats, lines: NDArray[np.int64], ranks: NDArray[np.intp]) -> NDArray[np.intp]:
    if cards.names:
        return np.flatnonzero(np.diff(ranks, prepend=cards.count) <= 0)
    return np.flatnonzero(np.abs(np.diff(lines if cards.interval_s else times, prepend=-np.inf)) > cards.pause)
