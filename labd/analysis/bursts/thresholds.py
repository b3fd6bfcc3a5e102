"""Picks the thresholds for `bursts: auto`, as round numbers that can be pasted into an experiment."""

import math
from collections.abc import Iterator

import numpy as np

from labd.analysis.bursts.runs import Runs
from labd.analysis.bursts.walk import Piece, Walk
from labd.model.samples import Floats
from labd.spec.sleeping import Burst

_SAMPLES_AT_ONCE = 2_000_000
_SLICES, _QUIET_SHARE = 400, 0.05
_OVER_SLEEP, _LEAST_A = 3.0, 1e-6
_SPIKE_S = 100e-6  # a regulator tops its capacitor up with shorter ones
_MOST_IN_BLIPS = 0.05  # of the charge in all runs
_RADIO_A, _RADIO_S = 3e-3, 0.5e-3  # a wake-up of this size is no blip, however large the others are
_PLAIN_CHARGE, _PLAIN_PEAK, _PLAIN_DURATION, _PLAIN_GAP = 2.0, 2.5, 3.0, 10.0
_LONGEST_GAP_S = 0.05
_MOST_SPLITS = 2


def pick(walk: Walk, asked: Burst) -> list[Burst]:
    """Fills in what `asked` leaves open, from the first part of the window that has bursts. Gives none if none has."""
    for piece in _long_pieces(walk):
        above = _above_sleep(piece, walk.channel.interval_s)
        if not asked.is_auto:
            return [asked.model_copy(update={"above": min(above, asked.peak or above)})]
        if kinds := _kinds_in(piece, asked.model_copy(update={"above": above})):
            return kinds
    return []


def split(kind: Burst, bursts: Runs, depth: int = _MOST_SPLITS) -> list[Burst]:
    """Makes several kinds of one whose bursts plainly differ in their peak or their length, the greater first."""
    for key, sizes, ratio in (("peak", bursts.peak, _PLAIN_PEAK), ("longer_than", bursts.duration, _PLAIN_DURATION)):
        if depth and (line := _dividing_line(sizes, ratio)):
            greater = split(kind.model_copy(update={key: line}), bursts[sizes >= line], depth - 1)
            return [*greater, *split(kind, bursts[sizes < line], depth - 1)]
    return [kind]


def _long_pieces(walk: Walk) -> Iterator[Piece]:
    parts: list[Piece] = []
    count = 0
    for piece in walk:
        parts.append(piece)
        if (count := count + len(piece.values)) >= _SAMPLES_AT_ONCE:
            yield _as_one(parts)
            parts, count = parts[-1:] if len(parts) > 1 else [], 0
    if count:
        yield _as_one(parts)


def _as_one(parts: list[Piece]) -> Piece:
    edges = np.concatenate([parts[0].edges[:1], *(each.edges[1:] for each in parts)])
    totals = np.concatenate([parts[0].totals[:1], *(each.totals[1:] for each in parts)])
    return Piece(edges, np.concatenate([each.values for each in parts]), totals)


def _above_sleep(piece: Piece, interval_s: float) -> float:
    """Sleep is what the quietest slices hold. A slice is short enough to fit between two bursts."""
    size = max(min(len(piece.values) // _SLICES, round(0.005 / interval_s)), 1)
    slices = np.abs(piece.values[: len(piece.values) // size * size]).reshape(-1, size)
    means = slices.mean(axis=1)
    quiet = slices[means <= _OVER_SLEEP * np.quantile(means, _QUIET_SHARE)]
    return _round_up(max(_OVER_SLEEP * float(np.median(quiet)), 2 * float(np.quantile(quiet, 0.99)), _LEAST_A))


def _kinds_in(piece: Piece, kind: Burst) -> list[Burst]:
    assert kind.above
    every = Runs.above(piece, kind.above).joined()
    is_spike = (every.duration < _SPIKE_S) & (np.diff(piece.edges[:3]).max() < _SPIKE_S)
    if "gap" not in kind.model_fields_set:
        kind = kind.model_copy(update={"gap": _gap(_without_blips(every[~is_spike].joined(kind.gap)), kind.gap)})
    runs = every.joined(kind.gap)
    # A burst holds more than spikes, and stands well clear of the threshold.
    is_real = every[~is_spike].covers(runs.start, runs.stop) & (runs.peak > 2 * (kind.above or 0.0))
    # A boot that the window cuts would dwarf the bursts.
    is_whole = (runs.start > piece.edges[0]) & (runs.stop < piece.edges[-1])
    if not len(bursts := _without_blips(runs[is_real & is_whole])):
        return []
    kind = _setting_apart(kind, bursts, runs[is_whole & ~bursts.covers(runs.start, runs.stop)])
    return [*_on_top_of_plateaus(piece, kind, Runs.together([bursts, runs[is_real & ~is_whole]])), kind]


def _without_blips(runs: Runs) -> Runs:
    """Runs that are plainly smaller than the rest, and hold little of the charge together, are part of sleep."""
    charges = np.sort(runs.charge)
    small = int(np.count_nonzero(np.cumsum(charges) < _MOST_IN_BLIPS * charges.sum()))
    line = _dividing_line(charges[: small + 1], _PLAIN_CHARGE, highest=True)
    is_radio = (runs.peak > _RADIO_A) & (runs.duration > _RADIO_S)
    return runs[(runs.charge >= line) | is_radio] if line else runs


def _gap(runs: Runs, least_s: float) -> float:
    """Parts that come close together, and then pause for long, are one burst."""
    gaps = runs.start[1:] - runs.stop[:-1]
    line = _dividing_line(gaps, _PLAIN_GAP)
    if not line or (short := gaps[gaps < line]).max() > _LONGEST_GAP_S or len(short) < len(gaps) / 2:
        return least_s
    return max(_round_up(1.5 * float(short.max())), least_s)


def _setting_apart(kind: Burst, bursts: Runs, blips: Runs) -> Burst:
    """Sets the peak, and if that is not enough the length, which the bursts reach and the blips do not."""
    lowest, shortest = float(bursts.peak.min()), float(bursts.duration.min())
    lower = blips.peak[blips.peak < lowest / 1.2].max(initial=kind.above or 0.0)
    peak = _round_between(max(lower, lowest / 10), lowest)
    shorter = blips.duration[(blips.peak >= peak) & (blips.duration < shortest)]
    longer_than = _round_between(max(shorter.max(), shortest / 10), shortest) if len(shorter) else 0.0
    return kind.model_copy(update={"peak": peak, "longer_than": longer_than})


def _on_top_of_plateaus(piece: Piece, kind: Burst, bursts: Runs) -> Iterator[Burst]:
    """High bursts that run into a lower kind now and then are found whole only from above that kind."""
    if not (line := _dividing_line(bursts.peak, _PLAIN_PEAK, highest=True)):
        return
    high, low = bursts[bursts.peak >= line], bursts[bursts.peak < line]
    above = _round_up(1.5 * float(np.median(low.charge / low.duration)))
    raised = Runs.above(piece, above).joined(kind.gap)
    raised = raised[raised.peak >= line]
    is_uneven = _dividing_line(high.duration, _PLAIN_DURATION)
    if above < line and len(raised) >= len(high) and is_uneven and not _dividing_line(raised.duration, _PLAIN_DURATION):
        yield kind.model_copy(update={"above": above, "peak": line, "longer_than": 0.0})


def _dividing_line(sizes: Floats, ratio: float, *, highest: bool = False) -> float | None:
    """Gives a round number in the widest or highest void between sizes, if one is that many times the next."""
    ordered = np.sort(sizes[sizes > 0])
    steps = ordered[1:] / ordered[:-1]
    if not (voids := np.flatnonzero(steps >= ratio)).size:
        return None
    at = voids[-1] if highest else steps.argmax()
    return _round_between(ordered[at], ordered[at + 1])


def _round_between(low: float, high: float) -> float:
    middle = math.sqrt(low * high)
    return next((each for digits in range(4) if low < (each := float(f"{middle:.{digits}e}")) < high), middle)


def _round_up(size: float) -> float:
    return next(each for step in (1, 2, 5, 10) if (each := float(f"{step}e{math.floor(math.log10(size))}")) >= size)
