"""Opens a power log with the installed format that recognises its content, or else as a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from labd.host.entry_points import in_order
from labd.logs.log import ColumnRole, Log, LogOptions
from labd.logs.log_format import LogFile, LogFormat, RowKind, Rows, name_of
from labd.logs.stream import make_log
from labd.logs.table.reader import AnyTable
from labd.logs.text_blocks import with_encoding_advice
from labd.logs.units import fixed_voltage
from labd.model.errors import InputError
from labd.model.text import printable
from labd.spec.spelling import suggest


def open_log(source: Path | LogFile, options: LogOptions) -> Log:
    """Reads only as much as it takes to know the columns. Raises InputError."""
    notes: list[str] = []
    file = source if isinstance(source, LogFile) else open_file(source)
    try:
        log_format = format_named(options.format) if options.format else _format_of(file, notes)
        return _read(log_format, file, replace(options, format=None), [*file.notes, *notes])
    except InputError as error:
        raise InputError(printable(" ".join([with_encoding_advice(str(error)), *file.notes, *notes]))) from None


def open_file(path: Path, most_unpacked: int | None = None) -> LogFile:
    """Raises InputError."""
    try:
        return LogFile(path, most_unpacked)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the name.") from None
    except ValueError as error:
        raise InputError(printable(f"{name_of(path)}: {error}")) from None


def installed_formats(notes: list[str]) -> dict[str, LogFormat]:
    """By name, in the order in which they may claim a file. Adds a note for each that cannot be loaded."""
    found: dict[str, LogFormat] = {}
    for entry in in_order("format"):
        with _passing_over(entry.name, notes):
            log_format = entry.load()()
            if not isinstance(log_format.title, str):
                raise TypeError("its title is no text")
            found.setdefault(entry.name, log_format)
    return found | {"table": AnyTable()}


def format_named(typed: str) -> LogFormat:
    """By its name or its title, in any case. Raises InputError."""
    formats = installed_formats(notes := list[str]())
    for name, log_format in formats.items():
        if typed.strip().casefold() in (name.casefold(), log_format.title.casefold()):
            return log_format
    raise InputError(" ".join([f'--format: there is no format "{typed}". {suggest(typed, formats)}', *notes]))


def _format_of(file: LogFile, notes: list[str]) -> LogFormat:
    """Adds a note for each format that is passed over."""
    claims = []
    for name, candidate in installed_formats(notes).items():
        with _passing_over(name, notes):
            claims += [candidate] * bool(candidate.recognises(file))
    first, *others = claims
    for other in others[:-1]:  # the last is the table, which takes anything
        notes.append(f'It is read as "{first.title}", though the format "{other.title}" recognises it too.')
    return first


@contextmanager
def _passing_over(name: str, notes: list[str]) -> Iterator[None]:
    """A broken plug-in must not keep other logs from being read."""
    try:
        yield
    except (Exception, SystemExit) as error:
        notes.append(f'The format "{name}" is broken, and was not tried: {error!r}. Mend or uninstall its package.')


def _read(log_format: LogFormat, file: LogFile, options: LogOptions, notes: list[str]) -> Log:
    def checked(rows: Callable[[], Iterator[Rows]]) -> Iterator[Rows]:
        with _blaming(log_format, file):
            yield from map(Rows.checked, rows())

    with _blaming(log_format, file):
        own = log_format.read(file, without_kind := replace(options, kind=None))
        if own.kind not in get_args(RowKind):
            raise TypeError(f"kind is {own.kind!r}, and not one of {get_args(RowKind)}")
        unused = [flag for flag, value in vars(without_kind).items() if value and flag not in log_format.takes]
        if options.voltage and "voltage" in unused and own.current == "alone":
            unused.remove("voltage")
            volts = fixed_voltage(options.voltage)
            own = replace(own, supply_v=volts, used=[*own.used, ColumnRole("voltage", None, f"{volts:g} V, as given")])
        said = [*notes, *own.notes, *(f"--{flag} is not used, since this format does not take it." for flag in unused)]
    is_energy = bool({own.kind, *(each.role for each in own.used if own.is_gapless)} & {"counter", "energy"})
    if is_energy and options.kind not in (None, "mean"):
        said.append(f"--kind {options.kind} is not used, since each row gives the energy of its whole interval.")
    elif not is_energy and options.kind not in (None, own.kind):
        own = replace(own, kind=options.kind or own.kind, first_length_s=None, is_gapless=False)
    rows, pins = partial(checked, own.rows), partial(checked, own.pins) if own.pins else None
    return make_log(file.name, log_format.title, replace(own, rows=rows, pins=pins, notes=said))


@contextmanager
def _blaming(log_format: LogFormat, file: LogFile) -> Iterator[None]:
    """A ValueError is the file's fault. Any other exception is the format's."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"{file}: {error}") from None
    except Exception as error:
        seen = f'the format "{log_format.title}" ({type(log_format).__module__}) failed on it: {error!r}'
        raise InputError(f"{file}: {seen}. Report that to the authors of its package.") from None
