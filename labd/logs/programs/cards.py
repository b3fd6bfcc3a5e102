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
_MOST_CARDS = 16
_LONGEST_QUERY_S = 0.5  # from one card's row to the next one's
_APART, _FAR_APART, _MOST_POLLS = 1.5, 3, 0.7
_FEWEST_TURNS = 4
_UNTOLD = (
    "but no column says which card a row is of. Log it again with timestamp and index. "
    "Only if it is of one card, give --format table."
)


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


def find_cards(blocks: Iterator[Rows], interval_s: float) -> Cards:
    """From the first rows. Raises ValueError if they may be of several cards that cannot be added."""
    parts: list[pd.DataFrame] = []
    for rows in blocks:
        part = pd.DataFrame({"time": rows.times, "watts": rows.values, "line": rows.lines, "card": rows.series})
        parts.append(part[np.isfinite(rows.times)])
        if sum(map(len, parts)) >= _FIRST_ROWS:
            break
    first = pd.concat(parts).head(_FIRST_ROWS)
    if first["card"].notna().any():
        return _named(first, interval_s)
    return _unnamed(first["line" if interval_s else "time"].to_numpy(float), first["watts"].to_numpy(), interval_s)


def _named(first: pd.DataFrame, interval_s: float) -> Cards:
    polls = first.groupby("card", sort=False)["watts"].agg(["size", "count"])
    cards = first["card"].dropna().to_numpy()
    if len(polls) > 1 and polls["size"].min() > 2 and np.count_nonzero(cards[1:] != cards[:-1]) < len(polls):
        names = listed(list(polls.index))
        raise ValueError(f"its cards come one after the other, not poll by poll: {names}. Give --where COL=CARD.")
    # A name that comes far less often than the others is damage.
    polls = polls[2 * polls["size"] >= polls["size"].max()]
    heard, silent = (tuple(map(str, polls.index[which])) for which in (polls["count"] > 0, polls["count"] == 0))
    return Cards(len(heard), heard, silent, interval_s=interval_s)


def _unnamed(places: Floats, watts: Floats, interval_s: float) -> Cards:
    """`places` are the rows' times, or their lines if they have none."""
    steps = np.abs(np.diff(places))
    if len(steps) < 3:
        return Cards(1)
    pause = 1.5 if interval_s else float(np.minimum(steps, np.quantile(steps, 0.98)).mean())
    sizes = np.diff(np.flatnonzero(np.concatenate(([True], steps > pause, [True]))))
    count, within = int(np.bincount(sizes, sizes).argmax()), float(np.median(steps[steps <= max(pause, steps.min())]))
    # Rows that far apart are as a rule polls, and a pause between them is a stall.
    is_slow, turns = not interval_s and within > _LONGEST_QUERY_S, _turns(watts)
    if 1 < count <= _MOST_CARDS and len(sizes) > 1:
        is_regular = count * np.count_nonzero(sizes == count) >= _MOST_POLLS * len(places)
        between = float(np.median(steps[steps > pause]))
        is_far_apart = interval_s or (between > _FAR_APART * within and not is_slow)
        # Under stamps of whole seconds, one card that is polled fast comes in bunches too.
        is_coarse = not interval_s and not (places % 1).any() and between < 2
        if is_regular and (turns == count or (is_far_apart and not is_coarse)):
            return Cards(count, pause=pause, interval_s=interval_s)
        if is_far_apart or (is_regular and between > _APART * within and not is_slow):
            raise ValueError(f"its rows come in bunches of about {count}, as those of several cards do, {_UNTOLD}")
    if turns > 1 and not is_slow:
        raise ValueError(f"its power takes turns between {turns} levels, as that of {turns} cards does, {_UNTOLD}")
    return Cards(1)


def _turns(watts: Floats) -> int:
    """After how many rows a reading is far more like itself than its neighbour is. 1 if there is no such number."""
    for lag in range(2, min(_MOST_CARDS, len(watts) // _FEWEST_TURNS) + 1):
        near, far = (np.median(np.nan_to_num(np.abs(watts[each:] - watts[:-each]))) for each in (1, lag))
        if near > _FAR_APART * far:
            return lag
    return 1


def added_up(blocks: Callable[[], Iterator[Rows]], cards: Cards) -> Iterator[Rows]:
    """A row for each poll. One that lacks a card is damaged."""
    waiting, polls = None, 0
    for rows in blocks():
        own, damaged = _readings(rows, cards)
        readings = own if waiting is None else pd.concat([waiting, own])
        firsts = _firsts(readings, cards)
        # The rest of the last poll may be in the next block.
        end = int(firsts[-1]) if len(firsts) and len(readings) - firsts[-1] < cards.count else len(readings)
        readings, waiting, firsts = readings.iloc[:end], readings.iloc[end:], firsts[firsts < end]

        sums = np.add.reduceat(readings["watts"].to_numpy(), firsts) if end else np.empty(0)
        watts = np.where(np.diff(firsts, append=end) == cards.count, sums, np.nan)
        times, lines = (readings[name].to_numpy()[firsts] for name in ("time", "line"))
        if cards.interval_s:
            times, polls = (polls + np.arange(len(firsts))) * cards.interval_s, polls + len(firsts)
        yield replace(rows, times=times, values=watts, lines=lines).with_damaged(damaged)
    if waiting is not None and len(waiting):
        yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), cut_line=int(waiting["line"].iloc[-1]))


def _readings(rows: Rows, cards: Cards) -> tuple[pd.DataFrame, list[int]]:
    """The rows of cards that give a power, each with its card's rank; and the lines that are damaged."""
    ranks, is_silent = np.zeros(len(rows.times), np.intp), np.zeros(len(rows.times), bool)
    if cards.names and rows.series is not None:
        names = pd.Index(rows.series, dtype=object)
        ranks, is_silent = pd.Index(cards.names).get_indexer(names), names.isin(cards.silent) & np.isnan(rows.values)
    is_kept = np.isfinite(rows.times) & (ranks >= 0)
    is_no_row = np.isnan(rows.times) & np.isnan(rows.values)
    readings = pd.DataFrame({"time": rows.times, "watts": rows.values, "line": rows.lines, "rank": ranks})
    return readings[is_kept], rows.lines[~(is_kept | is_silent | is_no_row)].tolist()


def _firsts(readings: pd.DataFrame, cards: Cards) -> NDArray[np.intp]:
    """Where each poll begins."""
    if cards.names:
        return np.flatnonzero(np.diff(readings["rank"], prepend=cards.count) <= 0)
    places = readings["line" if cards.interval_s else "time"].to_numpy(float)
    return np.flatnonzero(np.abs(np.diff(places, prepend=-np.inf)) > cards.pause)
