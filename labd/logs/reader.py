"""Opens a power log with the installed format that recognises its content, or else as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import get_args

from labd.logs.log import Log, LogOptions
from labd.logs.log_format import LogFile, LogFormat, RowKind, Rows
from labd.logs.stream import make_log
from labd.logs.table.reader import AnyTable
from labd.logs.text_blocks import with_encoding_advice
from labd.model.errors import InputError
from labd.model.text import printable


def open_log(path: Path, options: LogOptions) -> Log:
    """Reads only as much as it takes to know the columns. Raises InputError."""
    notes: list[str] = []
    try:
        if not path.is_file():
            path.stat()
            mend = "Name the logs in it." if path.is_dir() else "A log is read twice, so save it first."
            raise InputError(f"{path}: it is {'a folder' if path.is_dir() else 'not a plain file'}. {mend}")
        file = LogFile(path)
        return _read(_format_of(file, notes), file, options, notes)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the name.") from None
    except InputError as error:
        raise InputError(printable(" ".join([with_encoding_advice(str(error)), *notes]))) from None


def _format_of(file: LogFile, notes: list[str]) -> LogFormat:
    """Adds a note for each format that is passed over."""
    claims: list[tuple[str, LogFormat]] = []
    for entry in sorted(entry_points(group="labd.formats"), key=_precedence):
        try:
            if (candidate := entry.load()()).recognises(file):
                claims.append((f'"{candidate.title}"', candidate))
        except (Exception, SystemExit) as error:  # a broken plug-in must not keep other logs from being read
            seen = f'The format "{entry.name}" ({entry.value}) is broken, and was not tried: {error!r}'
            notes.append(f"{seen}. Mend or uninstall its package.")
    for title, _ in claims[1:]:
        notes.append(f"It is read as {claims[0][0]}, though the format {title} recognises it too.")
    return claims[0][1] if claims else AnyTable()


def _precedence(entry: EntryPoint) -> tuple[bool, str, str]:
    """Outside packages come first, so that a format which labd gains later changes nothing for their users."""
    return entry.module.startswith("labd."), entry.name, entry.value


def _read(log_format: LogFormat, file: LogFile, options: LogOptions, notes: list[str]) -> Log:
    def rows() -> Iterator[Rows]:
        with _blaming(log_format, file):
            yield from map(Rows.checked, own.rows())

    with _blaming(log_format, file):
        own = log_format.read(file, without_kind := replace(options, kind=None))
        if own.kind not in get_args(RowKind):
            raise TypeError(f"kind is {own.kind!r}, and not one of {get_args(RowKind)}")
        unused = [flag for flag, value in vars(without_kind).items() if value and flag not in log_format.takes]
        said = [*notes, *own.notes, *(f"--{flag} is not used, since this format does not take it." for flag in unused)]
    if own.kind == "counter" and options.kind not in (None, "mean"):
        said.append(f"--kind {options.kind} is not used, since a counter's rise is the energy of its whole interval.")
    kind = own.kind if own.kind == "counter" else options.kind or own.kind
    return make_log(file.path, log_format.title, replace(own, rows=rows, kind=kind, notes=said))


@contextmanager
def _blaming(log_format: LogFormat, file: LogFile) -> Iterator[None]:
    """A ValueError is the file's fault. Any other exception is the format's."""
    try:
        yield
    except (InputError, OSError):
        raise
    except ValueError as error:
        raise InputError(f"{file.path}: {error}") from None
    except Exception as error:
        seen = f'the format "{log_format.title}" ({type(log_format).__module__}) failed on it: {error!r}'
        raise InputError(f"{file.path}: {seen}. Report that to the authors of its package.") from None
