"""A run's samples, few enough to draw."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from labd.model import clock
from labd.model.errors import NotFound
from labd.model.imports import IMPORTED, METER
from labd.model.live import Buckets
from labd.model.records import BenchSnapshot, RunRecord
from labd.model.samples import UNITS, Channel, Digest
from labd.spec.spelling import suggest
from labd.store import runs, samples
from labd.store.database import Transaction

MOST_POINTS = 20_000
_MOST_CHUNKS_OPENED = 4000
"""Where a stretch has more, each gives its summary alone."""


def find_channel(tx: Transaction, run: RunRecord, name: str | None) -> Channel:
    """By its full name, its instrument's or its rail's. None is the headline meter, or else the first channel."""
    rig = runs.rig(tx, run.id)
    if not rig or not rig.channels:
        raise NotFound(f"run {run.id} has no samples.")
    named = {key: channel for channel in rig.channels for key in (rig.label(channel), channel.name)}
    fixed = {f"{meter}.current": rig.current_of(own) for meter, own in rig.meters.items() if own.supply_v}
    named = {key: channel for key, channel in fixed.items() if channel} | named
    name = name or rig.meter or rig.channels[0].name
    if name not in named and run.bench == IMPORTED and f"{METER}.{name}" in named:
        return named[f"{METER}.{name}"]
    if name not in named:
        raise NotFound(f'run {run.id} has no channel "{name}". {suggest(name, named)}')
    return named[name]


def run_buckets(
    tx: Transaction, run: RunRecord, channel: Channel, from_s: float | None, to_s: float | None, points: int
) -> Buckets:
    """Times are seconds from the start of the run."""
    origin = run.origin + clock.nanoseconds(channel.lag_s)
    first, last = samples.extent(tx, run.id, channel.name) or (origin, origin)
    start = first if from_s is None else min(max(origin + clock.nanoseconds(from_s), first), last + 1)
    end = last if to_s is None else max(min(origin + clock.nanoseconds(to_s), last), first - 1)
    pieces = samples.skim(tx, run.id, channel.name, start, end, min(points, _MOST_CHUNKS_OPENED))
    if channel.quantity == "current" and channel.supply_v:
        pieces = _at_one_voltage(pieces, channel, runs.all_rigs(tx, run.id))
    return buckets(pieces, channel, start, end, points, origin)


def _at_one_voltage(pieces: Iterable[Digest], channel: Channel, rigs: Mapping[int, BenchSnapshot]) -> Iterator[Digest]:
    """Gives the watts that the same current has at the channel's voltage, since each trial may have had its own."""
    since = np.array(list(rigs))
    then = (next((own for own in rig.channels if own.name == channel.name), channel) for rig in rigs.values())
    factors = np.array([channel.supply_v / own.supply_v if own.supply_v and channel.supply_v else 1 for own in then])
    for piece in pieces:
        factor = factors[np.maximum(since.searchsorted(piece.times, "right") - 1, 0)]
        yield replace(piece, minima=factor * piece.minima, means=factor * piece.means, maxima=factor * piece.maxima)


def buckets(pieces: Iterable[Digest], channel: Channel, start: int, end: int, points: int, origin: int) -> Buckets:
    """They are calibrated, and their times are seconds from the `origin`."""
    counts, times, totals = np.zeros((3, points))
    lows, highs = np.full(points, np.inf), np.full(points, -np.inf)
    width = (max(end - start, 0) + 1) / points
    for piece in pieces:
        offsets = (piece.times - start).astype(np.float64)
        places = np.minimum((offsets / width).astype(np.int64), points - 1)
        firsts = np.flatnonzero(np.diff(places, prepend=-1))
        own = places[firsts]
        for sums, each in ((counts, 1), (times, offsets), (totals, piece.means)):
            np.add.at(sums, own, np.add.reduceat(piece.counts * each, firsts))
        np.minimum.at(lows, own, np.minimum.reduceat(piece.minima, firsts))
        np.maximum.at(highs, own, np.maximum.reduceat(piece.maxima, firsts))
    filled = counts > 0
    counts = counts[filled]
    low, mean, high = (
        channel.gain * each + channel.offset for each in (lows[filled], totals[filled] / counts, highs[filled])
    )
    return Buckets(
        channel=channel.name,
        unit=UNITS[channel.quantity],
        time_s=((times[filled] / counts + (start - origin)) / clock.SECOND).tolist(),
        min=np.minimum(low, high).tolist(),
        mean=mean.tolist(),
        max=np.maximum(low, high).tolist(),
        count=counts.astype(np.int64).tolist(),
    )
