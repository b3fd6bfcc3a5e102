"""The energy in other programs' logs, on a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low

from labd.logs.energy import LogSpan
from labd.model.figures import FIGURES
from labd.model.text import printable
from labd.report.activity_notes import as_keys, battery_note, budget_notes, sleep_note, thresholds
from labd.report.activity_tables import activity_columns, budget_table
from labd.report.numbers import column_unit, with_interval
from labd.report.table import Column, Table, shows_charge
from labd.report.terminal import print_table


def print_energies(spans: Sequence[LogSpan], read_as: Mapping[str, str], energy_unit: str | None) -> None:
    """`read_as` says, for each file, which columns and units were used."""
    for file, how in read_as.items():
        print(printable(f"{file}: {how}"))
    print()
    print_table(_table(spans, energy_unit))
    is_one = len(spans) == 1
    if kinds := [(span.file, entry) for span in spans for entry in span.kinds_of_burst()]:
        entries = [entry for _, entry in kinds]
        columns = [] if is_one else [Column("file", None, [file for file, _ in kinds], False)]
        columns.append(Column("kind", None, [entry.name for entry in entries], False))
        print()
        print_table(Table(None, [*columns, *activity_columns(entries, energy_unit)]))
    named = [(span, {} if is_one else {"file": span.file}) for span in spans]
    if verdicts := [each.model_copy(update={"params": name}) for span, name in named for each in span.budgets]:
        print()
        print_table(budget_table(verdicts, None))
    lines = [line if is_one else f"{span.file}: {line}" for span in spans for line in _about_bursts(span)]
    lines += [
        f"{flag}: {advice}" if is_one else f"{flag} in {span.file}: {advice}"
        for span in spans
        for flag, advice in span.advice.items()
    ]
    lines += budget_notes(verdicts)
    if lines:
        print("", *map(printable, lines), sep="\n")


def _about_bursts(span: LogSpan) -> Iterator[str]:
    if not (activity := span.activity):
        return
    if activity.were_picked and activity.bursts:
        if len(activity.kinds) == 1:
            picked = thresholds(activity.kinds[0]).items()
            options = (f"--{key.replace('_', '-')} {size.replace(' ', '')}" for key, size in picked)
            yield f"labd picked the thresholds: {' '.join(options)}"
        yield f"To find the same bursts in an experiment, write: bursts: {as_keys(activity)}"
    yield from sleep_note([activity])
    yield from battery_note(activity)


def _uncertainty(span: LogSpan, key: str) -> float | None:
    """With no idle power, the table's one energy is the net energy too."""
    figure = FIGURES.get(key)
    if not figure or not figure.energy or figure.per == "duration_s":
        return None
    own = span.uncertainty_coulomb if figure.is_electric else span.uncertainty_j
    has_idle = span.idle_power_w is not None or span.idle_current_a is not None
    return None if has_idle and figure.energy == "gross" else own and own / (span.ops if figure.per else 1)


def _table(spans: Sequence[LogSpan], energy_unit: str | None) -> Table:
    def figures(title: str, key: str, base: str) -> Column:
        own = [getattr(span, key) for span in spans]
        # One file in the wrong unit must not push the others' figures behind a row of zeros.
        unit, scale = column_unit([median_low([abs(each) for each in own if each] or [1.0])], base, energy_unit)
        doubts = [_uncertainty(span, key) for span in spans]
        return Column(title, unit, [with_interval(*each, scale) for each in zip(own, doubts, strict=True)])

    columns = [Column("file", None, [span.file for span in spans], False)] if len(spans) > 1 else []
    columns.append(Column("samples", None, [f"{span.samples:,}" for span in spans]))
    if spans[0].window:
        columns.append(figures("from", "start_s", "s"))
    columns.append(figures("time", "duration_s", "s"))
    with_charge = [span for span in spans if span.mean_current_a is not None]
    if len(with_charge) < len(spans) or any(span.mean_power_w is not None for span in spans):
        columns += [figures("power", "mean_power_w", "W"), figures("energy", "gross_energy_j", "J")]
        if any(span.idle_power_w is not None for span in spans):
            columns += [figures("idle power", "idle_power_w", "W"), figures("net energy", "net_energy_j", "J")]
        if spans[0].ops != 1:
            columns.append(figures("energy/op", "energy_per_op_j", "J"))
    if any(each.mean_power_w is None or shows_charge(each.mean_current_a or 0, energy_unit) for each in with_charge):
        columns += [figures("current", "mean_current_a", "A"), figures("peak", "peak_current_a", "A")]
        columns.append(figures("charge", "gross_charge_coulomb", "C"))
        if any(span.idle_current_a is not None for span in spans):
            columns += [
                figures("idle current", "idle_current_a", "A"),
                figures("net charge", "net_charge_coulomb", "C"),
            ]
        if spans[0].ops != 1:
            columns.append(figures("charge/op", "charge_per_op_coulomb", "C"))
    if any(span.flags for span in spans):
        columns.append(Column("flags", None, [", ".join(span.flags) for span in spans], False))
    return Table(None, columns)
