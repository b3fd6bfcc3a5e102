"""Gives a trial its activity, from the bursts in its current or from the spans that were marked."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from labd.analysis.bursts import thresholds
from labd.analysis.bursts.results import recorded_activity
from labd.analysis.bursts.runs import FoundBursts, Runs, find_runs, sort_into_kinds
from labd.analysis.bursts.walk import Walk
from labd.analysis.charge import NO_CURRENT
from labd.analysis.idle.baseline import Idle
from labd.analysis.record import TrialRecord
from labd.analysis.weighed_span import WeighedSpan, result_without_energy
from labd.markers.pairing import WHOLE_COMMAND, Span
from labd.markers.trial_spans import spans_of, windowed
from labd.model.activity import RecordedActivity
from labd.model.clock import SECOND, nanoseconds
from labd.model.errors import TrialError
from labd.model.grouping import grouped
from labd.model.samples import Channel
from labd.model.spans import SpanResult
from labd.spec.sleeping import Burst

Marked = Mapping[str, Sequence[tuple[int, int]]]
"""The starts and stops of spans, by their name."""


class BurstStage:
    """Finds each trial's bursts. Thresholds that it picks for a cell hold for all of that cell's later trials."""

    def __init__(self) -> None:
        self._picked: dict[int, list[Burst]] = {}

    def of_bench(
        self, record: TrialRecord, weigh: Callable[[Mapping[str, Channel]], Iterator[WeighedSpan]]
    ) -> list[WeighedSpan]:
        """Gives the trial's marked spans, which `weigh` gives for some meters, and then its activity if it has any."""
        meters, (_, spans) = record.rig.meters, spans_of(record.markers, record.timeline)
        is_marked, is_implied = spans[0].name != WHOLE_COMMAND, record.baseline.is_between or record.asks_for_activity
        whole, _ = windowed(spans[0], None if is_marked else record.window)
        if is_marked:
            whole = Span(WHOLE_COMMAND, record.timeline.command_start, record.timeline.command_end)
        has_current = record.rig.meter and record.rig.current_of(meters[record.rig.meter])
        if record.bursts or (is_implied and has_current and not is_marked):
            # The bursts take the place of the whole command, which would take long to weigh.
            is_kept = is_marked or not (record.bursts or record.baseline.is_between)
            weighed = [*weigh({name: each for name, each in meters.items() if is_kept or name != record.rig.meter})]
            like = result_without_energy(record, whole, 1, [], None, Idle(None)) if is_kept else weighed[0].result
            found = self._searched(record, whole, like)
            return [*(span for span in weighed if span.result.meter), WeighedSpan(found, record.trial.cell)]
        weighed = [*weigh(meters)]
        counted = grouped((span for span in spans if span.instrument or is_implied), lambda span: span.name)
        if not (counted and (record.asks_for_activity or any(each.current for each in weighed if each.is_headline))):
            return weighed
        marked = {name: [(span.start, span.stop) for span in own] for name, own in counted.items()}
        return [*weighed, WeighedSpan(_of_marked(record, whole, marked, are_spans=True), record.trial.cell)]

    def of_log(self, record: TrialRecord) -> WeighedSpan:
        whole = Span(WHOLE_COMMAND, record.timeline.command_start, record.timeline.command_end)
        if pinned := [span for span in spans_of(record.markers, record.timeline)[1] if span.instrument]:
            marked = {pinned[0].name: [(span.start, span.stop) for span in pinned]}
            return WeighedSpan(_of_marked(record, whole, marked, are_spans=False), record.trial.cell)
        like = result_without_energy(record, whole, 1, [], None, Idle(None))
        return WeighedSpan(self._searched(record, whole, like), record.trial.cell)

    def _searched(self, record: TrialRecord, whole: Span, like: SpanResult) -> RecordedActivity:
        asked = list(record.bursts) or [Burst()]
        walk = _walk(record, whole.start + nanoseconds(max(kind.after for kind in asked)), whole.stop)
        kinds = asked if asked[0].above else self._picked.get(record.trial.cell, [])
        is_new = not kinds
        kinds = kinds or thresholds.pick(walk.again(), asked[0])
        candidates = find_runs(walk, kinds)
        if is_new and asked[0].is_auto and kinds:
            kinds, candidates = _told_apart(walk, kinds, candidates)
        if is_new and not record.trial.warmup:
            self._picked[record.trial.cell] = kinds
        found = sort_into_kinds(walk, kinds, candidates) if kinds else FoundBursts({asked[0].name: Runs()}, Runs())
        recorded = recorded_activity(record, walk, found, {kind.name: kind for kind in kinds}, like)
        recorded.activity.were_picked = not asked[0].above
        return recorded


def _of_marked(record: TrialRecord, whole: Span, marked: Marked, *, are_spans: bool) -> RecordedActivity:
    """Takes these stretches for the bursts. If they `are_spans` of the trial already, they get no others."""
    ends = [each for own in marked.values() for each in own]
    starts, stops = zip(*ends, strict=True)
    first, last = min(whole.start, *starts), max(whole.stop, *stops)
    # Before the first and after the last, the window may cut one that is not marked. Only a lone one needs those times.
    ends += [(first, min(starts)), (max(stops), last)] if max(starts) > min(stops) else []
    walk, times = _walk(record, first, last), (np.array(ends).T - first) / SECOND
    rows = np.vstack((times, walk.totals_at(times), np.full(len(ends), np.nan)))
    *parts, outside = map(Runs, np.split(rows, np.cumsum([len(own) for own in marked.values()]), axis=1))
    found = FoundBursts(dict(zip(marked, parts, strict=True)), outside)
    like = result_without_energy(record, whole, 1, [], None, Idle(None))
    return recorded_activity(record, walk, found, {}, like, are_spans=are_spans)


def _walk(record: TrialRecord, start: int, end: int) -> Walk:
    rig = record.rig
    if not (current := rig.meter and rig.current_of(rig.meters[rig.meter])):
        raise TrialError(f"bursts: they are found in the current, but {NO_CURRENT}.")
    return Walk(record.samples, current, start, end, gapless=bool(record.log and record.log.is_total))


def _told_apart(walk: Walk, kinds: Sequence[Burst], candidates: Sequence[Runs]) -> tuple[list[Burst], list[Runs]]:
    """A rare kind may first show late in the window, so kinds are told apart once all the runs are known."""
    numbered = [kind.model_copy(update={"name": str(at)}) for at, kind in enumerate(kinds)]
    whole = sort_into_kinds(walk, numbered, candidates).by_name
    pairs = [
        (each, runs)
        for kind, runs in zip(numbered, candidates, strict=True)
        for each in thresholds.split(kind, whole[kind.name])
    ]
    names = [kinds[0].name + f"-{at + 1}" * bool(at) for at in range(len(pairs))]
    named = [kind.model_copy(update={"name": name}) for name, (kind, _) in zip(names, pairs, strict=True)]
    return named, [runs for _, runs in pairs]
