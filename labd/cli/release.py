from labd.cli import options


def release(
    bench: options.BenchName,
    lab: options.Lab = None,
    db: options.Db = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """End a bench's reservation, so that it takes runs again."""
    from labd.api import reservations

    hold = reservations.release(bench, lab=lab, db=db, url=url)
    if as_json:
        print(hold.model_dump_json(indent=2))
    else:
        print(f"{bench} is released. It was {hold.released}." if hold.released else f"{bench} was not reserved.")
