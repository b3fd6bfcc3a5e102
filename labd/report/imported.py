"""Where an imported run came from, in words."""

from labd.model.imports import LogOrigin
from labd.report.numbers import reading


def describe_import(origin: LogOrigin) -> str:
    text = f"Imported from {origin.file} ({origin.format}): {', '.join(origin.columns)}."
    if origin.spans_from:
        what = "markers" if origin.spans_from == "console" else "windows"
        offset = f", offset by {origin.offset_s:.10g} s" if origin.offset_s else ""
        first = f"the first starts {origin.first_span_at_s:.3f} s into the log"
        text += f" The spans are the {what} in {origin.spans_file}{offset}; {first}."
    return text


def describe_idle(origin: LogOrigin) -> str:
    if origin.idle_s:
        start, stop = origin.idle_s
        return f"Net energy excludes the idle power, measured once, from {start:g} to {stop:g} s into the log."
    if origin.idle_power_w is not None:
        return f"Net energy excludes a fixed idle power of {reading(origin.idle_power_w, 'W')}."
    return "No idle power was subtracted, so net energy equals gross."
