"""The `labd` command."""

import errno
import gc
import os
import sys
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from labd.cli.analyze import analyze
from labd.cli.calibrate import calibrate
from labd.cli.cancel import cancel
from labd.cli.check import check
from labd.cli.compare import compare
from labd.cli.delete import delete
from labd.cli.each_option_once import EachOptionOnce
from labd.cli.encoding import restart_unless_utf8
from labd.cli.energy import energy
from labd.cli.export import export
from labd.cli.import_log import import_log
from labd.cli.init import init
from labd.cli.list import list_runs
from labd.cli.measure import measure
from labd.cli.monitor import monitor
from labd.cli.power import power
from labd.cli.report import report
from labd.cli.resume import resume
from labd.cli.run import run
from labd.cli.scan import scan
from labd.cli.serve import serve
from labd.cli.show import show
from labd.cli.submit import submit
from labd.model.errors import InputError, LabdError
from labd.runner.process.start import runner_loading

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    # Help drawn by rich takes three times as long to appear, and its tracebacks would show secrets.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
command = partial(app.command, cls=EachOptionOnce)
command()(init)
command()(check)
command()(run)
command()(measure)
command()(resume)
command("list")(list_runs)
command()(show)
command()(compare)
command()(report)
command()(export)
command()(analyze)
command()(energy)
command("import")(import_log)
command()(delete)
command()(serve)
command()(submit)
command()(cancel)
command()(monitor)
command()(power)
command()(calibrate)
command()(scan)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"labd {version('labd')}")
        raise typer.Exit


@app.callback()
def _labd(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure the joules that an operation costs on a real device."""


def _may_measure_here(words: list[str]) -> bool:
    """A guess, made before the slower work of parsing. A wrong one costs only time."""
    is_elsewhere = "LABD_URL" in os.environ or any(word.startswith(("--url", "--help")) for word in words)
    return words[:1] in (["run"], ["measure"], ["resume"]) and not is_elsewhere


def main() -> None:
    restart_unless_utf8()
    # At Python's usual 700, a tenth of the start and more of a large run's document go on searching for garbage.
    gc.set_threshold(50_000)
    try:
        try:
            with runner_loading(wanted=_may_measure_here(sys.argv[1:])):
                app(prog_name="labd")
        finally:
            with suppress(BrokenPipeError):
                sys.stdout.flush()
    except LabdError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except UnicodeEncodeError as error:
        print(f"{error.object[:200]!a} is not UTF-8 text. Rename it, or type it in a UTF-8 terminal.", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if error.filename is None and error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        # Or Python would try again, on its way out, to write what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"{error.filename or 'the output'}: {error.strerror}. Mend that, or name another place.", file=sys.stderr)
        sys.exit(2)
