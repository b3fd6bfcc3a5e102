import re
from collections.abc import Mapping
from typing import Literal

from labd.model.errors import TrialError
from labd.target.shell.hidden_failures import exposing_failures
from labd.target.shell.wire import quote

Exports = Literal["keep", "use", "none"]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Invocations:
    """Makes the shell code around each command: its folder, its variables, and what `setup` exported."""

    def __init__(self) -> None:
        self._kept_variables: Mapping[str, str] | None = None

    def of(
        self,
        command: str,
        variables: Mapping[str, str],
        workdir: str,
        exports: Exports,
        cpus: frozenset[int] | None,
        calls: int = 0,
    ) -> tuple[str, str]:
        """The steps that prepare for it, and the action that runs it: once, or in a loop of so many `calls`."""
        _check_words(command, variables)
        watching, command = exposing_failures(command, variables)
        steps, action = ["set -eu", *([pinning(cpus)] if cpus else [])], 'eval "$_labd_command"'
        if exports == "keep":
            self._kept_variables = dict(variables)
            # Twice, since the command may either exit early or set a trap of its own.
            keep = 'export -p >|"$_labd_exports"'
            steps += [': >|"$_labd_exports"', f"trap '{keep}' EXIT"]
            action += f"; _labd_status=$?; {{ set +x; }} 2>/dev/null; {keep}; exit $_labd_status"
        elif exports == "use" and (kept := self._kept_variables) is not None:
            steps.append('. "$_labd_exports"')
            # A variable that setup gave a new value keeps it.
            variables = {name: value for name, value in variables.items() if kept.get(name) != value}
        steps += [f"cd {quote(workdir)}", f"_labd_command={quote(command)}"]
        if variables:
            steps.append("export " + " ".join(f"{name}={quote(value)}" for name, value in variables.items()))
        return "; ".join([*steps, *watching]), _in_a_loop(action, calls) if calls else action


def _in_a_loop(action: str, calls: int) -> str:
    """A subshell keeps each call from changing the next. Testing its status would turn `set -e` off inside it.

    Output goes to /dev/zero, since grep and tar skip work when they find that it goes to /dev/null.
    """
    failed = (
        f'[ $? = 0 ] || echo "labd: call $_labd_call of {calls} failed. A batch discards output: see it with batch 1."'
    )
    loop = f"while [ $((_labd_call += 1)) -le {calls} ]; do ({action}) >/dev/zero 2>&1; done"
    return f"_labd_call=0; trap '{failed}' EXIT; {loop}"


def pinning(cpus: frozenset[int]) -> str:
    """Pins the shell that runs it, whose number a subshell's $$ is not. Not every BusyBox takes a list of cores."""
    return f"read -r _labd_self _ </proc/self/stat; taskset -p {sum(1 << cpu for cpu in cpus):x} $_labd_self >/dev/null"


def _check_words(command: str, variables: Mapping[str, str]) -> None:
    for name in variables:
        if not _NAME.fullmatch(name):
            raise TrialError(f'"{name}" cannot be a shell variable. Use letters, digits and _.')
    if any("\0" in text for text in (command, *variables.values())):
        raise TrialError("the command or a variable holds a NUL character, which no shell can pass on. Remove it.")
