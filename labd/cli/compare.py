import sys
from typing import Annotated

from typer import Option

from labd.cli import options


def compare(
    runs: options.RunReferences,
    by: options.By = None,
    metric: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="The figure to compare: a key of the summary, values.NAME or metrics.NAME. Default: energy_per_op_j.",
        ),
    ] = None,
    fail_above: Annotated[
        str | None,
        Option(metavar="PERCENT", help="Exit with 3 if the data shows a rise of more than this, such as 5%."),
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="VALUE", help="The value of --by that the others are compared with. Default: the first."),
    ] = None,
    all_pairs: Annotated[bool, Option("--all-pairs", help="Compare each value of --by with every other.")] = False,
    equivalent: Annotated[
        str | None, Option(metavar="PERCENT", help="Test whether each pair is surely within this of equal, such as 2%.")
    ] = None,
    no_correction: Annotated[
        bool, Option("--no-correction", help="Judge each pair by itself, however many there are.")
    ] = False,
    db: options.Db = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare runs, or the cells of one. The first is the reference."""
    from labd.analysis.statistics import comparison
    from labd.api.runs.sources import RunSources
    from labd.cli.output import FAILED, REGRESSION, print_json, print_warnings
    from labd.model.quantities import percentage
    from labd.report.comparison import with_verdicts
    from labd.report.terminal import print_comparison

    with options.reading("--fail-above"):
        limit = None if fail_above is None else percentage(fail_above)
    with options.reading("--equivalent"):
        margin = None if equivalent is None else percentage(equivalent)
        if margin is not None and not 0 < margin < 1:
            raise ValueError("give a margin between 0 and 100 %, such as 2%.")
    asked = comparison.Question(reference, all_pairs, limit, margin, "none" if no_correction else "holm")
    found = comparison.compare(RunSources(db, url).documents(runs), by, metric, asked)
    if as_json:
        print_json(with_verdicts(found))
    else:
        print_comparison(found)
    sys.stdout.flush()
    print_warnings(found.warnings)
    if found.regression:
        sys.exit(REGRESSION)
    # A cell that failed outright, or lost its figure, must not slip through a gate.
    if limit is not None and (found.lost_figure or any(run.status != "done" for run in found.runs)):
        sys.exit(FAILED)
