"""Tells whether a meter that does not say gives instant readings or means, and prices its spans accordingly.

The first reading after a stop shows it, since only a mean still has the load there. The start does not: there a real
ramp looks like a mean.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal

import numpy as np

from labd.analysis.energy import advice, noise
from labd.analysis.energy.averaging_rule import from_means
from labd.analysis.energy.estimate import Estimate, MeteredSpan
from labd.analysis.energy.instant_rule import from_readings, is_flat
from labd.analysis.trace import memory_s
from labd.model.samples import SampleKind

Sign = Literal["instant", "mean", "lingers"]
"""What one stop looks like. It lingers if a lag, a longer mean or work after the stop keeps the readings up."""

_FEWEST_SIGNS = 3
_INSTANT, _MEAN, _MOST_LINGERING = 0.9, 0.6, 0.1  # shares of the signs
_PARTLY_AVERAGED = 0.1  # of an interval's load: what averaging over only most of the interval may cost a span
_BURST = 0.1  # of the net energy: a badly timed mean leaves less than this out
_SLIGHT = 0.005  # of the energy
_MOST_UNSEEN = 0.02  # of the net energy


@dataclass(frozen=True)
class EitherKind:
    """Holds a span's energy worked out both ways: as if its samples were instant readings, and as if means."""

    as_instant: Estimate | None
    as_mean: Estimate | None
    as_flat: Estimate | None
    """From the readings that have settled, if those are flat. That is right for a flat load, whatever the meter."""
    sign: Sign | None
    idle_j: float
    shift_j: float
    """What readings of unknown age may hide where the load runs on after the stop."""


def read_both_ways(span: MeteredSpan) -> EitherKind:
    trace, interval = span.trace, span.trace.channel.interval_s
    sign, lingering_s = _after_the_stop(span)
    means = replace(trace, channel=replace(trace.channel, kind="mean"))
    as_mean = from_means(replace(span, trace=replace(means, markers_early_s=trace.markers_early_s + lingering_s)))
    as_instant = from_readings(span)
    if as_mean:
        load_w = abs(as_mean.gross_j / span.duration - span.idle_w)
        mistimed_j = math.hypot(_PARTLY_AVERAGED * interval, trace.width_s) * load_w
        as_mean = replace(as_mean, unseen_j=math.hypot(as_mean.unseen_j, mistimed_j))
    as_flat = from_readings(span, settled=True) if is_flat(span) else None
    # Where the kind hardly matters, a log's readings are taken as they are stamped, as its publisher took them.
    if trace.is_log and as_instant and as_mean:
        hardly_matters = abs(as_mean.gross_j - as_instant.gross_j) < _SLIGHT * abs(as_instant.gross_j)
        as_flat = as_instant if hardly_matters else as_flat
    ends = np.interp([span.start - interval, span.stop + memory_s(trace.channel)], trace.times, trace.values)
    shift_j = 0.0 if sign else float(np.ptp(ends)) * memory_s(trace.channel) / 2
    return EitherKind(as_instant, as_mean, as_flat, sign, span.idle_w * span.duration, shift_j)


def tell_kind(signs: Iterable[Sign | None]) -> SampleKind:
    """Decides a meter's kind from the stops of all a run's spans. It stays unknown if they are few, or disagree."""
    seen = Counter(filter(None, signs))
    if seen.total() < _FEWEST_SIGNS:
        return "unknown"
    if seen["instant"] >= _INSTANT * seen.total():
        return "instant"
    is_mean = seen["mean"] >= _MEAN * seen.total() and seen["lingers"] <= _MOST_LINGERING * seen.total()
    return "mean" if is_mean else "unknown"


def choose(cell: Sequence[EitherKind], kind: SampleKind) -> tuple[list[Estimate | None], float]:
    """Gives an estimate for each span, and how much of what they dispute cancels in the mean of them all."""
    if kind == "instant":
        return [each.as_instant for each in cell], 0.0
    if kind == "mean":
        return _steadier(cell), 0.0
    chosen = [_likeliest(each) for each in cell]
    rivals = [
        (own, [rival or own for rival in (each.as_instant, each.as_mean)])
        for each, own in zip(cell, chosen, strict=True)
        if own
    ]
    if not rivals:
        return chosen, 0.0
    apart = np.array([[rival.gross_j - own.gross_j for rival in others] for own, others in rivals])
    cancelling_j = float(np.abs(apart).max(axis=1).mean() - np.abs(apart.mean(axis=0)).max())
    return [own and _spanning(each, own) for each, own in zip(cell, chosen, strict=True)], cancelling_j


def _likeliest(span: EitherKind) -> Estimate | None:
    if span.sign == "instant" or not span.as_instant:
        return span.as_instant
    return span.as_flat or (span.sign and span.as_mean) or span.as_instant


def _spanning(span: EitherKind, own: Estimate) -> Estimate:
    """Widens the interval to reach the figure of either kind, with what that one leaves out at the stop."""
    rivals = filter(None, (span.as_instant, span.as_mean, own))
    apart_j = max(abs(each.gross_j - own.gross_j) + max(_left_out_j(each) - _left_out_j(own), 0.0) for each in rivals)
    apart_j = max(apart_j, span.shift_j)
    net_j = abs(own.gross_j - span.idle_j)
    is_flat_throughout = span.as_flat and not (span.as_mean and _left_out_j(span.as_mean) > _BURST * net_j)
    is_much = not is_flat_throughout and apart_j > _MOST_UNSEEN * net_j
    doubts = (*own.doubts, advice.unknown_kind(apart_j)) if is_much else own.doubts
    return replace(own, disputed_j=own.disputed_j + apart_j, doubts=doubts)


def _left_out_j(estimate: Estimate) -> float:
    """Gives the energy left out at the stop. The start is no guide: instant readings look like outside work there."""
    return estimate.outside[1].left_out_j if estimate.outside[1] else 0.0


def _steadier(cell: Sequence[EitherKind]) -> list[Estimate | None]:
    """Chooses the settled readings over the means, if the load is flat and badly timed means scatter more."""
    apart = [each.as_mean.gross_j - each.as_flat.gross_j for each in cell if each.as_flat and each.as_mean]
    if len(apart) == len(cell) >= _FEWEST_SIGNS:
        net_j = fmean(each.as_flat.gross_j - each.idle_j for each in cell if each.as_flat)
        if stdev(apart) > _SLIGHT * abs(net_j) and abs(fmean(apart)) <= 2 * stdev(apart) / math.sqrt(len(apart)):
            return [each.as_flat and replace(each.as_flat, suspect_j=abs(fmean(apart))) for each in cell]
    return [each.as_mean for each in cell]


def _after_the_stop(span: MeteredSpan) -> tuple[Sign | None, float]:
    """Gives the kind that the stop suggests, and how much longer the readings stay up than one mean would."""
    trace, interval = span.trace, span.trace.channel.interval_s
    first, calm = trace.times.searchsorted([span.stop + span.outward_s[1], span.stop + memory_s(trace.channel)])
    last = trace.within(span.start, span.stop - span.inward_s[1])
    if span.cut[1] or last.start >= last.stop or not first <= calm < len(trace.times):
        return None, 0.0
    if trace.times[calm] > span.clear[1] or trace.missing_s(span.stop, float(trace.times[calm])):
        return None, 0.0
    rest_w = float(trace.values[calm]) if span.idle.power_w is None else span.idle_w
    before, after = trace.values[last][-3:] - rest_w, trace.values[first : calm + 1] - rest_w
    flicker_w = noise.flicker_w(span, before[-1])
    is_up = after > flicker_w
    if is_up[-1] or before[-1] <= flicker_w:
        return None, 0.0
    if is_up[1:].any():
        return "lingers", float(trace.times[first + np.flatnonzero(is_up)[-1]] - trace.times[first])
    overlap = 1 - (trace.times[first] - span.stop) / interval
    if after[0] > 1.25 * before.max() * (overlap + span.outward_s[1] / interval) + flicker_w:
        return "lingers", 0.0
    if is_up[0]:
        return "mean", 0.0
    return "instant" if before[-1] * (overlap - span.inward_s[1] / interval) > 3 * flicker_w else None, 0.0
