"""A history as a table, and in plain words."""

from collections.abc import Iterator, Sequence

from labd.model.grouping import grouped
from labd.model.history import EACH_RUN, History, HistoryChange, HistoryGate, HistoryRatio
from labd.model.text import cell_name, count, printable
from labd.report.numbers import prefixed_unit, takes_prefix, with_interval
from labd.report.table import SIMULATED, Column, Table
from labd.report.terminal import print_table

_MOST_ROWS = 40
_MOST_TOLD = 10


def print_history(history: History) -> None:
    print(printable(history_title(history) + "\n"))
    if history.points:
        print_table(history_table(history))
        print()
    print(*map(printable, history_notes(history)), sep="\n")


def history_title(history: History) -> str:
    cell = f', {cell_name(history.cell.params)} "{history.cell.span}"'.replace("  ", " ") if history.cell else ""
    return f"{history.metric} of {history.name}{cell}, by {history.by}"


def shown_unit(history: History) -> tuple[str | None, float]:
    """Also gives what a figure is multiplied by to be in it."""
    if history.unit and takes_prefix(history.unit):
        return prefixed_unit((point.mean for point in history.points), history.unit)
    return history.unit, 1.0


def history_table(history: History) -> Table:
    points, (unit, scale) = history.points[-_MOST_ROWS:], shown_unit(history)
    remarks = [(each.run_id, f"{each.kind} {_percent(each.ratio)}".strip()) for each in history.changes]
    remarks += [(each.run_id, f"changed: {', '.join(each.what)}") for each in history.setup_changes]
    remarks += [(point.run_id, "outlier") for point in points if point.outlier]
    by_run = grouped(remarks, lambda remark: remark[0])
    columns = [
        Column(history.by, None, [point.at for point in points] * (history.by != EACH_RUN), False),
        Column("run", None, [str(point.run_id) for point in points]),
        Column("began", "UTC", [point.time[:16].replace("T", " ") for point in points], False),
        Column("n", None, [str(point.n) for point in points]),
        Column("figure", unit, [with_interval(point.mean, point.ci95, scale) for point in points]),
        Column("level", unit, [with_interval(point.level, None, scale) for point in points]),
        Column("remarks", None, ["; ".join(text for _, text in by_run[point.run_id]) for point in points], False),
        Column("flags", None, [", ".join(point.flags) for point in points], False),
    ]
    return Table(None, [column for column in columns if any(column.cells)])


def history_notes(history: History) -> Iterator[str]:
    if history.simulated:
        yield SIMULATED
    if len(history.points) > _MOST_ROWS:
        yield f"The table has the last {_MOST_ROWS} of {len(history.points):,} runs. --json and --plot have all."
    if not history.points:
        yield "No run has this figure."
    if history.scatter is not None:
        yield f"Each ± is a run's own 95 % interval. Between runs, the figure scatters by {100 * history.scatter:.2g} %."
        if not history.changes:
            yield "No step or creep is shown."
    yield from _last([_change_in_words(history, each) for each in history.changes], "changes")
    unlike = [
        f"At {_place(history, each.at)}, these changed: {', '.join(each.what)}. No figure is compared across that."
        for each in history.setup_changes
        if not each.comparable
    ]
    yield from _last(unlike, "changes of the setup")
    for reason, own in grouped(history.left_out, lambda run: run.reason).items():
        more = f", as with {count(len(own) - 1, 'earlier run')}" * (len(own) > 1)
        yield f"Left out: run {own[-1].run_id} {reason}{more}."
    yield from (gate_in_words(history, gate) for gate in history.gates)


def gate_in_words(history: History, gate: HistoryGate) -> str:
    is_rise = gate.direction == "above"
    move = f"a {'rise' if is_rise else 'fall'} of over {100 * gate.limit:g} %"
    if not (worst := gate.worst):
        return f"The gate on {move} {'passes' if gate.verdict == 'passed' else 'has no verdict'}. {gate.reason}"
    stands = f"{_place(history, worst.at)} stands at {_amount(worst)} against the level at {worst.since}"
    if gate.verdict == "regression":
        steps = [each for each in history.changes if each.kind == "step" or each.at == worst.at]
        accepted = steps[-1].at if steps and steps[-1].at != worst.since else worst.at
        return f"Regression: the data shows {move}: {stands}. To accept that, add --since {accepted}."
    bound = worst.high if is_rise else worst.low
    is_open = bound is None or (bound - 1 if is_rise else 1 - bound) > gate.limit
    return f"The data does not show {move}{', nor rule it out' * is_open}: {stands}."


def _change_in_words(history: History, change: HistoryChange) -> str:
    if change.kind == "creep":
        return f"It crept by {_amount(change)} from {_place(history, change.since)} to {change.at}."
    words = f"It stepped by {_amount(change)} at {_place(history, change.at)}."
    if also := [what for each in history.setup_changes if each.comparable and each.at == change.at for what in each.what]:
        words += f" These changed there too: {', '.join(also)}."
    return words + " One run alone stands on one side, so measure that again to be sure." * (not change.confirmed)


def _last(lines: Sequence[str], things: str) -> list[str]:
    earlier = len(lines) - _MOST_TOLD
    return [*[f"--json has {earlier:,} more {things} before these."] * (earlier > 0), *lines[-_MOST_TOLD:]]


def _place(history: History, value: str) -> str:
    return f"{history.by} {value}"


def _percent(ratio: float | None) -> str:
    return "" if ratio is None else f"{100 * (ratio - 1):+z.1f} %"


def _amount(change: HistoryRatio) -> str:
    if change.ratio is None:
        return f"{change.after - change.before:+.3g}"
    return f"{_percent(change.ratio)} ({_percent(change.low).removesuffix(' %')} to {_percent(change.high)})"
