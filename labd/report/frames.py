"""A run's document as flat tables. Figures are in SI units, parameters keep their spelling, and unknown is NaN."""

from collections.abc import Mapping, Sequence

import pandas as pd

from labd.model.document import RunDocument
from labd.model.figures import ACTIVITY_FIGURES, FIGURES, SPAN_FIGURES
from labd.model.grouping import grouped
from labd.model.spans import SpanResult, Summary, Uncertainty
from labd.model.text import cell_name

Row = dict[str, object]
"""One row, by column."""

_TEXT, _REAL, _WHOLE, _TRUTH = "str", "float64", "int64", "bool"
_STATISTICS = {"mean": "", **{key: f"_{key}" for key in ("ci95", "stdev", "median", "min", "max", "n")}}
_SPAN_FIGURES = (
    *("start_s", *SPAN_FIGURES, *(f"uncertainty_{part}" for part in Uncertainty.model_fields)),
    *("samples", "rated_accuracy"),
)

_SPANS = {
    "trial": _WHOLE,
    "name": _TEXT,
    "meter": _TEXT,
    "ops_unit": _TEXT,
    **dict.fromkeys(_SPAN_FIGURES, _REAL),
    "rule": _TEXT,
    "sample_kind": _TEXT,
}
_SUMMARISED = (*FIGURES, "calls", "total_duration_s", "total_net_energy_j")
_SUMMARY = {"name": _TEXT, "meter": _TEXT, "ops_unit": _TEXT, "n": _WHOLE} | {
    f"{name}{suffix}": _WHOLE if key == "n" else _REAL for name in _SUMMARISED for key, suffix in _STATISTICS.items()
}
_TRIALS = {
    **{"trial": _WHOLE, "repetition": _WHOLE, "warmup": _TRUTH, "status": _TEXT, "attempts": _WHOLE, "error": _TEXT},
    **{"baseline_from_s": _REAL, "baseline_to_s": _REAL},
    **{"sitting": _WHOLE, "reference": _TRUTH, "discarded": _TEXT},
}
_POINTS = {
    **{"trial": _WHOLE, "name": _TEXT, "meter": _TEXT, "from": _TEXT, "to": _TEXT},
    **{"count": _WHOLE, "duration_s": _REAL, "net_energy_j": _REAL, "uncertainty_j": _REAL},
}
_VALUES = {"trial": _WHOLE, "name": _TEXT, "value_name": _TEXT, "value": _REAL, "unit": _TEXT}
_FUNCTIONS = {
    **{"span": _TEXT, "function": _TEXT, "n": _WHOLE},
    **{form + key: _REAL for form in ("", "self_") for key in ("time_s", "net_energy_j", "uncertainty_j")},
    "is_separable": _TRUTH,
}
_DISCARDS = {"discarded_trials": _WHOLE, "discarded": _TEXT}
_TAKEN = {*_DISCARDS, "run", "simulated", "flags", *_SPANS, *_SUMMARY, *_TRIALS, *_POINTS, *_VALUES}


def spans_frame(document: RunDocument) -> pd.DataFrame:
    """A row for each span and meter."""
    rows = [
        (span.params, _cells(span) | {f"uncertainty_{part}": joules for part, joules in span.uncertainty or ()})
        for span in document.spans
    ]
    return _frame(document, rows, _without_unknown(_SPANS, document), [*map(_named_figures, document.spans)])


def summary_frame(document: RunDocument) -> pd.DataFrame:
    """A row for each cell, span name and meter. A figure's bare name is its mean."""

    def statistics(entry: Summary) -> Row:
        return {
            f"{figure}{suffix}": getattr(getattr(entry, figure), key)
            for figure in _SUMMARISED
            for key, suffix in _STATISTICS.items()
        }

    set_aside = grouped((each for each in document.trials if each.discarded), lambda each: cell_name(each.params))

    def discards(entry: Summary) -> Row:
        reasons = [str(each.discarded) for each in set_aside[cell_name(entry.params)]]
        return {"discarded_trials": len(reasons), "discarded": "; ".join(dict.fromkeys(reasons)) or None}

    rows = [(entry.params, _cells(entry) | statistics(entry) | discards(entry)) for entry in document.summary]
    return _frame(
        document, rows, _without_unknown(_SUMMARY | _DISCARDS, document), [*map(_named_figures, document.summary)]
    )


def trials_frame(document: RunDocument) -> pd.DataFrame:
    ends = "baseline_from_s", "baseline_to_s"
    rows = [
        (each.params, dict(each) | dict(zip(ends, each.baseline_s or (), strict=False)) | dict(each.activity or ()))
        for each in document.trials
    ]
    kinds = _without_unknown(_TRIALS | dict.fromkeys(ACTIVITY_FIGURES, _REAL), document)
    return _frame(document, rows, kinds, flagged=False)


def points_frame(document: RunDocument) -> pd.DataFrame:
    """A row for each pair of neighbouring trace points in a span."""
    rows = [(span.params, _cells(span) | gap.model_dump()) for span in document.spans for gap in span.points]
    return _frame(document, rows, _POINTS)


def functions_frame(document: RunDocument) -> pd.DataFrame:
    """A row for each cell, span name and function, with the flags of its span."""
    headline = (entry for entry in document.summary if entry.meter == document.meter)
    flags = {(*entry.params.values(), entry.name): " ".join(entry.flags) for entry in headline}
    rows = [(each.params, dict(each, flags=flags[*each.params.values(), each.span])) for each in document.functions]
    return _frame(document, rows, _FUNCTIONS)


def values_frame(document: RunDocument, rows: Sequence[tuple[dict[str, str], Row]]) -> pd.DataFrame:
    """A row for each single figure that was printed, from its parameters and its other cells."""
    return _frame(document, rows, _VALUES)


def parameter_columns(document: RunDocument) -> dict[str, str]:
    """Each parameter's column, the same in every table. One named like a column of labd's gets `param_` before it."""
    names = dict.fromkeys(name for trial in document.trials for name in trial.params)
    taken = _TAKEN | set(_FUNCTIONS if document.functions else ())
    columns: dict[str, str] = {}
    for name in names:
        column = name
        while column in taken or (column != name and column in names):
            column = f"param_{column}"
        columns[name] = column
    return columns


def _without_unknown(kinds: Mapping[str, str], document: RunDocument) -> dict[str, str]:
    """A run has the columns of charge only if it knows a current, and those of activity only if it has one."""
    unknown = [] if document.activities else list(ACTIVITY_FIGURES)
    if not (document.activities or any(span.mean_current_a is not None for span in document.spans)):
        unknown += [key for key, figure in SPAN_FIGURES.items() if figure.is_electric]
    unknown += ["fixed_energy_j"] * all(span.fixed_energy_j is None for span in document.spans)
    unknown += ["ops_unit"] * all(entry.ops_unit is None for entry in document.summary)
    left_out = {key + suffix for key in unknown for suffix in _STATISTICS.values()}
    return {key: kind for key, kind in kinds.items() if key not in left_out}


def _frame(
    document: RunDocument,
    rows: Sequence[tuple[dict[str, str], Row]],
    kinds: Mapping[str, str],
    named: Sequence[Row] = (),
    *,
    flagged: bool = True,
) -> pd.DataFrame:
    columns = {
        "run": _column([document.id] * len(rows), _WHOLE),
        "simulated": _column([document.simulated] * len(rows), _TRUTH),
    }
    for name, column in parameter_columns(document).items():
        columns[column] = _column([params.get(name) for params, _ in rows], _TEXT)
    columns |= {key: _column([cells.get(key) for _, cells in rows], kind) for key, kind in kinds.items()}
    for key in dict.fromkeys(key for own in named for key in own):
        columns[key] = _column([own.get(key) for own in named], _TEXT if key.endswith(".unit") else _REAL)
    if flagged:
        columns["flags"] = _column([cells["flags"] for _, cells in rows], _TEXT)
    return pd.DataFrame(columns)


def _cells(result: SpanResult | Summary) -> Row:
    return vars(result) | {"flags": " ".join(result.flags)}


def _named_figures(result: SpanResult | Summary) -> Row:
    """Such as `values.latency.max`. With an underscore, that would clash with a value named `latency_max`."""
    flat: Row = {f"channels.{name}": mean for name, mean in result.channels.items()}
    for group, named in (("temperatures", result.temperatures), ("values", result.values)):
        for name, figures in named.items():
            own = figures.model_dump()
            own |= {f"cycles_{key}": figure for key, figure in own.pop("cycles", {}).items()}
            flat |= {f"{group}.{name}.{key}": figure for key, figure in own.items()}
    for name, metric in result.metrics.items():
        own = {key: figure for key, figure in metric if key in ("value", "unit", *_STATISTICS)}
        flat |= {f"metrics.{name}.{key}": figure for key, figure in own.items()}
    return flat


def _column(cells: Sequence[object], kind: str) -> "pd.Series":
    column: pd.Series = pd.Series(cells, dtype=kind)
    return column
