"""`labd analyze`"""

from typing import Annotated

from typer import Option

from labd.cli import options


def analyze(
    run: options.RunReference,
    baseline: Annotated[
        str | None,
        Option("--baseline", metavar="B", help='The last 5s of the recorded idle, a fixed 0.86W, or "none".'),
    ] = None,
    meter: Annotated[str | None, Option("--meter", metavar="NAME", help="This meter's figures alone.")] = None,
    save: Annotated[bool, Option("--save", help="Keep the results, in place of the stored ones.")] = False,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Work a run's results out again from its raw data. Without --save, nothing stored is changed."""
    from labd.api.runs.sources import RunSources
    from labd.cli.output import print_result

    print_result(RunSources(db, url).analyzed(run, baseline, meter, save=save), as_json, unit)
