"""Keeps another program's power log as a run, on this host or through a daemon."""

import base64
import sys
from contextlib import nullcontext
from pathlib import Path

from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.import_options import LOG_TOO_LARGE, ImportOptions
from labd.model.upload_names import MOST_SENT_BYTES


def import_log(
    log: Path, console: Path | None, windows: Path | None, options: ImportOptions, db: str | None, url: str | None
) -> RunDocument:
    from labd.imports.request import ImportRequest

    # Also for a daemon, so that a wrong option is refused before the log is sent.
    request = ImportRequest.read(log, console, windows, options)
    if not url:
        from labd.imports.importer import import_run

        return import_run(request, db)
    from labd.api.runs.remote import RemoteRuns

    daemon, files, room = RemoteRuns(url), {}, MOST_SENT_BYTES
    for role, path in {"log": log, "console": console, "windows": windows}.items():
        if path:
            name, content = _read(path, room + 1, may_be_piped=role == "log")
            if (room := room - len(content)) < 0:
                raise InputError(f"{name}: {LOG_TOO_LARGE}")
            files[role] = {"name": name, "content": base64.b64encode(content).decode()}
    return daemon.import_log({**files, "options": options.model_dump(exclude_defaults=True)})


def _read(path: Path, most_bytes: int, may_be_piped: bool) -> tuple[str, bytes]:
    from labd.logs.log_format import name_of
    from labd.logs.wrapping import STANDARD_INPUT, check_source

    is_piped = may_be_piped and path == STANDARD_INPUT
    name = str(name_of(path) if is_piped else path).encode(errors="replace").decode()
    try:
        if may_be_piped:
            check_source(path)
        with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
            return name, file.read(most_bytes)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the name.") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
