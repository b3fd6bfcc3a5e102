"""Reduces a run to what a history needs of it."""

import json
import math
from collections.abc import Mapping
from hashlib import sha256
from itertools import chain, repeat

from labd.analysis.history.outline import Figure, Outline, without_blanks
from labd.analysis.statistics.comparability import meter_facts, span_methods
from labd.analysis.statistics.scatter import NORMAL
from labd.analysis.statistics.summary import headline_cells, metric_keys, statistics_of
from labd.model.document import RunDocument
from labd.model.figures import FIGURES, unit_with_ops
from labd.model.imports import IMPORTED
from labd.model.spans import Summary

_HARDWARE = ("model", "cpu", "cpu_count")


def digest(run: RunDocument) -> tuple[Outline, dict[str, list[Figure | None]]]:
    """Gives the figures of the headline meter by metric, each in the order of the outline's cells."""
    cells = headline_cells(run)
    entries = [entry for entry, _ in cells]
    methods = [_fingerprint(sorted(span_methods(chain(*trials)))) for _, trials in cells]
    keys = metric_keys(entries)
    figures = {key: own for key in keys if any(own := [*map(_figure, entries, methods, repeat(key))])}
    device = run.device or {}
    setup = {"the bench": run.bench, "the method's version": run.method if run.meter else None}
    meter = {f"the {key}": fact for key, fact in meter_facts(run).items()}
    software = {f"the device's {key}": fact for key, fact in device.items() if key not in _HARDWARE}
    if run.bench == IMPORTED:
        # A log's interval is worked out from its rows, so no two are quite the same.
        del meter["the meter's settings"]
        software["the log's interval"] = " ".join(f"{own.interval_s:.0e}" for own in run.channels[:1])
    hardware = {f"the device's {key}": device.get(key) for key in _HARDWARE}
    outline = Outline(
        setup=_fingerprints(setup | meter | hardware),
        circumstances=_fingerprints(software | {f"the variable {name}": value for name, value in run.vars.items()}),
        cells=[(without_blanks(entry.params), entry.name) for entry in entries],
        metrics=[*figures],
        is_outdated=run.is_outdated,
    )
    return outline, figures


def _fingerprints(facts: Mapping[str, object]) -> dict[str, str]:
    return {what: _fingerprint(fact) for what, fact in facts.items()}


def _fingerprint(fact: object) -> str:
    return sha256(json.dumps(fact).encode()).hexdigest()[:12]


def _figure(entry: Summary, method: str, key: str) -> Figure | None:
    own = statistics_of(entry, key)
    if not own or own.mean is None or not math.isfinite(own.mean):
        return None
    # Unlike the interval, this leaves out the doubt that all runs on one meter share.
    error = (own.ci95 or 0.0) / NORMAL if own.stdev is None else own.stdev / math.sqrt(own.n)
    unit = unit_with_ops(key, entry.ops_unit) if key in FIGURES else own.unit
    formula = "".join(getattr(own, "formula", "").split())
    return Figure(own.mean, own.ci95, error, own.n, unit, formula, method, entry.flags)
