"""When a run's bursts were, without making a span of each."""

from typing import NamedTuple

import numpy as np

from labd.model.activity import RecordedActivity
from labd.model.records import RunRecord
from labd.model.result import Result
from labd.model.samples import Floats
from labd.store import trials
from labd.store.database import Transaction


class BurstTimes(NamedTuple):
    """Holds when one trial's bursts of one kind were, in seconds from the start of the run."""

    trial: int
    name: str
    start_s: Floats
    duration_s: Floats


class BurstPlace(Result):
    """Says when one burst was, in seconds from the start of the run."""

    trial: int
    name: str
    start_s: float
    duration_s: float


class BurstsInStretch(Result):
    """Counts the bursts that touch a stretch of a run, and lists them unless there are too many."""

    count: int
    bursts: list[BurstPlace]


def recorded_activities(tx: Transaction, run: RunRecord) -> list[RecordedActivity]:
    """Of the trials that count."""
    last = {attempt.trial: attempt for attempt in trials.attempts_of(tx, run)}
    counted = (last[each.number] for each in trials.planned(tx, run.id) if each.number in last and each.counts)
    return [span for attempt in counted for span in attempt.spans if isinstance(span, RecordedActivity)]


def burst_times(tx: Transaction, run: RunRecord) -> list[BurstTimes]:
    """Spans that were marked are not among them."""
    return [
        BurstTimes(span.trial, name, span.start_s + np.array(own.start_s), np.array(own.duration_s))
        for span in recorded_activities(tx, run)
        for name, own in span.columns.items()
    ]


def bursts_between(tx: Transaction, run: RunRecord, from_s: float, to_s: float, most: int) -> BurstsInStretch:
    touching = [
        (own, np.flatnonzero((own.start_s + own.duration_s >= from_s) & (own.start_s <= to_s)))
        for own in burst_times(tx, run)
    ]
    count = sum(len(places) for _, places in touching)
    listed = [
        BurstPlace(trial=own.trial, name=own.name, start_s=own.start_s[at], duration_s=own.duration_s[at])
        for own, places in (touching if count <= most else ())
        for at in places
    ]
    return BurstsInStretch(count=count, bursts=sorted(listed, key=lambda each: each.start_s))
