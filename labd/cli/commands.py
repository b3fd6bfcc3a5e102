"""The list of commands, by job. A command's module is loaded only when it is run or listed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from labd.model.errors import InputError

JOBS = {
    "Measure": ("init", "check", "run", "measure", "resume", "extend", "rerun"),
    "Read results": ("list", "show", "compare", "history", "report", "export", "analyze"),
    "Use another program's log": ("energy", "import"),
    "Look after stored runs": ("note", "tag", "discard", "delete"),
    "Share benches": ("serve", "submit", "cancel", "reserve", "release"),
    "Set a bench up": ("scan", "monitor", "power", "calibrate"),
}
_NAMES = [name for names in JOBS.values() for name in names]
# Python keeps these two words for itself.
_FUNCTIONS = {"list": "list_runs", "import": "import_log"}


# Contexts, formatters and commands are `Any`, since their classes are click's or Typer's own, by Typer's version.
class _StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            self._refuse_repeats(ctx, args)
            return super().parse_args(ctx, list(args))
        except typer.Exit:
            raise
        except Exception as error:
            self._leave_no_earlier_pass(ctx, args, getattr(error, "format_message", error.__str__)())
            raise

    def _refuse_repeats(self, ctx: Any, args: list[str]) -> None:
        """Of an option that is given twice, the parser would keep the last in silence."""
        # Parsing is resilient while a shell completes a line.
        given = [] if ctx.resilient_parsing else self.make_parser(ctx).parse_args(list(args))[-1]
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                flag = max(option.opts, key=len)
                raise InputError(f"{flag} is given {count} times, but takes one value. Run labd once for each.")

    def _leave_no_earlier_pass(self, ctx: Any, args: list[str], refusal: str) -> None:
        """A CI server would read the last job's `--junit` file as this one's."""
        from labd.cli.ci_files import CiFiles

        lenient = self.context_class(self, resilient_parsing=True, ignore_unknown_options=True)
        junit = self.make_parser(lenient).parse_args(list(args))[0].get("junit")
        with suppress(InputError, OSError):
            if isinstance(junit, str) and Path(junit).is_file():
                with CiFiles(ctx.info_name, Path(junit), None):
                    raise InputError(refusal)


def _function(name: str) -> Any:
    word = _FUNCTIONS.get(name, name)
    return getattr(import_module(f"labd.cli.{word}"), word)


@cache
def _command(name: str) -> Any:
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name, cls=_StrictCommand)(_function(name))
    return typer.main.get_command(alone)


class _OnDemand(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name not in _NAMES:
            raise KeyError(name)
        return _command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


class CommandsByJob(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _OnDemand()  # type: ignore[assignment]

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_NAMES)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _NAMES))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), _first_sentence(name)) for name in names])


def _first_sentence(name: str) -> str:
    return " ".join((_function(name).__doc__ or "").split()).partition(". ")[0].removesuffix(".") + "."
