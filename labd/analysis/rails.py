"""The meters behind a sum."""

from dataclasses import replace

from labd.model.records import BenchSnapshot
from labd.model.samples import Channel


def rails_of(rig: BenchSnapshot, name: str) -> dict[str, Channel]:
    """Their main channels, with the sum's own lag and calibration on top of theirs. Empty unless it is a sum."""
    about, meters = rig.instruments[name], rig.meters
    rails: dict[str, Channel] = {}
    for member in about.of:
        rails |= rails_of(rig, member) or {member: meters[member]}
    whole = meters[name]
    return {
        member: replace(
            rail,
            lag_s=rail.lag_s + about.lag_s,
            gain=whole.gain * rail.gain,
            offset=whole.gain * rail.offset + whole.offset / len(rails),
        )
        for member, rail in rails.items()
    }
