from typing import Annotated

from typer import Argument

from labd.cli import options


def note(
    run: options.RunReference,
    text: Annotated[str, Argument(metavar="TEXT", help="The remark, in quotes.")],
    db: options.Db = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """Add a remark to a run. It is shown under the run's tables."""
    from labd.api.runs.interface import open_runs
    from labd.cli.output import print_json
    from labd.model.text import count, printable

    noted = open_runs(db, url).note(run, text)
    if as_json:
        print_json(noted)
    else:
        print(printable(f"Run {noted.id} ({noted.name}) has {count(len(noted.notes), 'note')}."))
