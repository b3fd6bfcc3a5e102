"""What a command needs from this host's disk: the lab file, a bench in it, and the uploads."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from labd.bench.lookup import define
from labd.host.files import is_program
from labd.host.hints import not_on_windows
from labd.intake.request import RunRequest
from labd.model.errors import BenchError, InputError, LabdError
from labd.model.records import UploadedFile
from labd.model.upload_names import MOST_SENT_BYTES, sent_name
from labd.spec.definition import BUILT_IN, VIRTUAL, VIRTUAL_SENSOR, BenchDefinition
from labd.spec.lab import BenchEntry, Lab, load_lab
from labd.spec.plan import check_fit
from labd.spec.spelling import suggest
from labd.spec.supply import check_supply, typed_voltages

MAX_UPLOAD_BYTES = 256 * 2**20


def find_lab(given: Path | None, folder: Path) -> Path | None:
    """`folder` is the experiment's."""
    return given or next((path for path in (folder / "lab.yaml", Path("lab.yaml")) if path.exists()), None)


def default_bench(lab: Path | None) -> str:
    """The lab file's only bench, or the virtual one if there is none."""
    lab = find_lab(lab, Path())
    names = list(load_lab(lab).benches) if lab else []
    if len(names) > 1:
        raise InputError(f"{lab} has several benches. Pick one with --bench: {', '.join(names)}.")
    return names[0] if names else VIRTUAL


def find_bench(request: RunRequest, lab_path: Path | None) -> BenchEntry | None:
    """None for a built-in bench. Raises InputError unless the experiment fits it."""
    if request.bench in BUILT_IN:
        _check_built_in(request)
        return None
    if lab_path is None:
        raise InputError(
            f'{request.bench_place}: the bench "{request.bench}" needs a lab file, and there is no lab.yaml beside '
            "the experiment or in this folder. Write one (labd init does), or name it with --lab."
        )
    return bench_in(load_lab(lab_path), request)


def bench_in(lab: Lab, request: RunRequest) -> BenchEntry:
    """Raises InputError unless the experiment fits it."""
    if request.bench not in lab.benches:
        mend = suggest(request.bench, [*lab.benches, *BUILT_IN])
        raise InputError(f'{request.bench_place}: {lab.path} has no bench "{request.bench}". {mend}')
    entry = lab.benches[request.bench]
    if entry.local and sys.platform == "win32":
        raise InputError(not_on_windows(f'the local device of "{request.bench}"'))
    check_fit(request.experiment, entry.abilities, entry.vars, [*entry.machine_names, *entry.other_benches])
    if typed_voltages(request.experiment):
        check_supply(request.experiment, entry.resolve(os.environ)[0].instruments)
    return entry


def _check_built_in(request: RunRequest) -> None:
    if sys.platform != "win32":
        check_fit(request.experiment, BUILT_IN[request.bench], {}, ())
        if typed_voltages(request.experiment):
            from labd.virtual.bench import sensor_bench

            check_supply(request.experiment, sensor_bench().instruments if request.bench == VIRTUAL_SENSOR else {})
    else:
        raise InputError(not_on_windows(f'the simulated bench "{request.bench}"'))


def files_to_send(
    request: RunRequest, vars_of_each: Iterable[Mapping[str, str]], read_file: Callable[[str], UploadedFile]
) -> dict[str, bytes]:
    sent: dict[str, bytes] = {}
    place = f"{request.experiment.place('upload')}: upload"
    for file in (file for own in vars_of_each for file in request.new_run(own, {}, read_file).files):
        if sent.setdefault(sent_name(file.path), file.content) != file.content:
            raise InputError(f'{place}: two files would be sent as "{sent_name(file.path)}". Rename one.')
    if sum(map(len, sent.values())) > MOST_SENT_BYTES:
        raise InputError(f"{place}: a request can carry 64 MiB of files. Copy the largest to the device beforehand.")
    return sent


def read_upload(folder: Path, path: str) -> UploadedFile:
    found = folder / os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises for an unknown user
    try:
        if found.exists() and not found.is_file():
            raise InputError(f"{found} is not a file. List each file, or upload an archive and unpack it in setup.")
        if found.stat().st_size > MAX_UPLOAD_BYTES:
            raise InputError(f"{found} is over the limit of 256 MiB. Copy it to the device beforehand.")
        content = found.read_bytes()
        return UploadedFile(path, content, executable=is_program(found, content))
    except OSError as error:
        raise InputError(
            f"{found}: {error.strerror}. Build it first; the path is from the experiment's folder."
        ) from None


@contextmanager
def named_bench(name: str, lab: Path | None) -> Iterator[BenchDefinition]:
    """For a command with no experiment. A fault of the bench in the block is raised with its name and no secrets."""
    lab = None if name in BUILT_IN else find_lab(lab, Path())
    if name not in BUILT_IN and not lab:
        raise InputError(
            f'the bench "{name}" needs a lab file, and there is no lab.yaml in this folder. '
            "Write one (labd init does), or name it with --lab."
        )
    if lab and name not in (benches := load_lab(lab).benches):
        raise InputError(f'{lab} has no bench "{name}". {suggest(name, [*benches, *BUILT_IN])}')
    with define(name, lab, os.environ) as definition:
        try:
            yield definition
        except BenchError as error:
            raise LabdError(definition.explain(error)) from None
