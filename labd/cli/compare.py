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
            metavar="KEY", help="The figure to compare: a key of the summary, or values.NAME. Default: energy_per_op_j."
        ),
    ] = None,
    fail_above: Annotated[
        str | None,
        Option(metavar="PERCENT", help="Exit with 3 if the data shows a rise of more than this, such as 5%."),
    ] = None,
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
    found = comparison.compare(RunSources(db, url).documents(runs), by, metric, limit)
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
