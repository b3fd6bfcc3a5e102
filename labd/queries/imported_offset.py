"""Checks the offset of imported spans against the steps in the load."""

from collections.abc import Sequence

import numpy as np

from labd.analysis.witnesses.offset_check import reach_s, shift_to_fit_s
from labd.markers.pairing import Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.flags import Doubt, Flag
from labd.model.imports import METER, LogOrigin
from labd.model.records import BenchSnapshot
from labd.queries.buckets import buckets
from labd.store import samples
from labd.store.database import Database

_MOST_SPANS = 50
_MOST_POINTS = 100_000


def offset_doubt(db: Database, run_id: int, rig: BenchSnapshot, spans: Sequence[Span]) -> Doubt | None:
    channel, origin = rig.meters[METER], LogOrigin.of(rig.instruments)
    with db.reading() as tx:
        first, last = samples.extent(tx, run_id, channel.name) or (0, 0)
        inside = [each for each in spans if first <= each.start < each.stop <= last][:_MOST_SPANS]
        if not inside:
            return None
        starts, stops = np.array([(each.start - first, each.stop - first) for each in inside]).T / SECOND
        reach = reach_s(stops - starts, channel.interval_s)
        start, end = (
            max(first + nanoseconds(starts.min() - reach), first),
            min(first + nanoseconds(stops.max() + reach), last),
        )
        pieces = samples.skim(tx, run_id, channel.name, start, end, _MOST_POINTS)
        found = buckets(pieces, channel, start, end, _MOST_POINTS, first)
    slack_s = sum(dict(origin.markers or {}).values())
    by_s = shift_to_fit_s(np.array(found.time_s), np.array(found.mean), starts, stops, channel.interval_s, slack_s)
    if by_s is None:
        return None
    seen = f"The load steps up and down {abs(by_s):.3g} s {'later' if by_s > 0 else 'earlier'} than the spans do"
    mend = f"if that is their work, import again with --first-span-at {origin.first_span_at_s + by_s:.3f}"
    return Doubt(Flag.DOUBTFUL_OFFSET, f"{seen}: {mend}.")
