import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labd.cli import log_options, options
from labd.host.garbage_collection import loading_for_good
from labd.host.heap import reuse_freed_memory
from labd.model.errors import InputError
from labd.report.figure_files import figure_kind


def energy(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Power logs, or - for standard input. Several give a table.")
    ],
    start: Annotated[
        str | None, Option("--from", metavar="S", help="The window's start, in seconds from the first sample.")
    ] = None,
    stop: Annotated[str | None, Option("--to", metavar="S", help="The window's end. Default: the last sample.")] = None,
    idle: log_options.Idle = None,
    idle_power: log_options.IdlePower = None,
    ops: log_options.Ops = None,
    bursts: log_options.Bursts = False,
    above: log_options.Above = None,
    peak: log_options.Peak = None,
    gap: log_options.Gap = None,
    longer_than: log_options.LongerThan = None,
    after: log_options.After = None,
    pin: log_options.Pin = None,
    battery: log_options.Battery = None,
    budget: options.Budget = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the trace and the window: .svg, .pdf or .png.")
    ] = None,
    time: log_options.Time = None,
    power: log_options.Power = None,
    current: log_options.Current = None,
    voltage: log_options.Voltage = None,
    counter: log_options.Counter = None,
    energy: log_options.Energy = None,
    where: log_options.Where = None,
    kind: log_options.Kind = None,
    log_format: log_options.Format = None,
    _list_formats: log_options.ListFormats = False,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Give the energy, charge and bursts in a power log from another program."""
    plot_kind = figure_kind(plot, "--plot: ") if plot else ""
    if plot and len(files) > 1:
        raise InputError("--plot draws one log. Name one file.")

    with loading_for_good():
        from labd.cli.output import BAD_INPUT, budget_status, print_json, print_warnings, write_plot
        from labd.logs.energy import measure
        from labd.logs.log import LogOptions
        from labd.logs.outline import Outline
        from labd.logs.question import question
        from labd.logs.reader import open_log
        from labd.model.import_options import BurstOptions
        from labd.report.activity_notes import budget_notes
        from labd.report.logs import print_energies
        from labd.spec.budgets import need_bursts, typed_budgets

    reuse_freed_memory()
    budgets = typed_budgets(budget)
    typed = BurstOptions(
        bursts=bursts, above=above, peak=peak, gap=gap, longer_than=longer_than, after=after, pin=pin, battery=battery
    )
    asked = question(start, stop, idle, idle_power, ops, typed, has_burst_budget=need_bursts(budgets))
    choices = LogOptions(
        time, power, current, voltage, counter, options.pairs("--where", where), kind, energy, log_format
    )
    spans, read_as = [], {}
    for file in files:
        try:
            log = open_log(file, choices)
            outline = Outline(log.interval_s) if plot else None
            spans.append(measure(log, asked, outline))
        except InputError as error:
            # The other files' figures are still worth having.
            print(error, file=sys.stderr)
            continue
        spans[-1].judge(budgets)
        read_as[str(log.path)] = f"{log.format}; " * (log.format != "table") + ", ".join(map(str, log.used))
        print_warnings(f"{log.path}: {note}" for note in spans[-1].warnings)
        if plot and outline:
            from labd.report.figures.log import log_figure

            write_plot(plot, log_figure(log, outline, spans[-1], asked.idle, plot_kind))
    verdicts = [verdict for span in spans for verdict in span.budgets]
    if spans and as_json:
        print_json(spans if len(files) > 1 else spans[0])
        print_warnings(budget_notes(verdicts))
    elif spans:
        print_energies(spans, read_as, unit)
    if status := BAD_INPUT if len(spans) < len(files) else budget_status(verdicts):
        sys.exit(status)
