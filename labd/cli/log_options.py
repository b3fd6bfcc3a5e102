"""The options that say how to read another program's power log. Imports stay light here."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from labd.cli.options import reading
from labd.model.errors import InputError

if TYPE_CHECKING:
    from labd.logs.energy import EnergyQuestion


def _list_formats(asked: bool) -> None:
    if asked:
        from labd.cli.output import print_warnings
        from labd.logs.reader import installed_formats
        from labd.model.text import printable

        formats = installed_formats(notes := list[str]())
        for name, each in formats.items():
            print(printable(f"{name:{max(map(len, formats))}}  {each.reads or each.title}".replace("`", "")))
        print_warnings(notes)
        raise Exit


Time = Annotated[
    str | None,
    Option(metavar="COL", help="The column of times. COL is a name or a number from 1, then :UNIT if needed."),
]
Power = Annotated[
    str | None, Option(metavar="COL", help="The column of power, such as 3 or P:mW, or a program's name for a rail.")
]
Current = Annotated[str | None, Option(metavar="COL", help="The column of current.")]
Voltage = Annotated[str | None, Option(metavar="COL|VOLTS", help="The column of voltage, or a fixed one such as 3.3V.")]
Counter = Annotated[str | None, Option(metavar="COL", help="The column with a running total of energy.")]
Energy = Annotated[str | None, Option(metavar="COL", help="The column with the energy of each row's interval.")]
Format = Annotated[
    str | None, Option("--format", metavar="NAME", help="Read the log as this format, whatever it looks like.")
]
ListFormats = Annotated[
    bool, Option("--list-formats", is_eager=True, callback=_list_formats, help="Name the formats that labd reads.")
]
Where = Annotated[list[str] | None, Option(metavar="COL=VALUE", help="Read only the rows with this value. May repeat.")]
Kind = Annotated[
    Literal["instant", "mean", "unknown"] | None,
    Option(
        metavar="instant|mean|unknown",
        case_sensitive=False,
        help="Whether a row is a reading at its time, or the mean over the interval that ends at its time.",
    ),
]
Idle = Annotated[
    str | None, Option(metavar="A:B", help="Subtract the mean power from second A to second B of the log.")
]
IdlePower = Annotated[str | None, Option(metavar="W", help="Subtract this power, such as 0.86W.")]
Ops = Annotated[
    str | None, Option(metavar="N", help="The operations done in the window, or in a span that states none.")
]


def question(
    start: str | None, stop: str | None, idle: str | None, watts: str | None, ops: str | None
) -> "EnergyQuestion":
    from labd.logs.energy import EnergyQuestion

    if idle is not None and watts is not None:
        raise InputError("--idle and --idle-power both give the idle power. Give one.")
    window = _amount("--from", start or "0", "s"), math.inf if stop is None else _amount("--to", stop, "s")
    if window[0] >= window[1]:
        raise InputError(
            f"--to: {window[1]:g} s is not after --from, {window[0]:g} s. Both count from the first sample."
        )
    stretch = None
    if idle is not None:
        if idle.count(":") != 1:
            raise InputError(f'--idle: "{idle}" is not of the form A:B. Write it like 0:10, or use --idle-power.')
        first, last = idle.split(":")
        stretch = _amount("--idle", first or "0", "s"), _amount("--idle", last, "s")
        if stretch[0] >= stretch[1]:
            raise InputError(f'--idle: in "{idle}", the end is not after the start. Write it like 0:10.')
    operations = None if ops is None else _amount("--ops", ops, "")
    if operations is not None and operations < 1e-9:
        raise InputError("--ops: there must be more than 0 operations.")
    return EnergyQuestion(*window, stretch, None if watts is None else _amount("--idle-power", watts, "W"), operations)


def _amount(flag: str, typed: str, unit: str) -> float:
    """A bare number is in `unit`."""
    from labd.model.quantities import number, parse, split

    with reading(flag):
        value = parse(typed, unit) if unit and split(typed)[1] else number(typed.strip())
    if not 0 <= value < 1e18:
        raise InputError(f'{flag}: "{typed}" is {"negative" if value < 0 else "too large"}. Give a number from 0 up.')
    return value
