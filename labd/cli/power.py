from typing import Annotated, Literal

from typer import Argument, Option

from labd.cli import options


def power(
    bench: options.BenchName,
    action: Annotated[
        Literal["on", "off", "cycle"],
        Argument(metavar="on|off|cycle", case_sensitive=False, help="A cycle is off, then on."),
    ],
    off: Annotated[
        str | None, Option(metavar="TIME", help="How long a cycle stays off. Default: the bench's recovery.off.")
    ] = None,
    lab: options.Lab = None,
) -> None:
    """Switch the device's power through the bench's switch."""
    from labd.api.experiments.inputs import named_bench
    from labd.bench.power import switch_bench
    from labd.model.errors import InputError

    if off is not None and action != "cycle":
        raise InputError(f'--off: only "cycle" takes it. Remove it, or use: labd power {bench} cycle')
    off_s = options.seconds("--off", off)
    options.stop_on_sigterm()
    with named_bench(bench, lab) as definition:
        label = bench + " (simulated)" * definition.virtual
        switch_bench(definition, action, off_s, lambda message: print(f"{label}: {message}", flush=True))
        if definition.virtual:
            print("Each command has a simulated board of its own, so this leaves nothing changed.")
