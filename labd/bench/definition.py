"""Looks a bench up by its name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from labd.model.errors import BenchError, InputError
from labd.model.secrets import Secrets
from labd.spec.bench import Bench, Machine
from labd.spec.device import Abilities
from labd.spec.lab import load_lab
from labd.spec.stored_lab import Fingerprint

VIRTUAL = "virtual"


@dataclass(frozen=True)
class BenchDefinition:
    name: str
    settings: Bench
    secrets: Secrets
    lab_text: str | None
    lab_folder: Path
    vars: dict[str, str]
    """As they may be stored: most values are masked."""
    abilities: Abilities = field(default_factory=Abilities)
    machines: Mapping[str, Callable[[], tuple[Machine, Secrets]]] = field(default_factory=dict)
    """Each reads its secrets from the environment only when it is needed."""
    fingerprint: Fingerprint | None = None

    @property
    def local(self) -> bool:
        """Its device is a shell on this host."""
        return self.virtual or self.settings.device.local

    @property
    def virtual(self) -> bool:
        return self.name == VIRTUAL


@contextmanager
def define(name: str, lab_path: Path | None, environ: Mapping[str, str]) -> Iterator[BenchDefinition]:
    """A fault leaves the block without the bench's secrets. The virtual bench, with no lab file, ends with it."""
    if lab_path is None:
        from labd.virtual.bench import virtual_bench

        with virtual_bench() as settings:
            yield BenchDefinition(VIRTUAL, settings, Secrets(), None, Path.cwd(), {})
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
