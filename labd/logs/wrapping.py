"""Gets a log out of what it came in: a pipe, a gzip file, a zip archive or a workbook."""

import csv
import gzip
import lzma
import shutil
import sys
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import IO

from labd.logs import stpm

STANDARD_INPUT = Path("-")
MOST_UNPACKED_BYTES = 16 * 2**30
PPK2_SAMPLES = "session.raw"
"""An archive with this file is a Nordic `.ppk2`. It stays packed, since an hour of it unpacks to 2 GB."""
_MOST_LISTED = 5


def unwrapped(path: Path, scratch: Path, notes: list[str], most_bytes: int | None) -> Path:
    """The plain file itself, or a copy in `scratch`, since a log is read more than once. Raises ValueError."""
    most_bytes = most_bytes or MOST_UNPACKED_BYTES
    check_source(path)
    if path == STANDARD_INPUT:
        path = _copied(sys.stdin.buffer, scratch / "piped", most_bytes)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copied(pipe, scratch / "piped", most_bytes)
    if _begins(path, b"\x1f\x8b"):
        path = _from_gzip(path, scratch / "unpacked", most_bytes)
    for name in "member", "inner":  # the one file of an archive may be a workbook or a .ppk2
        if _begins(path, b"PK\x03\x04"):
            path = _from_zip(path, scratch / name, notes, most_bytes)
    if tarfile.is_tarfile(path) and not _begins(path, bytes(512)):
        raise ValueError("it is a tar archive. Unpack it, and name the logs in it.")
    return path


def check_source(path: Path) -> None:
    """Raises ValueError."""
    if path.is_dir():
        raise ValueError("it is a folder. Name the logs in it.")
    if path == STANDARD_INPUT and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("nothing is piped in. Pipe a log into labd, or name its file.")


@contextmanager
def refusing_damaged_zip() -> Iterator[None]:
    """Raises ValueError."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError) as error:
        seen = f"it is a zip archive that is cut off, damaged or locked ({str(error)[:100] or 'it ends early'})"
        raise ValueError(f"{seen}. Copy or save it again, or unpack it yourself.") from None


def _begins(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _copied(source: IO[bytes] | gzip.GzipFile, target: Path, most_bytes: int) -> Path:
    return _written(iter(lambda: source.read(2**20), b""), target, most_bytes)


def _written(blocks: Iterable[bytes], target: Path, most_bytes: int) -> Path:
    room = min(most_bytes, shutil.disk_usage(target.parent).free // 2)
    with target.open("wb") as file:
        for data in blocks:
            file.write(data)
            if file.tell() > room:
                raise ValueError(
                    f"it is over {room / 2**30:.3g} GiB, too large to copy. Split it, or read it unpacked."
                )
    return target


def _from_gzip(path: Path, target: Path, most_bytes: int) -> Path:
    try:
        with gzip.open(path) as packed:
            return _copied(packed, target, most_bytes)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"it is a gzip file that is cut off or damaged ({error}). zcat saves what is left.") from None


def _from_zip(path: Path, target: Path, notes: list[str], most_bytes: int) -> Path:
    with refusing_damaged_zip(), zipfile.ZipFile(path) as archive:
        is_ppk2 = PPK2_SAMPLES in archive.namelist()
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            mend = "Export a part of it as CSV in the Power Profiler app." if is_ppk2 else "Unpack the log yourself."
            raise ValueError(f"it unpacks to over the limit of {most_bytes / 2**30:.3g} GiB. {mend}")
        if is_ppk2:
            return path
        if "xl/workbook.xml" in archive.namelist():
            return _from_workbook(path, target, notes, most_bytes)
        if parts := stpm.raw_files(archive):
            notes.append(stpm.NOTE)
            return _written(stpm.joined(archive, parts), target, most_bytes)
        if "mimetype" in archive.namelist():
            raise ValueError("it is an OpenDocument file. Save its table as .xlsx or CSV.")
        # macOS adds a hidden file for each one that it packs.
        names = [name for name in archive.namelist() if not name.endswith("/") and Path(name).name[:1] != "."]
        if len(names) != 1:
            listed = ", ".join(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
            raise ValueError(f"the archive holds {len(names)} files ({listed}). Unpack it, and name the logs.")
        with archive.open(names[0]) as member:
            return _copied(member, target, most_bytes)


def _from_workbook(path: Path, target: Path, notes: list[str], most_bytes: int) -> Path:
    from openpyxl import load_workbook

    with path.open("rb") as packed, target.open("w", encoding="utf-8", newline="") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about styles and extensions
        try:
            first, *others = load_workbook(packed, read_only=True, data_only=True).worksheets
            first.reset_dimensions()  # some programs state too few rows
            _write_rows(first.iter_rows(values_only=True), file, most_bytes)
        except OSError:
            raise
        except Exception as error:  # openpyxl lets out whatever its parsers raise
            raise ValueError(f"it is a workbook that cannot be read ({error}). Save its table as CSV.") from None
    if others:
        notes.append(f'Only the first of its {len(others) + 1} sheets is read, "{first.title}".')
    return target


def _write_rows(rows: Iterable[tuple[object, ...]], file: IO[str], room: int) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for row in rows:
        cells = list(map(_as_text, row))
        if (room := room - sum(map(len, cells)) - len(cells) - 1) < 0:
            raise ValueError("its table is too large")
        if any(cells[1:]):
            writer.writerow(cells)
        else:  # a line of text that was pasted whole
            file.write("".join(cells) + "\n")


def _as_text(value: object) -> str:
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value)
