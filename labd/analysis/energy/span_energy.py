"""Gives each span its energy, uncertainty and flags, from the evidence of all the spans of its cell."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

from labd.analysis.energy import advice, noise
from labd.analysis.energy.estimate import MEMBERS, Estimate, MeteredSpan
from labd.analysis.energy.evidence import Evidence, weigh
from labd.analysis.energy.line_up import line_up
from labd.analysis.energy.unknown_kind import EitherKind, choose
from labd.analysis.idle.baseline import Idle
from labd.analysis.statistics.scatter import CLEAR_OF_NOISE
from labd.model.flags import Doubt, merged
from labd.model.samples import SampleKind
from labd.model.spans import SharedDoubt, Uncertainty

_Doubt = TypeVar("_Doubt", Uncertainty, SharedDoubt)
_MOST_WANDER = 0.1  # of the net power
_FEWEST_STEPS = 10


@dataclass(frozen=True)
class Energy:
    """Holds a span's final energy on one meter. It has an uncertainty whenever it has a net energy."""

    samples: int
    doubts: tuple[Doubt, ...]
    rule: str | None = None
    kind: SampleKind | None = None
    gross_j: float | None = None
    net_j: float | None = None
    uncertainty: Uncertainty | None = None
    shared: SharedDoubt | None = None
    idle_w: float | None = None
    """The idle power that was subtracted, for a single meter."""


def span_energy(span: MeteredSpan) -> Energy:
    """Gives the energy of one span by itself, with no other trials to revise it."""
    evidence = weigh(span)
    (energy,) = cell_energies([evidence], evidence.kind)
    return with_doubts_of_the_load(energy, {"": evidence}, span.idle)


def cell_energies(cell: Sequence[Evidence], kind: SampleKind) -> list[Energy]:
    """Gives the energy of each of a cell's spans. `kind` is the meter's, as far as the whole run shows it."""
    both_ways = [each.estimate for each in cell if isinstance(each.estimate, EitherKind)]
    chosen, cancelling_j = choose(both_ways, kind) if both_ways else ([], 0.0)
    in_turn = iter(chosen)
    estimates = [next(in_turn) if isinstance(each.estimate, EitherKind) else each.estimate for each in cell]
    known = {at: each for at, each in enumerate(estimates) if each}
    if not known:
        return [_without_figure(each) for each in cell]
    revised, sampling_j = line_up([*known.values()], [cell[at].place for at in known])
    known = dict(zip(known, revised, strict=True))
    # A few trials may agree by chance, more closely than their own noise warrants.
    noise_j = fmean(math.hypot(each.noise_j, each.steady_j) for each in revised)
    by_chance_j = 2 * noise_j / len(revised) * (len(cell) > 1)
    idles = [(cell[at].idle, cell[at].place.duration, each) for at, each in known.items()]
    # Neighbouring trials may share a rest, so their errors are more alike than their scatter shows.
    rests_j = fmean(each.baseline_j * idle.is_two_sided for idle, _, each in idles) / math.sqrt(len(idles))
    common_j = math.hypot(sampling_j, by_chance_j, rests_j, max(fmean(each.suspect_j for each in revised), 0.0))
    # Steps of idle power that go both ways cancel.
    stepped_j = abs(fmean(idle.disputed_w * duration for idle, duration, _ in idles))
    disputed_j = fmean(each.all_disputed_j for each in revised)
    lasting = 1 - cancelling_j * len(both_ways) / len(revised) / disputed_j if disputed_j else 1.0
    return [
        _energy(each, known[at], kind, common_j, max(lasting, 0.0), stepped_j) if at in known else _without_figure(each)
        for at, each in enumerate(cell)
    ]


def total_energy(rails: Mapping[str, Energy], idle: Idle, duration: float) -> Energy:
    """Adds several rails up. `idle` is that of the rails together."""
    parts = rails.values()
    doubts = [*idle.doubts, *(doubt for name, part in rails.items() for doubt in for_rail(name, part.doubts))]
    found = Energy(min(part.samples for part in parts), merged(doubts))
    if len(known := [part.gross_j for part in parts if part.gross_j is not None]) < len(parts):
        return found
    found = replace(found, rule=MEMBERS, gross_j=sum(known))
    if not all(part.uncertainty for part in parts):
        return found
    # Not in quadrature: the rails share their markers, and rise and fall together.
    own = added_whole(Uncertainty, [part.uncertainty for part in parts])
    shared = added_whole(SharedDoubt, [part.shared for part in parts])
    net_j = sum(known) - (idle.power_w or 0.0) * duration
    return replace(found, net_j=net_j, uncertainty=own, shared=shared)


def added_whole(kind: type[_Doubt], doubts: Sequence[_Doubt | None]) -> _Doubt:
    """Adds doubts part by part, for errors that go the same way."""
    return kind(**{part: sum(getattr(each, part) for each in doubts if each) for part in kind.model_fields})


def with_doubts_of_the_load(energy: Energy, rails: Mapping[str, Evidence], idle: Idle) -> Energy:
    """Adds the flags that depend on the load of all rails, since one may stay idle. A lone meter is the rail ''."""
    doubts = [advice.NO_BASELINE] * (idle.power_w is None and not idle.doubts)
    if energy.net_j is not None and energy.gross_j is not None and energy.uncertainty:
        duration = next(iter(rails.values())).place.duration
        for name, evidence in rails.items():
            doubts += for_rail(name, _faint_load(evidence, energy.net_j / duration))
        if energy.net_j < -energy.uncertainty.total_j * CLEAR_OF_NOISE:
            doubts.append(advice.negative_energy(energy.gross_j / duration, idle.power_w))
    return replace(energy, doubts=tuple({each.flag: each for each in (*energy.doubts, *merged(doubts))}.values()))


def for_rail(rail: str, doubts: Iterable[Doubt]) -> list[Doubt]:
    return [replace(doubt, advice=f"{rail}: {doubt.advice}") if rail else doubt for doubt in doubts]


def _without_figure(evidence: Evidence) -> Energy:
    return Energy(evidence.samples, (*evidence.doubts, *filter(None, [evidence.too_short])))


def _energy(
    evidence: Evidence, own: Estimate, kind: SampleKind, common_j: float, lasting: float, stepped_j: float
) -> Energy:
    """Builds one span's energy. The cell shares `common_j`, `stepped_j` and the `lasting` part of what is disputed."""
    idle, own = evidence.idle, replace(own, gaps_j=math.hypot(own.gaps_j, evidence.stale_j))
    found = Energy(evidence.samples, (*own.doubts, *evidence.doubts), own.rule, kind, own.gross_j)
    if idle.power_w is None and idle.doubts:
        return found
    noise_j = math.hypot(own.noise_j, own.between_j, own.steady_j)
    idle_j = abs(idle.disputed_w) * evidence.place.duration + evidence.unrest_j
    total_j, baseline_j = own.total_j + evidence.disputed_j + idle_j, own.baseline_j + idle_j
    edges_j = math.sqrt(max(total_j**2 - noise_j**2 - baseline_j**2 - own.gaps_j**2, 0.0))
    return replace(
        found,
        idle_w=idle.power_w,
        net_j=own.gross_j - (idle.power_w or 0.0) * evidence.place.duration,
        uncertainty=Uncertainty(noise_j=noise_j, baseline_j=baseline_j, edges_j=edges_j, gaps_j=own.gaps_j),
        shared=SharedDoubt(
            samples_j=math.hypot(common_j, own.steady_j, noise.STEADY_LATENESS * own.markers_j, evidence.stale_j),
            baseline_j=max(own.baseline_j, idle.error_w * evidence.place.duration) if idle.is_shared else 0.0,
            disputed_j=lasting * own.all_disputed_j + evidence.disputed_j + stepped_j,
        ),
    )


def _faint_load(evidence: Evidence, net_w: float) -> Iterator[Doubt]:
    idle, duration = evidence.idle, evidence.place.duration
    scatter = CLEAR_OF_NOISE * math.hypot(idle.error_w - idle.drift_w, idle.scatter.of_mean(duration))
    if evidence.still_s and not evidence.refresh_s and abs(net_w) <= evidence.step_w:
        yield advice.no_answer(evidence.still_s)
    elif abs(net_w) < _FEWEST_STEPS * evidence.step_w:
        yield advice.coarse_meter(net_w, evidence.step_w, _FEWEST_STEPS)
    elif abs(net_w) < scatter and not idle.doubts:
        yield advice.within_noise(net_w, scatter, 4 * max(duration, idle.length_s))
    elif idle.wander_w > _MOST_WANDER * abs(net_w):
        yield advice.unstable_baseline(idle.wander_w, idle.length_s)
