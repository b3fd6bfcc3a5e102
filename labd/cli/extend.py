from pathlib import Path
from typing import Annotated

from typer import Option

from labd.cli import options
from labd.cli.ci_files import CiFiles


def extend(
    run: options.RunReference,
    set_: Annotated[
        list[str] | None, Option("--set", metavar="NAME=A,B", help="Add these values to a parameter. May repeat.")
    ] = None,
    repeat: Annotated[int, Option(metavar="N", help="Add N repetitions to every cell.", show_default=False)] = 0,
    folder: Annotated[
        Path | None, Option(metavar="DIR", help="Where the uploads' paths start. Default: where they did for the run.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Withdraw a sitting that did not finish, with its trials.")] = False,
    lab: options.Lab = None,
    db: options.Db = None,
    url: options.Url = None,
    unit: options.Unit = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    as_json: options.AsJson = False,
) -> None:
    """Add values or repetitions to a run, in a further sitting that checks whether the bench has moved."""
    from labd.api.runs import studies
    from labd.api.runs.sources import RunSources
    from labd.cli.progress import ProgressDisplay
    from labd.cli.run_output import finish
    from labd.intake.withdrawal import check_adds_nothing

    with CiFiles("extend", junit, markdown) as files:
        sources, values = RunSources(db, url), options.overrides(set_)
        if undo:
            check_adds_nothing(values, repeat)
            document = sources.runs.withdraw_sitting(run)
        else:
            with ProgressDisplay() as display:
                run_id = studies.extend(sources, run, values, repeat, folder, lab, display)
            document = sources.document(str(run_id))
        finish(document, as_json, unit, files)
