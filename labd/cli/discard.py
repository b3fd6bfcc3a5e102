from typing import Annotated

from typer import Option

from labd.cli import options


def discard(
    run: options.RunReference,
    trial: Annotated[list[int], Option(metavar="N", help="The trial's number. May repeat.")],
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why it is set aside. Every output repeats it.")] = None,
    undo: Annotated[bool, Option("--undo", help="Count the trial again.")] = False,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Set a trial aside, with a reason, and print the results without it. Nothing is deleted."""
    from labd.api.runs.interface import open_runs
    from labd.cli.run_output import print_result
    from labd.intake.annotating import reason_asked

    print_result(open_runs(db, url).discard(run, trial, reason_asked(reason, undo=undo)), as_json, unit)
