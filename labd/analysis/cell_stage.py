"""Runs the second stage of analysis, which sees all trials: it decides each meter's kind, and lines spans up."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from labd.analysis import log_spans
from labd.analysis.charge import add_charge
from labd.analysis.energy.advice import DOUBTFUL_METER
from labd.analysis.energy.evidence import Evidence, on_a_stale_meter
from labd.analysis.energy.span_energy import Energy, cell_energies, total_energy, with_doubts_of_the_load
from labd.analysis.energy.unknown_kind import EitherKind, Sign, tell_kind
from labd.analysis.functions.stages import with_function_energies
from labd.analysis.pooling.pool import price_points, priced
from labd.analysis.record import TrialRecord
from labd.analysis.repeated import per_call
from labd.analysis.span_stage import SpanStage
from labd.analysis.totals import with_totals
from labd.analysis.weighed_span import WeighedSpan
from labd.analysis.witnesses.agreement import has_plain_load, missed_its_load
from labd.analysis.witnesses.stale_readings import HeldReading, steady_refresh_s
from labd.model.clock import SECOND
from labd.model.flags import Doubt, Flag, advice_by_flag
from labd.model.spans import SpanResult

_MUCH_MORE = 3


def analyze(records: Iterable[TrialRecord]) -> list[SpanResult]:
    """Gives each span's result by running both stages. Every figure of labd's comes from these two stages."""
    stage = SpanStage()
    return settle([span for record in records for span in stage.weigh(record)])


def settle(spans: Sequence[WeighedSpan]) -> list[SpanResult]:
    """Gives the spans' results, in order. They are provisional if the spans are those of one trial alone."""
    signs: dict[tuple[str | None, str], list[Sign | None]] = defaultdict(list)
    cells: dict[tuple[str | None, str, str, int, str], list[int]] = defaultdict(list)
    stale: dict[tuple[str | None, str], Doubt] = {}
    held: dict[tuple[str | None, str], list[tuple[float, HeldReading]]] = defaultdict(list)
    for at, span in enumerate(spans):
        for rail, evidence in span.rails.items():
            cells[span.result.meter, rail, evidence.kind, span.cell, span.result.name].append(at)
            if isinstance(evidence.estimate, EitherKind):
                signs[span.result.meter, rail].append(evidence.estimate.sign)
            if evidence.refresh_s:
                stale[span.result.meter, rail] = next(each for each in evidence.doubts if each.flag == Flag.STALE)
            if evidence.held:
                held[span.result.meter, rail].append((span.result.start_s, evidence.held))
    refreshes_s = {key: steady_refresh_s(own) for key, own in held.items()}
    told = {key: tell_kind(own) for key, own in signs.items()}
    energies: list[dict[str, Energy]] = [{} for _ in spans]
    for (meter, rail, *_), members in cells.items():
        cell = [spans[at].rails[rail] for at in members]
        loaded = [*filter(has_plain_load, cell)]
        cell = [_without_missed_load(each, loaded, stale.get((meter, rail))) for each in cell]
        if refresh_s := refreshes_s.get((meter, rail)):
            cell = _with_steady_refresh(cell, refresh_s)
        cell = _with_unrest_seen_elsewhere(cell)
        kind = told.get((meter, rail), "unknown") if cell[0].kind == "unknown" else cell[0].kind
        for at, energy in zip(members, cell_energies(cell, kind), strict=True):
            energies[at][rail] = energy
    results = [_with_energy(span, own) if own else span.result for span, own in zip(spans, energies, strict=True)]
    _doubt_the_meter(spans, results)
    pairs = zip(spans, results, strict=True)
    finished = per_call([(span, each) for span, result in pairs for each in _finished(span, result)])
    return [each.with_quotients() for each in with_totals(spans, with_function_energies(spans, finished))]


def _finished(span: WeighedSpan, whole: SpanResult) -> list[SpanResult]:
    """Divides the span's energy among what is pooled in it, and adds the charge."""
    if span.points and whole.net_energy_j is not None:
        price_points(whole, span.points, whole.net_energy_j, whole.uncertainty_j or 0.0)
    results = [priced(portion, whole) for portion in span.portions] or [whole]
    if current := span.current:
        for result in results:
            add_charge(result, replace(current, peak_a=None) if span.portions else current)
    return results


def _with_steady_refresh(cell: list[Evidence], refresh_s: float) -> list[Evidence]:
    """A refresh that falls near a marker passes for an answer, and only some trials show the true idle and load."""
    levels = [watts for each in cell if each.held for watts in (each.held.lowest_w, each.held.highest_w)]
    lowest_w, highest_w = min(levels, default=0.0), max(levels, default=0.0)

    def revised(own: Evidence) -> Evidence:
        if not (own.held and own.estimate):
            return own
        return on_a_stale_meter(own, replace(own.held, refresh_s=refresh_s, lowest_w=lowest_w, highest_w=highest_w))

    return [*map(revised, cell)]


def _without_missed_load(own: Evidence, loaded: Sequence[Evidence], stale: Doubt | None) -> Evidence:
    """Takes the figure from a span whose reading never moved, if other spans show that it should have."""
    loads = ((each.place.duration, each.load_w) for each in loaded)
    if own.still_s and not own.refresh_s and (doubt := stale or missed_its_load(own, loads)):
        return replace(own, estimate=None, too_short=None, doubts=(*own.doubts, doubt))
    return own


def _with_unrest_seen_elsewhere(cell: list[Evidence]) -> list[Evidence]:
    """Gives the cell's longest rests to spans whose short ones may have missed the idle device's occasional work."""
    longest = max((each.idle for each in cell), key=lambda idle: idle.length_s * (not idle.stepped_w))

    def revised(own: Evidence) -> Evidence:
        idle, duration = own.idle, own.place.duration
        if not (idle.is_two_sided and own.estimate) or idle.stepped_w or longest.length_s < 2 * idle.length_s:
            return own
        by_chance_w = longest.scatter.of_mean(idle.length_s)
        apart_w = abs((longest.power_w or 0.0) - (idle.power_w or 0.0))
        if by_chance_w < _MUCH_MORE * idle.error_w or not idle.error_w < apart_w < by_chance_w:
            return own
        unrest_j = math.hypot(longest.error_w, longest.scatter.of_mean(duration)) * duration
        return replace(own, idle=replace(longest, doubts=idle.doubts, is_shared=True), unrest_j=unrest_j)

    return [*map(revised, cell)]


def _doubt_the_meter(spans: Sequence[WeighedSpan], results: Sequence[SpanResult]) -> None:
    """Flags the spans whose load does not follow their markers, if they outnumber those whose load does."""
    answers = [span.rails[""].answers if span.is_headline and "" in span.rails else None for span in spans]
    if answers.count(False) > answers.count(True):
        for result, answer in zip(results, answers, strict=True):
            if answer is False:
                result.advice[DOUBTFUL_METER.flag] = DOUBTFUL_METER.advice


def _with_energy(span: WeighedSpan, rails: dict[str, Energy]) -> SpanResult:
    result = span.result.model_copy()
    energy = rails.get("") or total_energy(rails, span.idle, result.duration_s)
    energy = with_doubts_of_the_load(energy, span.rails, span.idle)
    result.samples, result.rule, result.sample_kind = energy.samples, energy.rule, energy.kind
    result.gross_energy_j, result.net_energy_j = energy.gross_j, energy.net_j
    result.uncertainty, result.shared_uncertainty = energy.uncertainty, energy.shared
    if energy.gross_j is not None:
        result.mean_power_w = energy.gross_j / result.duration_s
    if energy.net_j is not None and energy.uncertainty:
        if energy.idle_w is not None:
            result.idle_power_w = energy.idle_w
        result.energy_per_op_j, result.uncertainty_j = energy.net_j / result.ops, energy.uncertainty.total_j
    # A disagreement names the cause of what the edges show, and a stale meter shows the load in the rests.
    symptoms = {Flag.BUSY_EDGES} if span.disagreements else set()
    symptoms |= {Flag.UNSTABLE_BASELINE for each in energy.doubts if each.flag == Flag.STALE}
    symptoms |= {Flag.FEW_SAMPLES} if Flag.LATE_MARKERS in result.advice and not result.duration_s else set()
    doubts = tuple(each for each in energy.doubts if each.flag not in symptoms)
    if span.log:
        log, channel = span.log
        own = log_spans.size_doubts("span", energy.samples, energy.gross_j, channel, log)
        # The whole of a log of totals is exact, however few its rows are.
        is_exact = log.is_total and round(result.duration_s * SECOND) >= log.last - log.first
        doubts = (
            *log_spans.reworded(doubts, log, result.mean_power_w, result.idle_power_w),
            *(doubt for doubt in own if doubt.flag != Flag.FEW_SAMPLES or not (log.markers or is_exact)),
        )
    result.advice = advice_by_flag(doubts) | result.advice
    return result
