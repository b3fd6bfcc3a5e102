"""Looks a bench up by its name."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from labd.host.hints import not_on_windows
from labd.model.errors import BenchError, InputError
from labd.model.secrets import Secrets
from labd.spec.definition import BUILT_IN, VIRTUAL_SENSOR, BenchDefinition
from labd.spec.lab import load_lab


@contextmanager
def define(name: str, lab_path: Path | None, environ: Mapping[str, str]) -> Iterator[BenchDefinition]:
    """A fault leaves the block without the bench's secrets. A built-in bench, with no lab file, ends with it."""
    if lab_path is None:
        if sys.platform != "win32":
            from labd.virtual.bench import virtual_bench, virtual_sensor

            with virtual_sensor() if name == VIRTUAL_SENSOR else virtual_bench() as settings:
                yield BenchDefinition(name, settings, Secrets(), None, Path.cwd(), {}, BUILT_IN[name])
        else:
            raise InputError(not_on_windows(f'the simulated bench "{name}"'))
    else:
        entry = load_lab(lab_path).benches.get(name)
        if entry is None:
            raise InputError(f'{lab_path} no longer has the bench "{name}". Put it back, or use another.')
        settings, secrets = entry.resolve(environ)
        machines = {each: partial(entry.resolve_machine, environ, each) for each in entry.machine_names}
        try:
            yield BenchDefinition(
                name,
                settings,
                secrets,
                entry.redacted_text,
                lab_path.parent,
                entry.public_vars,
                entry.abilities,
                machines,
                entry.fingerprint(environ),
            )
        except BenchError as error:
            error.args = (secrets.message(str(error)),)
            raise
