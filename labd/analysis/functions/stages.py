"""Adds the functions to both stages of analysis. One span carries them for all of its name in a trial."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labd.analysis.functions.shares import find_shares
from labd.analysis.record import TrialRecord
from labd.analysis.trial_traces import trace_of
from labd.analysis.weighed_span import WeighedSpan
from labd.model.activity import RecordedActivity
from labd.model.clock import SECOND
from labd.model.grouping import grouped
from labd.model.pooled import PooledCalls
from labd.model.samples import Floats
from labd.model.spans import SpanResult

_MOST_NAMES = 20


def with_function_shares(record: TrialRecord, spans: list[WeighedSpan]) -> list[WeighedSpan]:
    if not record.stacks:
        return spans
    meter, zero, spans = record.rig.meter, record.timeline.quiet_from, list(spans)
    trace = trace_of(record, record.rig.meters[meter]) if meter else None
    found = [(at, result) for at, span in enumerate(spans) for result in _results_of(span) if result.meter == meter]
    named = grouped(found, lambda each: each[1].name)
    times = {name: np.vstack([_starts_and_stops(result) for _, result in own]) for name, own in named.items()}
    seconds = {name: float(np.diff(own).sum()) for name, own in times.items()}
    for name in sorted(filter(seconds.__getitem__, seconds), key=seconds.__getitem__)[-_MOST_NAMES:]:
        first = spans[at := named[name][0][0]]
        shares = find_shares(record.stacks, trace, first.idle, zero, times[name] + (record.origin - zero) / SECOND)
        spans[at] = replace(first, functions={**first.functions, name: shares})
    return spans


def with_function_energies(spans: Sequence[WeighedSpan], results: list[SpanResult]) -> list[SpanResult]:
    shares = {
        (span.result.trial, span.result.meter, name): own for span in spans for name, own in span.functions.items()
    }
    if not shares:
        return results
    marked = (at for at, result in enumerate(results) if not isinstance(result, RecordedActivity))
    for key, members in grouped(marked, lambda at: (results[at].trial, results[at].meter, results[at].name)).items():
        if key in shares:
            profile = shares[key].priced([results[at] for at in members])
            results[members[0]] = results[members[0]].model_copy(update={"profile": profile})
    return results


def _results_of(span: WeighedSpan) -> list[SpanResult]:
    """Leaves out what has no stretch of time: a trial's activity, and the total of several pooled names."""
    if span.portions:
        return [each.result for each in span.portions if isinstance(each.result, PooledCalls)]
    return [] if isinstance(span.result, RecordedActivity) else [span.result]


def _starts_and_stops(result: SpanResult) -> Floats:
    own = result.columns[:2] if isinstance(result, PooledCalls) else ([0.0], [result.duration_s])
    return np.asarray(result.start_s + np.array(own).T.cumsum(axis=1))
