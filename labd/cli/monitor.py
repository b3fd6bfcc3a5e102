from typing import Annotated

from typer import Option

from labd.cli import options

_PANEL_EVERY_S, _LINE_EVERY_S = 0.5, 1.0


def monitor(
    bench: options.BenchName,
    length: Annotated[
        str | None, Option("--for", "--duration", metavar="TIME", help="Stop after this long. Default: at Ctrl-C.")
    ] = None,
    every: Annotated[
        str | None, Option(metavar="TIME", help="The time between updates. Default: 0.5s on a terminal, else 1s.")
    ] = None,
    lab: options.Lab = None,
) -> None:
    """Show a bench's readings as they come. Nothing is stored."""
    import asyncio

    from rich.console import Console

    from labd.api.experiments.inputs import named_bench
    from labd.cli.readings import PanelDisplay, PlainDisplay
    from labd.runner.monitor import watch

    console = Console()
    is_live = console.is_terminal and not console.is_dumb_terminal
    length_s = options.seconds("--for", length)
    every_s = options.seconds("--every", every, least=0.1) or (_PANEL_EVERY_S if is_live else _LINE_EVERY_S)
    options.stop_on_sigterm()
    with named_bench(bench, lab) as definition:
        title = bench + " (simulated)" * (definition.virtual or bool(definition.settings.device.simulator))
        with PanelDisplay(title, console) if is_live else PlainDisplay(title) as display:
            asyncio.run(watch(definition, every_s, length_s, display.show))
