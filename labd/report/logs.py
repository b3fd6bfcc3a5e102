"""The energy in other programs' logs, on a terminal."""

from collections.abc import Mapping, Sequence
from statistics import median_low

from labd.logs.energy import LogSpan
from labd.model.quantities import convert
from labd.model.text import printable
from labd.report.numbers import prefixed_unit, with_interval
from labd.report.table import Column, Table
from labd.report.terminal import print_table


def print_energies(spans: Sequence[LogSpan], read_as: Mapping[str, str], energy_unit: str | None) -> None:
    """`read_as` says, for each file, which columns and units were used."""
    for file, how in read_as.items():
        print(printable(f"{file}: {how}"))
    print()
    print_table(_table(spans, energy_unit))
    lines = [
        f"{flag} in {span.file}: {advice}" if len(spans) > 1 else f"{flag}: {advice}"
        for span in spans
        for flag, advice in span.advice.items()
    ]
    if lines:
        print("", *map(printable, lines), sep="\n")


def _uncertainty(span: LogSpan, key: str) -> float | None:
    """With no idle power, the table's one energy is the net energy too."""
    if key == "energy_per_op_j":
        return span.uncertainty_j and span.uncertainty_j / span.ops
    return span.uncertainty_j if key == ("gross_energy_j" if span.idle_power_w is None else "net_energy_j") else None


def _table(spans: Sequence[LogSpan], energy_unit: str | None) -> Table:
    def figures(title: str, key: str, base: str) -> Column:
        own = [getattr(span, key) for span in spans]
        # One file in the wrong unit must not push the others' figures behind a row of zeros.
        unit, scale = prefixed_unit([median_low([abs(each) for each in own if each] or [1.0])], base)
        if base == "J" and energy_unit:
            unit, scale = energy_unit, convert(1, base, energy_unit)
        doubts = [_uncertainty(span, key) for span in spans]
        return Column(title, unit, [with_interval(*each, scale) for each in zip(own, doubts, strict=True)])

    columns = [Column("file", None, [span.file for span in spans], False)] if len(spans) > 1 else []
    columns.append(Column("samples", None, [f"{span.samples:,}" for span in spans]))
    if spans[0].window:
        columns.append(figures("from", "start_s", "s"))
    columns += [figures("time", "duration_s", "s"), figures("power", "mean_power_w", "W")]
    columns.append(figures("energy", "gross_energy_j", "J"))
    if spans[0].idle_power_w is not None:
        columns += [figures("idle power", "idle_power_w", "W"), figures("net energy", "net_energy_j", "J")]
    if spans[0].ops != 1:
        columns.append(figures("energy/op", "energy_per_op_j", "J"))
    if any(span.flags for span in spans):
        columns.append(Column("flags", None, [", ".join(span.flags) for span in spans], False))
    return Table(None, columns)
