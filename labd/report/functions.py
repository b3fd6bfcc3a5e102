"""Energy by function as a table, as notes, and as folded stacks."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from labd.model.document import RunDocument
from labd.model.functions import NO_STACK, FunctionEnergy
from labd.model.grouping import grouped
from labd.model.text import cell_name, printable, without_middle
from labd.report.numbers import UNKNOWN, column_unit, with_interval

_MOST_ROWS = 10
_LEAST_SHARE = 0.005
_LONGEST_NAME = 60
_INSEPARABLE = "*"
_MICROJOULES = 1e6

Cells = tuple[str, str | None, list[str], bool]
"""A column's title, unit and cells, and whether those are numbers."""


def function_columns(run: RunDocument, energy_unit: str | None = None) -> list[Cells]:
    """The functions of each span that take most by themselves, and then the callers that take most."""
    shown = _shown(run)
    if not shown:
        return []
    rows = [row for row, _ in shown]
    names = [without_middle(row.function, _LONGEST_NAME) + f" {_INSEPARABLE}" * (not row.is_separable) for row in rows]
    columns: list[Cells] = [(name, None, [row.params[name] for row in rows], False) for name in rows[0].params]
    columns += [("span", None, [row.span for row in rows], False), ("function", None, names, False)]
    unit, scale = column_unit((row.time_s for row in rows), "s", None)
    for title, key in (("self time", "self_time_s"), ("inclusive time", "time_s")):
        columns.append((title, unit, [f"{getattr(row, key) * scale:.3f}" for row in rows], True))
    if any(row.net_energy_j is not None for row in rows):
        unit, scale = column_unit((row.net_energy_j for row in rows), "J", energy_unit)
        own = [with_interval(row.self_net_energy_j, row.self_uncertainty_j, scale) for row in rows]
        inclusive = [with_interval(row.net_energy_j, row.uncertainty_j, scale) for row in rows]
        shares = [
            f"{100 * (row.self_net_energy_j or 0) / total:z.1f}" if total > 0 else UNKNOWN for row, total in shown
        ]
        own = [cell if row.self_time_s else "0" for cell, row in zip(own, rows, strict=True)]
        columns += [("self energy", unit, own, True), ("share", "%", shares, True)]
        columns.append(("inclusive energy", unit, inclusive, True))
    return columns


def function_notes(run: RunDocument) -> Iterator[str]:
    if not run.profiles:
        return
    first, rows = run.profiles[0], [row for row, _ in _shown(run)]
    percent = 100 * fmean(each.profiler_cpu_share for each in run.profiles)
    # Linux counts CPU time in hundredths of a second.
    cost = f"{percent:.0f}" if percent >= 1 else "under 1"
    yield (
        f"The profiler {first.profiler} sampled {first.rate_hz:,} times a second, and its processes took "
        f"{cost} % of a core, in the rests too. Sampling also slows the program: "
        "a run without the profiler shows the whole cost."
    )
    if len(rows) < len(run.functions):
        yield f"The table has {len(rows):,} of {len(run.functions):,} functions. --json and the export have all."
    if any(row.function == NO_STACK for row in rows):
        yield f"{NO_STACK} is the time in which no function was seen to run, as when the program slept or waited."
    if first.profiler == "perf":
        yield "Inclusive figures miss the callers of code without frame pointers, unless `call_graph` is dwarf."
    if not all(row.is_separable for row in rows):
        yield (
            f"{_INSEPARABLE} The meter cannot tell this function from some others, so they share their energy by time. "
            "A longer run or a faster meter may tell them apart."
        )


def folded_stacks(run: RunDocument) -> str:
    """In whole microjoules, under the cell and the span. Stacks below idle power would have no width."""
    lines = []
    for profile in run.profiles:
        roots = filter(None, ("simulated" * run.simulated, cell_name(profile.params), profile.span))
        root = ";".join(" ".join(printable(each).replace(";", ":").split()) for each in roots)
        counts = {stack: round(joules * _MICROJOULES) for stack, joules in profile.stacks.items()}
        lines += [f"{root};{stack} {count}\n" for stack, count in counts.items() if count > 0]
    return "".join(lines)


def _shown(run: RunDocument) -> list[tuple[FunctionEnergy, float]]:
    """Each row comes with its span's energy."""
    spans = grouped(run.functions, lambda row: (*row.params.values(), row.span)).values()
    return [(row, sum(each.self_net_energy_j or 0 for each in own)) for own in spans for row in _top(own)]


def _top(rows: Sequence[FunctionEnergy]) -> list[FunctionEnergy]:
    time_s, joules = sum(row.self_time_s for row in rows), sum(abs(row.self_net_energy_j or 0) for row in rows)

    def weight(seconds: float, energy: float | None) -> float:
        return max(seconds / (time_s or 1), abs(energy or 0) / (joules or 1))

    own = [row for row in rows if weight(row.self_time_s, row.self_net_energy_j) >= _LEAST_SHARE][:_MOST_ROWS]
    callers = [row for row in rows if row not in own and row.time_s > 2 * row.self_time_s]
    callers = [row for row in callers if weight(row.time_s, row.net_energy_j) >= 10 * _LEAST_SHARE]
    return own + sorted(callers, key=lambda row: -weight(row.time_s, row.net_energy_j))[: _MOST_ROWS // 2]
