"""`labd scan`"""

from typing import Annotated

from typer import Option

from labd.cli import options
from labd.model.errors import InputError

_LONGEST_S = 120


def scan(
    listen: Annotated[
        str, Option("--listen", metavar="TIME", help="How long to listen on Bluetooth. 0 skips Bluetooth.")
    ] = "5s",
    everything: Annotated[bool, Option("--all", help="Also list the other devices on USB and Bluetooth.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List this host's instruments, as lines to paste into lab.yaml."""
    from labd.bench.scan.lab_text import lines
    from labd.bench.scan.survey import survey
    from labd.cli.output import print_json
    from labd.model.quantities import parse
    from labd.report.plan import print_warnings

    try:
        listen_s = parse(listen, "s")
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None
    if not 0 <= listen_s <= _LONGEST_S:
        raise InputError(f'--listen: "{listen}" is out of range. Give from 0 to {_LONGEST_S} s.')
    found = survey(listen_s)
    if as_json:
        print_json(found)
    else:
        print("\n".join(lines(found, everything)), flush=True)
    problems = found.problems
    print_warnings(dict.fromkeys(problems + found.warnings))
