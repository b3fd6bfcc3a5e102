"""Keeps a later sitting on the meter that the run began with, since two meters' errors differ."""

from collections.abc import Mapping
from typing import Any

import yaml

from labd.model.errors import Conflict
from labd.model.records import BenchSnapshot, RunRecord, ServedBench
from labd.model.samples import Channel

# The others say how the meter is reached, or which markers it gives.
_SETTINGS = (
    *("driver", "interval", "lag", "calibration", "of", "kind", "unit", "mode", "power"),
    *("outlet", "bank", "channel", "zone", "label", "voltage"),
)

Meter = Mapping[str, object]


def check_lab_entry(run: RunRecord, rig: BenchSnapshot, lab_text: str) -> None:
    """Compares what the lab file says now with what it said."""
    if not (rig.lab and rig.meter):
        return
    then, now = (yaml.safe_load(text)["benches"][run.bench] for text in (rig.lab, lab_text))
    _check(run, _typed(then, rig.meter), _typed(now, rig.meter))


def check_served(run: RunRecord, rig: BenchSnapshot | None, bench: ServedBench) -> None:
    """Compares what a daemon says of its meter, once it has opened it."""
    report = bench.report
    if rig and report.watched:
        channel = next((each.channel for each in report.watched if each.label == report.meter), None)
        now = _reading(report.meter, channel)
        if health := report.instruments.get(report.meter or ""):
            now |= {"driver": health.driver} | ({"serial number": health.serial} if health.serial else {})
        _check(run, {key: value for key, value in _opened(rig).items() if key in now}, now)


def needs_opening(rig: BenchSnapshot, lab_text: str) -> bool:
    """Only an open meter tells its serial number, and only an open bench which of its instruments is the meter."""
    return bool(_opened(rig)["serial number"]) or rig.lab != lab_text


def check_opened(run: RunRecord, rig: BenchSnapshot, now: BenchSnapshot) -> None:
    """Also once the sitting has begun, since a meter may be swapped while it waits in a queue."""
    mend = "" if run.ended else f'Put that meter back, and go on with "labd resume {run.id}".'
    _check(run, _opened(rig), _opened(now), mend)


def _typed(bench: dict[str, Any], meter: str) -> Meter:
    instruments = bench.get("instruments") or {}
    name = bench.get("meter") or meter
    if name not in instruments:
        return {"name": None}
    return {"name": name} | {key: instruments[name].get(key) for key in _SETTINGS}


def _opened(rig: BenchSnapshot) -> Meter:
    facts = rig.instruments.get(rig.meter or "")
    identity = {"driver": facts and facts.driver, "serial number": facts and facts.serial_number}
    return _reading(rig.meter, rig.meters.get(rig.meter or "")) | identity


def _reading(name: str | None, channel: Channel | None) -> dict[str, object]:
    return {
        "name": name,
        "calibration": channel and f"×{channel.gain!r} {channel.offset:+}",
        "lag": channel and channel.lag_s,
    }


def _check(run: RunRecord, then: Meter, now: Meter, mend: str = "") -> None:
    changed = [key for key in then if then[key] != now.get(key)]
    if changed:
        keys = ["name"] if "name" in changed else changed
        cause = "; ".join(f"its {key} was {then[key] or 'none'}, and is {now.get(key) or 'none'}" for key in keys)
        mend = mend or f'Put it back as it was, or measure all cells again with "labd rerun {run.id}".'
        raise Conflict(f"run {run.id} was measured with another meter than {run.bench} has now: {cause}. {mend}")
