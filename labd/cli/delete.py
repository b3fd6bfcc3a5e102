from labd.cli import options


def delete(run: options.RunReference, db: options.Db = None, url: options.Url = None) -> None:
    """Delete a run, with its samples, console and files."""
    from labd.api.runs.interface import open_runs
    from labd.model.text import printable

    deleted = open_runs(db, url).delete(run)
    print(printable(f"Deleted run {deleted.id} ({deleted.name})."))
