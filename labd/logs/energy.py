"""A window of a log as a span. The log is read once, and only the stretches that analysis wants are kept."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from labd.analysis import log_spans
from labd.analysis.cell_stage import analyze
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.stretch import StretchGatherer, StretchRequest
from labd.analysis.trace import Trace
from labd.logs.log import LONGEST_S, Log
from labd.logs.outline import Outline
from labd.logs.spans.marked import MarkedSpan, markers_of, planned_trials, timelines
from labd.markers.pairing import Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.document import InstrumentFacts
from labd.model.errors import InputError
from labd.model.flags import Doubt, Flag, advice_by_flag, merged
from labd.model.imports import METER
from labd.model.records import BenchSnapshot
from labd.model.result import Result
from labd.model.spans import AppliedWindow, SpanResult


@dataclass(frozen=True)
class EnergyQuestion:
    """An `EnergyQuestion` names the window and the idle stretch of a log, in seconds from its first sample."""

    start: float = 0.0
    stop: float = math.inf
    idle: tuple[float, float] | None = None
    idle_power_w: float | None = None
    ops: float | None = None


class UsedColumn(Result):
    """A `UsedColumn` names a column of the log that was read, and its unit."""

    role: str
    column: str | None
    unit: str


class LogSpan(SpanResult):
    """A `LogSpan` gives the energy in a window of a log, and says how the log was read. It belongs to no trial."""

    trial: None = None  # type: ignore[assignment]
    file: str
    format: str
    columns: list[UsedColumn]
    warnings: list[str]


class _Excerpts:
    """Serves the stretches that were gathered in the one pass, as a `SampleSource`."""

    def __init__(self, requests: Iterable[StretchRequest]) -> None:
        self.gatherers = {request.start: StretchGatherer(request) for request in requests}

    def trace(self, request: StretchRequest) -> Trace:
        return self.gatherers[request.start].trace()


def measure(log: Log, asked: EnergyQuestion, outline: Outline | None = None) -> LogSpan:
    """Raises InputError."""
    window, idle = _stretch(asked.start, asked.stop), _stretch(*asked.idle) if asked.idle else None
    requests = [log_spans.span_request(log.channel, *window, 0, None)]
    excerpts = _Excerpts(requests + ([log_spans.idle_request(log.channel, *idle, 0)] if idle else []))
    last = 0
    for block in (each for each in log.blocks(0) if each.channel == log.channel.name):
        for gatherer in excerpts.gatherers.values():
            gatherer.add(block)
        if outline:
            outline.add(block.times / SECOND, block.values)
        last = int(block.times[-1])

    facts = LogFacts(0, last, None, log.is_total, log.step_j)
    doubts = _about(log, facts, "window", "--from", window if asked.stop < math.inf else (window[0], last))
    doubts += _about(log, facts, "idle stretch", "--idle", idle) if idle else []
    span = Span(log.path.name, window[0], min(window[1], last))
    (trial,) = planned_trials([MarkedSpan(span)])
    (timeline,) = timelines([span], 0, last, idle and (idle[0], min(idle[1], last)))
    rig = BenchSnapshot(None, {}, {METER: InstrumentFacts(driver="import")}, [log.channel], METER)
    timeline = replace(timeline, doubts=advice_by_flag(merged(doubts)))
    markers = markers_of(span, asked.ops)
    (found,) = analyze([TrialRecord(trial, rig, timeline, markers, excerpts, 0, asked.idle_power_w, log=facts)])

    if not asked.ops:
        found.advice.pop(Flag.NO_BASELINE, None)
    if (asked.start, asked.stop) != (0, math.inf):
        found.window = AppliedWindow(skip_s=found.start_s, length_s=found.duration_s)
    columns = [
        UsedColumn(role=used.role, column=used.column and used.column.replace('"', ""), unit=used.unit)
        for used in log.used
    ]
    about = {"trial": None, "file": str(log.path), "format": log.format, "columns": columns, "warnings": log.notes}
    return LogSpan.model_validate(dict(found) | about)


def _stretch(start_s: float, stop_s: float) -> tuple[int, int]:
    return nanoseconds(min(start_s, LONGEST_S)), nanoseconds(min(stop_s, LONGEST_S))


def _about(log: Log, facts: LogFacts, what: str, flag: str, stretch: tuple[int, int]) -> list[Doubt]:
    start, stop = stretch
    if start >= facts.last:
        seen = f"{start / SECOND:g} s is not before the log's end, at {facts.last / SECOND:.9g} s"
        raise InputError(f"{log.path}: {flag}: {seen}. Times count in seconds from the first sample.")
    touching = log.doubts(start / SECOND, min(stop, facts.last) / SECOND)
    return [*touching, *log_spans.cut_by_the_end(what, start, stop, facts)]
