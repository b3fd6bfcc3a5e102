from typing import Annotated

from typer import Option

from labd.cli import options


def scan(
    listen: Annotated[str, Option(metavar="TIME", help="How long to listen on Bluetooth. 0 skips Bluetooth.")] = "5s",
    everything: Annotated[bool, Option("--all", help="Also list the other devices on USB and Bluetooth.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List this host's instruments, as lines to paste into lab.yaml."""
    from labd.bench.scan.lab_text import lines
    from labd.bench.scan.survey import survey
    from labd.cli.output import print_json, print_warnings

    found = survey(options.seconds("--listen", listen, least=0, most=120) or 0.0)
    if as_json:
        print_json(found)
    else:
        print("\n".join(lines(found, everything)), flush=True)
    print_warnings(dict.fromkeys(found.problems + found.warnings))
