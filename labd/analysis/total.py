"""A span's energy on several rails together. Each rail is integrated by its own rule, and the results are added."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from labd.analysis import advice
from labd.analysis.baseline import Idle
from labd.analysis.energy import CLEAR_OF_NOISE, Energy, faint_load
from labd.analysis.trace import Trace
from labd.model.flags import Doubt, Flag
from labd.model.spans import (
    Uncertainty,
)

MEMBERS = "members"

# One rail may well stay idle, so these are judged by the whole load.
_OF_THE_WHOLE = {Flag.BELOW_RESOLUTION, Flag.UNSTABLE_BASELINE, Flag.NEGATIVE_ENERGY, Flag.NO_BASELINE}


def total_energy(
    rails: Mapping[str, tuple[Trace, Idle]], measure: Callable[[Trace, Idle], Energy], duration: float, idle: Idle
) -> Energy:
    """`measure` gives the span's energy on one rail. `idle` is that of the rails together."""
    parts = {name: measure(*rail) for name, rail in rails.items()}
    no_baseline = idle.power_w is None and not idle.doubts
    doubts = [advice.NO_BASELINE] * no_baseline + list(idle.doubts)
    for name, part in parts.items():
        doubts += _named(name, (doubt for doubt in part.doubts if doubt.flag not in _OF_THE_WHOLE))
    samples = min(part.samples for part in parts.values())
    known = [part.gross_j for part in parts.values() if part.gross_j is not None]
    if len(known) < len(parts):
        return Energy(None, samples, None, None, None, _merged(doubts))
    gross = sum(known)
    bounds = [dict(part.uncertainty) for part in parts.values() if part.uncertainty]
    if len(bounds) < len(parts):
        return Energy(MEMBERS, samples, gross, None, gross / duration, _merged(doubts))
    # Not in quadrature: the rails share their markers, and rise and fall together.
    uncertainty = Uncertainty(**{key: sum(each[key] for each in bounds) for key in Uncertainty.model_fields})
    net = gross - (idle.power_w or 0.0) * duration
    for name, rail in rails.items():
        doubts += _named(name, faint_load(*rail, net / duration, duration))
    if net < -uncertainty.total_j * CLEAR_OF_NOISE:
        doubts.append(advice.negative_energy(gross / duration, idle.power_w))
    return Energy(MEMBERS, samples, gross, net, gross / duration, _merged(doubts), uncertainty)


def total_idle(rails: Mapping[str, tuple[Trace, Idle]]) -> Idle:
    """From each rail's measured baseline."""
    known = [idle.power_w for _, idle in rails.values() if idle.power_w is not None]
    doubts = [doubt for name, (_, idle) in rails.items() for doubt in _named(name, idle.doubts)]
    return Idle(sum(known) if len(known) == len(rails) else None, tuple(doubts))


def _named(rail: str, doubts: Iterable[Doubt]) -> list[Doubt]:
    return [replace(doubt, advice=f"{rail}: {doubt.advice}") for doubt in doubts]


def _merged(doubts: list[Doubt]) -> tuple[Doubt, ...]:
    """One for each flag, with the advice for every rail that raised it."""
    flags = dict.fromkeys(doubt.flag for doubt in doubts)
    return tuple(
        Doubt(flag, " ".join(dict.fromkeys(doubt.advice for doubt in doubts if doubt.flag == flag))) for flag in flags
    )
