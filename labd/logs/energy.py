"""A window of a log as a span. Only the stretches that analysis wants are kept as the log is read."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import Field

from labd.analysis import log_spans
from labd.analysis.cell_stage import analyze
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.statistics.budgets import judge_cell
from labd.analysis.statistics.summary import observed, summarize_cell
from labd.analysis.stretch import StretchGatherer, StretchRequest
from labd.analysis.trace import Trace
from labd.logs.bursts import as_bad_input, as_options, burst_markers, check_found
from labd.logs.log import LONGEST_S, Log
from labd.logs.outline import Outline
from labd.logs.spans.marked import MarkedSpan, markers_of, planned_trials, timelines
from labd.markers.pairing import Span
from labd.model.activity import Activity, activities_among
from labd.model.clock import SECOND, nanoseconds
from labd.model.document import BudgetVerdict, InstrumentFacts
from labd.model.errors import InputError
from labd.model.flags import Doubt, Flag, advice_by_flag, merged
from labd.model.imports import METER
from labd.model.records import BenchSnapshot
from labd.model.result import Result
from labd.model.samples import Block, Channel
from labd.model.spans import AppliedWindow, SpanResult, Summary
from labd.spec.baseline import Baseline
from labd.spec.budgets import Budget
from labd.spec.sleeping import LogBursts


@dataclass(frozen=True)
class EnergyQuestion:
    """An `EnergyQuestion` names the window and the idle stretch of a log, in seconds from its first sample."""

    start: float = 0.0
    stop: float = math.inf
    idle: tuple[float, float] | None = None
    stated_idle: Baseline = field(default_factory=Baseline)
    ops: float | None = None
    sleeping: LogBursts = field(default_factory=LogBursts)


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
    activity: Activity | None = None
    """Its bursts, sleep and battery life, if they were asked for."""
    budgets: list[BudgetVerdict] = Field(default_factory=list)
    """One entry for each `--budget`."""

    def kinds_of_burst(self) -> list[Summary]:
        activities = {1: self.activity} if self.activity else {}
        return summarize_cell(observed([], activities), activities)

    def judge(self, budgets: Sequence[Budget]) -> None:
        rows = summarize_cell([self.model_copy(update={"trial": 1})])
        verdicts = (each for budget in budgets for each in judge_cell(budget, rows, [self.activity]))
        self.budgets = [each.model_copy(update={"span": None}) for each in verdicts]


class _Excerpts:
    """Serves the stretches that were gathered in one pass, as a `SampleSource`. Bursts take another pass."""

    def __init__(self, log: Log, requests: Iterable[StretchRequest]) -> None:
        self._log = log
        self.gatherers = {(request.channel.name, request.start): StretchGatherer(request) for request in requests}

    def trace(self, request: StretchRequest) -> Trace:
        return self.gatherers[request.channel.name, request.start].trace()

    def blocks(self, channel: Channel, start: int, end: int) -> Iterator[Block]:
        for block in self._log.blocks(0):
            if block.channel == channel.name and block.times[-1] >= start:
                yield block
                if block.times[-1] > end:
                    return


def measure(log: Log, asked: EnergyQuestion, outline: Outline | None = None) -> LogSpan:
    """Raises InputError."""
    window, idle = _stretch(asked.start, asked.stop), _stretch(*asked.idle) if asked.idle else None
    requests = [log_spans.span_request(channel, *window, 0, None) for channel in log.channels]
    excerpts = _Excerpts(log, requests + ([log_spans.idle_request(log.channel, *idle, 0)] if idle else []))
    last = 0
    for block in log.blocks(0):
        for (channel, _), gatherer in excerpts.gatherers.items():
            if channel == block.channel:
                gatherer.add(block)
        if outline and block.channel == log.channels[-1 if asked.sleeping.bursts else 0].name:
            outline.add(block.times / SECOND, block.values)
        if block.channel == log.channel.name:
            last = int(block.times[-1])

    facts = LogFacts(0, last, None, log.is_total, log.step_j)
    doubts = _about(log, facts, "window", "--from", window if asked.stop < math.inf else (window[0], last))
    doubts += _about(log, facts, "idle stretch", "--idle", idle) if idle else []
    span = Span(log.path.name, window[0], min(window[1], last))
    (trial,) = planned_trials([MarkedSpan(span)])
    (timeline,) = timelines([span], 0, last, idle and (idle[0], min(idle[1], last)))
    rig = BenchSnapshot(None, {}, {METER: InstrumentFacts(driver="import")}, log.channels, METER)
    timeline = replace(timeline, doubts=advice_by_flag(merged(doubts)))
    markers = markers_of(span, asked.ops)
    record = TrialRecord(trial, rig, timeline, markers, excerpts, 0, asked.stated_idle, log=facts)
    with as_bad_input(log):
        (found,) = analyze([record])
        activity = _activity(log, asked.sleeping, record) if asked.sleeping.bursts else None
    found.advice |= activity.advice if activity else {}

    if not asked.ops:
        found.advice.pop(Flag.NO_BASELINE, None)
    if (asked.start, asked.stop) != (0, math.inf):
        found.window = AppliedWindow(skip_s=found.start_s, length_s=found.duration_s)
    columns = [
        UsedColumn(role=used.role, column=used.column and used.column.replace('"', ""), unit=used.unit)
        for used in log.used
    ]
    about = {"trial": None, "file": str(log.path), "format": log.format, "columns": columns}
    warnings = [*log.notes, *_own_zero(log, asked, last / SECOND)]
    return LogSpan.model_validate(dict(found) | about | {"warnings": warnings, "activity": activity})


def _own_zero(log: Log, asked: EnergyQuestion, length_s: float) -> Iterator[str]:
    """The typed times may have been copied from the log's column of times, which need not start at 0."""
    zero_s = log.origin.seconds
    stretches = [(asked.start, asked.stop), *filter(None, [asked.idle])]
    typed = [time for stretch in stretches for time in stretch if 0 < time < math.inf]
    shortest_s = min(min(stop, length_s) - start for start, stop in stretches)
    may_be_its_own = typed and zero_s <= min(typed) and max(typed) <= zero_s + length_s
    if may_be_its_own and log.origin.would_shift(shortest_s):
        yield (
            f"--from, --to and --idle count from the first sample, which the log stamps {zero_s:.10g} s. "
            f"If you gave the log's own times, {'subtract' if zero_s > 0 else 'add'} {abs(zero_s):.10g} s."
        )


def _activity(log: Log, asked: LogBursts, window: TrialRecord) -> Activity:
    markers = burst_markers(log, asked, 0, window.timeline.command_start, window.timeline.command_end)
    baseline = Baseline(is_between=True)
    record = replace(window, markers=markers, baseline=baseline, bursts=asked.bursts, battery=asked.battery)
    (activity,) = activities_among(analyze([record])).values()
    check_found(log, asked, activity)
    activity.advice = {flag: as_options(advice) for flag, advice in activity.advice.items()}
    return activity


def _stretch(start_s: float, stop_s: float) -> tuple[int, int]:
    return nanoseconds(min(start_s, LONGEST_S)), nanoseconds(min(stop_s, LONGEST_S))


def _about(log: Log, facts: LogFacts, what: str, flag: str, stretch: tuple[int, int]) -> list[Doubt]:
    start, stop = stretch
    if start >= facts.last:
        seen = f"{start / SECOND:g} s is not before the log's end, at {facts.last / SECOND:.9g} s"
        raise InputError(f"{log.path}: {flag}: {seen}. Times count in seconds from the first sample.")
    touching = log.doubts(start / SECOND, min(stop, facts.last) / SECOND)
    return [*touching, *log_spans.cut_by_the_end(what, start, stop, facts)]
