from typing import Annotated

from typer import Argument

from labd.cli import options


def tag(
    run: options.RunReference,
    tags: Annotated[list[str], Argument(metavar="KEY=VALUE", help="The tags. A key that the run has is changed.")],
    db: options.Db = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """Label a stored run, as --tag does a new one."""
    from labd.api.runs.interface import open_runs
    from labd.cli.output import print_json
    from labd.model.text import cell_name, printable

    tagged = open_runs(db, url).tag(run, options.pairs("tag", tags))
    if as_json:
        print_json(tagged)
    else:
        print(printable(f"Run {tagged.id} ({tagged.name}) is tagged {cell_name(tagged.tags)}."))
