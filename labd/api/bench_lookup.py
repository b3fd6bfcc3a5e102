"""A bench that a command names, with no experiment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labd.api.experiments.inputs import find_lab
from labd.bench.lookup import define
from labd.model.errors import BenchError, InputError, LabdError
from labd.spec.definition import VIRTUAL, BenchDefinition
from labd.spec.lab import load_lab
from labd.spec.spelling import suggest


@contextmanager
def named_bench(name: str, lab: Path | None) -> Iterator[BenchDefinition]:
    """A fault of the bench within the block is raised with its name, and without its secrets."""
    lab = None if name == VIRTUAL else find_lab(lab, Path())
    if name != VIRTUAL and not lab:
        raise InputError(
            f'the bench "{name}" needs a lab file, and there is no lab.yaml in this folder. '
            "Write one (labd init does), or name it with --lab."
        )
    if lab and name not in (benches := load_lab(lab).benches):
        raise InputError(f'{lab} has no bench "{name}". {suggest(name, [*benches, VIRTUAL])}')
    with define(name, lab, os.environ) as definition:
        try:
            yield definition
        except BenchError as error:
            raise LabdError(definition.explain(error)) from None
