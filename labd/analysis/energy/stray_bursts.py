"""Keeps a device's own wake-ups, such as a radio's adverts, from being counted for a span that they lie beside."""

import math
from dataclasses import replace

import numpy as np

from labd.analysis.energy import advice, noise
from labd.analysis.energy.estimate import HOLD, Estimate, MeteredSpan
from labd.analysis.energy.mean_edges import Intervals, guard_band_s
from labd.analysis.statistics.scatter import sample_noise

HARMLESS = 0.005  # of the net energy
_PLACES_TRIED = 200
_CLEAR = 3  # standard deviations
_WATCHED_S = 0.5  # beyond the guard band


def without_stray_bursts(span: MeteredSpan, estimate: Estimate, seen: Intervals) -> Estimate:
    if span.trace.has_exact_durations:
        return _within_its_duration(span, estimate, seen)
    if span.expects_steps and span.trace.is_dense:
        return _up_to_the_first_rest(span, estimate, seen)
    return estimate


def _within_its_duration(span: MeteredSpan, estimate: Estimate, seen: Intervals) -> Estimate:
    """Leaves out what no stretch as long as the span holds, wherever it is put. Bursts on both sides can do that."""
    channel, net_j = span.trace.channel, estimate.gross_j - span.idle_w * span.duration
    starts = np.linspace(-span.outward_s[0], span.outward_s[1], _PLACES_TRIED)
    drawn = np.append(0, np.cumsum(np.diff(seen.bounds) * (seen.watts - span.idle_w)))
    ends = (-channel.interval_s, span.duration + channel.interval_s)
    first, last = (np.interp(starts + end, seen.bounds, drawn) for end in ends)
    most_j, least_j = float((last - first).max()), float((last - first).min())
    if most_j > 0 and net_j - most_j > estimate.noise_j + estimate.baseline_j + HARMLESS * most_j:
        estimate = _holding(span, estimate, most_j, left_out_j=net_j - most_j)
    elif not (channel.own_clock and estimate.doubts):
        return estimate
    # With work on both sides, nothing shows which of those stretches is the span's.
    return replace(estimate, disputed_j=max(estimate.disputed_j, net_j - least_j), outside=(None, None))


def _up_to_the_first_rest(span: MeteredSpan, estimate: Estimate, seen: Intervals) -> Estimate:
    """A burst that lies apart from the span is the device's own if it wakes nearby, and the span's if that bursts too.

    With neither, nothing shows whether a marker was late, so the burst is disputed.
    """
    trace, band_s = span.trace, guard_band_s(span.trace)
    outside = np.append(seen.watts[: seen.after(0)], seen.watts[seen.after(span.duration) :])
    if len(outside) < 2:
        return estimate
    # An idle power that was stated says nothing of the noise.
    flicker_w = max(noise.flicker_w(span), _CLEAR * sample_noise(outside))
    white_j = flicker_w * math.sqrt(2 * band_s * trace.channel.interval_s)
    noise_j = max(white_j, span.idle.scatter.of_mean(band_s) * band_s)
    resting_w, rooms = span.idle_w + flicker_w, (span.start - span.clear[0], span.clear[1] - span.stop)
    reaches, peak_w, beside_j = [], 0.0, 0.0
    for view, room_s, is_cut in zip((seen, seen.from_stop(span.duration)), rooms, span.cut, strict=True):
        furthest, marker = view.after(0.0 if is_cut else -min(band_s, room_s)), view.after(0)
        rests = furthest + np.flatnonzero(view.watts[furthest:marker] <= resting_w)
        if not len(rests):
            reaches.append(0.0 if is_cut or room_s < band_s else band_s)
            continue
        reaches.append(-float(view.bounds[rests[-1]]))
        peak_w = max(peak_w, float(view.watts[furthest : rests[-1]].max(initial=0.0)))
        far_s, near_s = view.bounds[[furthest, rests[-1]]]
        beside_j += view.joules(far_s, near_s) - span.idle_w * float(near_s - far_s)
    joined_j = seen.joules(-reaches[0], span.duration + reaches[1]) - span.idle_w * (span.duration + sum(reaches))
    apart_j = estimate.gross_j - span.idle_w * span.duration - joined_j
    least_j = noise_j + estimate.baseline_j + HARMLESS * abs(joined_j)
    if peak_w <= resting_w + flicker_w or max(apart_j, beside_j) <= least_j:
        return estimate
    if _reaches_half(span, peak_w, *_nearby(span)):
        if apart_j <= least_j:
            return estimate
        return _disputing(_holding(span, estimate, joined_j, left_out_j=apart_j), apart_j)
    if _reaches_half(span, peak_w, (span.start, span.stop)) or beside_j <= estimate.total_j + least_j:
        return estimate
    seen_words = f"A burst of {advice.roughly(beside_j)} J just outside a marker may or may not be the span's"
    return _disputing(replace(estimate, doubts=(*estimate.doubts, advice.busy_edges(seen_words, band_s))), beside_j)


def _disputing(estimate: Estimate, joules: float) -> Estimate:
    return replace(estimate, disputed_j=max(estimate.all_disputed_j, joules), outside=(None, None))


def _nearby(span: MeteredSpan) -> tuple[tuple[float, float], tuple[float, float]]:
    """Gives the stretches before and after the span that no marker's lateness reaches, and no other span does."""
    band_s = guard_band_s(span.trace)
    before = max(span.start - band_s - _WATCHED_S, span.clear[0] + band_s), span.start - span.outward_s[0]
    after = span.stop + span.outward_s[1], min(span.stop + band_s + _WATCHED_S, span.clear[1] - band_s)
    return before, after


def _reaches_half(span: MeteredSpan, peak_w: float, *stretches: tuple[float, float]) -> bool:
    highest_w = max(span.trace.values[span.trace.within(*each)].max(initial=0.0) for each in stretches)
    return bool(2 * highest_w > peak_w + span.idle_w)


def _holding(span: MeteredSpan, estimate: Estimate, net_j: float, left_out_j: float) -> Estimate:
    doubts = (*estimate.doubts, advice.left_out(left_out_j, guard_band_s(span.trace)))
    return replace(estimate, rule=HOLD, gross_j=net_j + span.idle_w * span.duration, doubts=doubts)
