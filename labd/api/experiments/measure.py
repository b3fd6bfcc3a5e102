"""An experiment that compares commands, made from flags."""

import re
from collections.abc import Mapping, Sequence

from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import ExperimentSource
from labd.spec.generated import as_yaml

_NAME = "measure"


def measure_request(
    commands: Sequence[str], keys: Mapping[str, object], overrides: dict[str, list[str]], bench: str
) -> RunRequest:
    """`keys` are an experiment's, and are left out where None. The text is stored, so that it can be run as a file."""
    if not all(command.strip() for command in commands):
        raise InputError("a command is empty. Put each one in quotes.")
    if len(set(commands)) < len(commands):
        # The same command twice is a check of the bench, and the cells need names of their own.
        commands = [f"{command} # {at}" for at, command in enumerate(commands, 1)]
    typed: dict[str, object] = {"name": _NAME, "matrix": {"command": list(commands)}, "run": 'eval "$command"'}
    typed |= {key: value for key, value in keys.items() if value is not None}
    try:
        return RunRequest.read(ExperimentSource(_NAME, as_yaml(typed), overrides), bench)
    except InputError as error:
        raise InputError(re.sub(rf"(?m)^{_NAME}:\d+: (?=({'|'.join(keys)})\b)", "--", str(error))) from None
