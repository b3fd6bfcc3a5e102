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
from labd.spec.lab import Lab, load_lab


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
        lab = load_lab(lab_path)
        if name not in lab.benches:
            raise InputError(f'{lab_path} no longer has the bench "{name}". Put it back, or use another.')
        definition = _defined(lab, name, environ)
        try:
            yield definition
        except BenchError as error:
            error.args = (definition.secrets.message(str(error)),)
            raise


def _defined(lab: Lab, name: str, environ: Mapping[str, str]) -> BenchDefinition:
    entry = lab.benches[name]
    settings, secrets = entry.resolve(environ)
    return BenchDefinition(
        name,
        settings,
        secrets,
        entry.redacted_text,
        lab.path.parent,
        entry.public_vars,
        entry.abilities,
        {each: partial(entry.resolve_machine, environ, each) for each in entry.machine_names},
        entry.fingerprint(environ),
        {each: partial(_defined, lab, each, environ) for each in entry.other_benches},
    )
