"""Opens a power log of any kind. What it holds decides how it is read, never what it is called."""

from dataclasses import replace
from pathlib import Path

from labd.logs.formats.energyrunner import read_energyrunner, sample_rate
from labd.logs.formats.powerz import SQLITE, read_powerz
from labd.logs.formats.ptdaemon import labelled
from labd.logs.formats.unreadable import refuse_other_text
from labd.logs.formats.wattsup import is_wattsup, read_wattsup
from labd.logs.log import Log, LogOptions
from labd.logs.stream import Format, make_log
from labd.logs.table.layout import find_layout
from labd.logs.table.reader import read_table
from labd.logs.text_blocks import blocks
from labd.logs.times.time_column import fixed_interval
from labd.model.errors import InputError
from labd.model.samples import SampleKind
from labd.model.text import printable

_HEAD = 2**18
_MOST_NOT_TEXT = 0.2


def open_log(path: Path, choices: LogOptions) -> Log:
    """Reads only as much as it takes to know the columns. Raises InputError."""
    try:
        if not path.is_file():
            path.stat()
            mend = "Name the logs in it." if path.is_dir() else "A log is read twice, so save it first."
            raise InputError(f"{path}: it is {'a folder' if path.is_dir() else 'not a plain file'}. {mend}")
        return make_log(path, _of_kind(_format(path, replace(choices, kind=None)), choices.kind))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the name.") from None
    except InputError as error:
        raise InputError(printable(str(error))) from None


def _format(path: Path, choices: LogOptions) -> Format:
    with path.open("rb") as file:
        start = file.read(len(SQLITE))
    if start == SQLITE:
        return _without_columns(read_powerz(path), choices)
    if rate := sample_rate(start):
        return _without_columns(read_energyrunner(path, rate), choices)
    head = next(blocks(path, _HEAD), "")
    if not head.strip():
        raise InputError(f"{path}: the file is empty. Check that the program which logs has saved it.")
    # A crash can leave a run of NULs after good rows.
    begins = head.rstrip("\0")[:4096] or head
    if len(begins) - len(printable(begins).replace("\ufffd", "")) > _MOST_NOT_TEXT * len(begins):
        mend = "If it is a spreadsheet, an archive or UTF-16, save its table as CSV in UTF-8."
        raise InputError(f"{path}: it is not a power log: neither UTF-8 text nor a format that labd reads. {mend}")
    if is_wattsup(head):
        interval = fixed_interval(choices.time)
        return _without_columns(read_wattsup(path, interval), replace(choices, time=None) if interval else choices)
    try:
        refuse_other_text(head)
        layout = find_layout(head)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    ptdaemon = labelled(layout)
    return read_table(path, ptdaemon or layout, choices, "PTDaemon" if ptdaemon else "table")


def _of_kind(found: Format, kind: SampleKind | None) -> Format:
    if kind is None:
        return found
    if found.values == "counter":
        unused = f"--kind {kind} is not used, since a counter's rise is the energy of its whole interval."
        return replace(found, notes=found.notes + [unused] * (kind != "mean"))
    return replace(found, values=kind)


def _without_columns(found: Format, choices: LogOptions) -> Format:
    unused = [
        f"--{flag} is not used, since this format leaves no choice." for flag, value in vars(choices).items() if value
    ]
    return replace(found, notes=found.notes + unused)
