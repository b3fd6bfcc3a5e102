"""Writes an export, and keeps one run's files from mixing with another's."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field, ValidationError

from labd.host.hints import needs_extra
from labd.model.errors import InputError
from labd.model.result import Result, serialised
from labd.model.upload_names import sent_name, stays_inside
from labd.queries.stored_run import StoredRun
from labd.report.chosen_table import TableChoice
from labd.report.export import markup
from labd.report.export.package import package_writers
from labd.report.export.sheets import Batches, sheets, write_csv, write_parquet
from labd.report.functions import folded_stacks
from labd.spec.spelling import suggest

FORMATS = ("csv", "json", "parquet", "md", "tex", "folded", "downloads", "db", "package")
MANIFEST = "labd-export.json"

_ALIASES = {"markdown": "md", "latex": "tex"}

Writer = Callable[[Path], object]


class _Manifest(Result):
    id: int
    created_at_ns: int
    status: str
    span_count: int
    simulated: bool
    files: list[str]
    method: int | None = None
    """That of its figures, which `labd analyze --save` may change."""
    remarks: list[str] = Field(default_factory=list)
    """Its discards and notes. Files that were written before one of them are out of date."""


def choose_formats(typed: Sequence[str]) -> list[str]:
    """None typed means all that can be written here."""
    asked = [_ALIASES.get(word, word) for each in typed for word in map(str.strip, each.lower().split(","))]
    for word in asked:
        if word not in FORMATS:
            raise InputError(f'--format: there is no format "{word}". {suggest(word, FORMATS)}')
    if find_spec("pyarrow"):
        return asked or list(FORMATS)
    if "parquet" in asked:
        raise InputError(needs_extra("--format: Parquet", "parquet"))
    return asked or [each for each in FORMATS if each != "parquet"]


def export(
    run: StoredRun,
    folder: Path,
    formats: Collection[str],
    energy_unit: str | None = None,
    *,
    force: bool = False,
    choice: TableChoice | None = None,
) -> list[str]:
    """Gives the paths written. Nothing in the folder changes until all of them are ready."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, but an export is a folder of several. Name a folder.")
    writers = _writers(run, formats, energy_unit, choice)
    now = _Manifest(**vars(run.run), created_at_ns=run.run.created_at, span_count=len(run.document.spans), files=[])
    now.remarks = [f"trial {each.trial}: {each.discarded}" for each in run.document.trials if each.discarded]
    now.remarks += [note.text for note in run.document.notes]
    before = _manifest(folder)
    is_same_run = before and (before.id, before.created_at_ns) == (now.id, now.created_at_ns)
    earlier = set(filter(stays_inside, before.files if before else ()))
    if not force:
        if before and not is_same_run:
            raise InputError(f"{folder} holds the export of another run. Choose another folder, or add --force.")
        for name in (*writers, *(() if before else [MANIFEST])):
            if name not in earlier and (folder / name).exists():
                raise InputError(f"{folder / name} exists already. Choose another folder, or add --force.")
    kept = earlier if before and before.model_copy(update={"files": []}) == now else set()
    now.files = sorted(kept | set(writers))
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".labd-") as scratch:
        drafts = {name: Path(scratch, str(at)) for at, name in enumerate(writers)}
        for name, draft in drafts.items():
            writers[name](draft)
        for name in earlier - kept:
            (folder / name).unlink(missing_ok=True)
        _write_json(now, folder / MANIFEST)
        for name, draft in drafts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(folder / name)
    return list(writers)


def _writers(
    run: StoredRun, formats: Collection[str], energy_unit: str | None, choice: TableChoice | None
) -> dict[str, Writer]:
    def sheet(write: Callable[[Batches, Path], None], batches: Callable[[], Batches]) -> Writer:
        return lambda path: write(batches(), path)

    def download(stored_path: str) -> Writer:
        return lambda path: path.write_bytes(run.file(stored_path).content)

    document, folded, tables = run.document, folded_stacks(run.document), sheets(run, choice)
    by_format: dict[str, dict[str, Writer]] = {
        "csv": {f"{name}.csv": sheet(write_csv, batches) for name, batches in tables.items()},
        "parquet": {f"{name}.parquet": sheet(write_parquet, batches) for name, batches in tables.items()},
        "json": {"run.json": partial(_write_json, document)},
        "md": {"tables.md": lambda path: path.write_text(markup.markdown(document, energy_unit, choice), "utf-8")},
        "tex": {"tables.tex": lambda path: path.write_text(markup.latex(document, energy_unit, choice), "utf-8")},
        "folded": {"stacks.folded": lambda path: path.write_text(folded, "utf-8")} if folded else {},
        "downloads": {
            f"downloads/{sent_name(file.path)}": download(file.path)
            for file in document.files
            if file.trial is not None
        },
        "db": {"run.db": run.write_database},
        "package": package_writers(run),
    }
    return {name: writer for each in FORMATS if each in formats for name, writer in by_format[each].items()}


def _write_json(document: Result, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        json.dump(serialised(document), file, indent=2, allow_nan=False)
        file.write("\n")


def _manifest(folder: Path) -> _Manifest | None:
    try:
        return _Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None
