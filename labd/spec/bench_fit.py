"""Whether an experiment can run on a bench."""

from collections.abc import Collection, Iterator, Mapping

from labd.model.errors import InputError
from labd.spec.document import one_line
from labd.spec.experiment import Experiment
from labd.spec.links import Abilities
from labd.spec.plan import cell_variables, cpu_settings, firmware_lines, service_machines
from labd.spec.services import ON_THE_DEVICE
from labd.spec.spelling import suggest


def check_fit(
    experiment: Experiment, able: Abilities, bench_vars: Mapping[str, str], machines: Collection[str]
) -> set[str]:
    """Raises InputError, or gives the machines that it needs."""
    cells = [{**bench_vars, **own} for own in cell_variables(experiment)]
    needed = {machine for variables in cells for machine in service_machines(experiment, variables).values()}
    problems = [
        ("services", f'there is no machine "{name}". {suggest(name, machines) if machines else _NO_MACHINES}')
        for name in sorted(needed - {ON_THE_DEVICE, *machines})
    ]
    if not able.shell:
        problems += _firmware_problems(experiment, able, cells)
        if ON_THE_DEVICE in needed:
            problems.append(("services", "the device has no shell. Name a machine for each service."))
    elif experiment.run is None:
        problems.append(("run", "it is missing or empty, and only firmware does without. Give it a value."))
    if problems:
        raise InputError("\n".join(f"{experiment.place(key)}: {key}: {one_line(text)}" for key, text in problems))
    return needed - {ON_THE_DEVICE}


_NO_MACHINES = 'Add it under "machines" in the lab file.'


def _firmware_problems(
    experiment: Experiment, able: Abilities, cells: list[dict[str, str]]
) -> Iterator[tuple[str, str]]:
    for key in ("setup", "teardown", "download"):
        if getattr(experiment, key):
            yield key, "the device has no shell. Remove it."
    if any(any(cpu_settings(variables)) for variables in cells):
        yield (
            "matrix",
            "the device has no shell, so its governor, cpu_frequency and pin_cpus cannot be set. Rename them.",
        )
    if not experiment.until:
        yield "until", "firmware does not exit. Give the pattern or the duration that ends a trial."
    if len(experiment.upload) > 1:
        yield "upload", "firmware takes one file. List the image alone."
    elif experiment.upload and not able.flash:
        yield "upload", "the bench cannot flash it. Give its device a `flash` command, or $file in `qemu`."
    if not able.console:
        yield from _no_console_problems(experiment)
    elif not experiment.run and not able.reset:
        yield "run", "with no line to send, the board is reset. Give the bench's device a `reset` command."
    for variables in cells:
        firmware_lines(experiment, variables)


def _no_console_problems(experiment: Experiment) -> Iterator[tuple[str, str]]:
    for key in ("run", "markers", "values"):
        if getattr(experiment, key):
            yield key, "the device has no console. Remove it."
    if experiment.until and not experiment.until.duration:
        yield "until", "the device has no console to match a pattern on. Give a duration."
