from typing import Annotated

from typer import Option

from labd.cli import options


def reserve(
    bench: options.BenchName,
    for_: Annotated[str, Option("--for", metavar="TIME", help="How long to hold it, from now.")] = "1h",
    by: Annotated[str | None, Option(metavar="NAME", help="Who holds it. Default: your login and host.")] = None,
    lab: options.Lab = None,
    db: options.Db = None,
    url: options.Url = None,
    as_json: options.AsJson = False,
) -> None:
    """Hold a bench for hand work. It takes no run meanwhile."""
    from labd.api import reservations

    hold = reservations.reserve(bench, for_, by=by, lab=lab, db=db, url=url)
    if as_json:
        print(hold.model_dump_json(indent=2))
        return
    print(f"{bench} is {hold.reserved}." if hold.reserved else f"The reservation of {bench} has ended already.")
    if hold.run:
        print(f"Run {hold.run} is still going there. Leave the bench alone until it ends, or stop it.")
    elif hold.in_use:
        print("Its daemon has not let go of its ports yet. The dashboard shows when it has.")
    print(
        "Between runs, labd now watches none of its limits. A supply that gives power only while its port is open, "
        f'such as a PPK2, is off: "labd power {bench} on" holds it on.'
    )
