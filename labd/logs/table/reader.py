import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from labd.logs.log import ColumnRole, Finding, LogOptions, TimeOrigin
from labd.logs.log_format import LogContents, LogFile, LogFormat, Rows
from labd.logs.table.header import LogColumn
from labd.logs.table.layout import TableLayout, find_layout
from labd.logs.table.numbers import either_way
from labd.logs.table.pandas_blocks import TOO_NARROW, TOO_WIDE
from labd.logs.table.power_choice import candidates, choose
from labd.logs.table.power_columns import MAINS_V, PowerColumns, in_si, level
from labd.logs.table.row_widths import absent_note
from labd.logs.table.several_series import refuse_several_series
from labd.logs.table.sheet import Sheet
from labd.logs.table.unit_check import PLAUSIBLE, check_scale
from labd.logs.table.unnamed_power import all_whole_between_commas
from labd.logs.times.time_column import TimeColumn, find_timing
from labd.logs.units import unknown_prefix
from labd.model.errors import InputError
from labd.model.flags import Doubt, Flag
from labd.model.text import count

_SURGE = 1.5
_SPARSE = 0.3  # of the rows; where more are blank, the column is filled less often than the others
_JSON = re.compile(r'\s*(\[?\s*\{\s*"|"[^"]*"\s*:\s*[-"0-9tfn\[{]|[\[\]{},]+\s*$)')
_TEGRASTATS = re.compile(r"\bRAM [0-9]+/[0-9]+MB\b")
_RAIL = re.compile(r"\b((?:VDD|VIN|POM)\w*) [0-9]+(?:mW)?/[0-9]")
_LOOKED_AT = 2000
# A run of NULs counts once, since a crash can leave one among good rows.
_CONTROL, _MOST_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]|\0+"), 0.05


class AnyTable(LogFormat):
    """Reads any program's table by its header and its values. It gets each file that no other format recognises."""

    title = "table"
    takes = ("time", "power", "current", "voltage", "counter", "where")

    def recognises(self, file: LogFile) -> bool:
        return True

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        _refuse_unless_table(file.head)
        return read_table(file.path, find_layout(file.head), options)


def read_table(path: Path, layout: TableLayout, choices: LogOptions) -> LogContents:
    sheet = Sheet(path, layout, choices.where)
    timing = find_timing(sheet, choices.time)
    if layout.has_header or choices != LogOptions() or not all_whole_between_commas(sheet):
        refuse_several_series(sheet, timing)
    timing, source = check_scale(sheet, timing, _choose(sheet, timing, choices))
    _refuse_decimals_as_cells(sheet, source.reading)
    notes = [*timing.notes, *source.notes, *_marks(sheet, [*timing.columns, *source.columns])]
    notes += absent_note(layout.columns, layout.rows, layout.widths)
    if layout.passed:
        notes.append(f"Values above the header are left out: {count(layout.passed, 'line')}.")
    is_counter = source.reading.role == "counter"
    is_held = not is_counter and any("changed" in column.words for column in timing.columns)
    if is_held:
        notes.append(f"{timing.label} says when the value changed, so each value is held until the next.")
    spelling = timing.spelling
    used = [ColumnRole("time", timing.label or None, spelling.name)]
    used += [ColumnRole(column.read_as.role, column.label, column.read_as.symbol) for column in source.columns]
    if isinstance(source.voltage, float):
        used.append(ColumnRole("voltage", None, f"{source.voltage:g} V, as given"))
    return LogContents(
        used,
        lambda: _rows(sheet, timing, source),
        "counter" if is_counter else "held" if is_held else "unknown",
        source.reading.read_as.factor,
        TimeOrigin(0, spelling.absolute, spelling.zoned, spelling.unit),
        f"--time {timing.columns[0].index + 1}" if timing.columns else "",
        notes,
        _implausible(sheet, source),
    )


def _rows(sheet: Sheet, timing: TimeColumn, source: PowerColumns) -> Iterator[Rows]:
    reading, voltage, read_times = source.reading, source.voltage, timing.reader()
    factor = 1.0 if reading.role == "counter" else reading.read_as.factor
    factor *= voltage.read_as.factor if isinstance(voltage, LogColumn) else voltage or 1.0
    mains = next((each for each in candidates(sheet, "voltage")[:1] if level(in_si(sheet, each)) > MAINS_V), None)
    is_sparse = sheet.sample[reading.index][np.isfinite(timing.seconds)].isna().mean() > _SPARSE
    wanted = [each.index for each in (*timing.columns, *source.columns, *filter(None, [mains]))]
    for part in sheet.parts(wanted, timing.texts):
        frame = part.frame.dropna(subset=[reading.index]) if is_sparse and timing.columns else part.frame
        times, values = read_times(frame), sheet.numbers(reading, frame[reading.index]) * factor
        if isinstance(voltage, LogColumn):
            with np.errstate(invalid="ignore", over="ignore"):
                values *= sheet.numbers(voltage, frame[voltage.index])
        lines = frame.index.to_numpy()
        odd = ragged = lines[:0]
        if marks := [frame[each].notna().to_numpy() for each in (TOO_WIDE, TOO_NARROW) if each in frame]:
            # A line of words is no row, however many cells it has.
            is_ragged = np.any(marks, axis=0) & ~(np.isnan(times) & np.isnan(values))
            times, values = np.where(is_ragged, np.nan, times), np.where(is_ragged, np.nan, values)
            ragged = lines[is_ragged]
        if mains:
            is_surge = sheet.numbers(mains, frame[mains.index]) > _SURGE * np.nanmedian(sheet.values(mains))
            odd = lines[is_surge & np.isfinite(times)]
        yield Rows(times, values, lines, part.cut_line, odd, ragged)


def _choose(sheet: Sheet, timing: TimeColumn, choices: LogOptions) -> PowerColumns:
    """A unit in the rows outranks the header's, so one that is needed and cannot be read is not passed over."""
    words = " ".join(map(str, pd.unique(sheet.sample.select_dtypes(exclude="number").to_numpy().ravel())))
    problem = 'labd cannot use the unit "{}" in its rows. Write u for µ.'
    try:
        source = choose(sheet, timing, choices)
    except InputError as error:
        raise InputError(f"{error} {problem.format(unit)}") if (unit := unknown_prefix(words)) else error from None
    for column in [each for each in source.columns if not each.typed]:
        if unit := unknown_prefix(words, column.role):
            raise InputError(f"{sheet.path}: {problem.format(unit)}")
    return source


def _refuse_decimals_as_cells(sheet: Sheet, reading: LogColumn) -> None:
    """Under as many names, the halves of `2,050` show only by the leading 0."""
    padded = next((cell for cell in sheet.first_cells(reading) if re.fullmatch("0[0-9]+", cell)), None)
    if padded and not reading.typed and all_whole_between_commas(sheet):
        seen = f'"{padded}" is ambiguous: it may be the decimals of the cell before, if commas set off both'
        mend = f"Save the file with decimal points, or give {reading.flag(reading.read_as.symbol)} if it is right."
        raise InputError(f"{sheet.path}: {reading.label}: {seen}. {mend}")


def _marks(sheet: Sheet, columns: list[LogColumn]) -> Iterator[str]:
    """Says how a number such as 1,234 is read, unless the file plainly uses that mark for decimals."""
    layout = sheet.layout
    for column, mark in product(columns, ",."):
        own = sheet.first_cells(column)
        if mark == layout.mark or not (cell := either_way(own, mark)):
            continue
        has_hundreds = any(re.fullmatch("-?[1-9][0-9]{2}", each) for each in own)
        if layout.mark:
            whole = cell.replace(mark, "")
            yield f'In {column.label}, "{cell}" is read as {whole}, since other cells show the decimal mark.'
        elif has_hundreds or (mark == "," and not layout.shows_mark and layout.separator != ";"):
            seen = f'"{cell}" is ambiguous, as its "{mark}" may set off thousands or decimals'
            mend = "Save the file with no thousands separators, and with other than three decimals."
            raise InputError(f"{sheet.path}: {column.label}: {seen}. {mend}")
        elif mark == "," or layout.separator == ";":
            yield f'In {column.label}, "{cell}" is read as having three decimals, not as thousands.'


def _implausible(sheet: Sheet, source: PowerColumns) -> list[Finding]:
    findings = []
    for column in source.columns:
        unit, size = column.read_as, level(sheet.values(column))
        if unit.role in ("current", "voltage") and not column.typed and size * unit.factor > PLAUSIBLE[unit.role][1]:
            seen = f"{column.label} reads about {size:.4g} {unit.symbol}, more than a meter on a bench carries"
            findings.append(Finding(Doubt(Flag.IMPLAUSIBLE, f"{seen}: give its unit with {column.flag('UNIT')}.")))
    return findings


def _refuse_unless_table(head: str) -> None:
    """Raises ValueError if a file that begins so is something else, and says how to make a table of it."""
    if not head.strip():
        raise ValueError("the file is empty. Check that the program which logs has saved it.")
    if len(_CONTROL.findall(head[:4096])) > _MOST_CONTROL * len(head[:4096]):
        mend = "If it is a spreadsheet, an archive or UTF-16, save its table as CSV in UTF-8."
        raise ValueError(f"it is not a power log: neither UTF-8 text nor a format that labd reads. {mend}")
    lines = [line[:4096] for line in head.split("\n", _LOOKED_AT)[:_LOOKED_AT] if line.strip()]
    if 2 * sum(bool(_JSON.match(line)) for line in lines) > len(lines):
        rows = ".[] | " * head.lstrip().startswith("[")
        raise ValueError(
            "it is JSON, and labd reads tables. Make one, with your own keys and units: "
            f"(echo time_s,power_w; jq -r '{rows}[.time, .power] | @csv' FILE) > log.csv"
        )
    if 2 * sum(bool(_TEGRASTATS.search(line)) for line in lines) > len(lines):
        if not (rails := list(dict.fromkeys(_RAIL.findall(head[:4096])))):
            raise ValueError("it is tegrastats' output, with no power rail in it. Run tegrastats with sudo.")
        raise ValueError(
            f"it is tegrastats' output, and labd reads tables. Make one of a rail ({', '.join(rails)}): "
            f"(echo power_mw; sed -nE 's/.* {rails[0]} ([0-9]+).*/\\1/p' FILE) > log.csv. "
            "Then give tegrastats' interval, such as --time 1s."
        )
