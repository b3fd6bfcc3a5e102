"""Finds the Python that labgrid is installed in."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from labd.model.errors import MisconfiguredError

HOW_TO_INSTALL = 'Install it apart from labd, since it overwrites pyserial: pipx install "labgrid>=25"'


def labgrid_python(named: str | None, lab_folder: Path) -> list[str]:
    """The words that start it. Unless it is `named`, it is the one that runs `labgrid-client`."""
    if sys.platform == "win32":
        raise MisconfiguredError("labgrid: it does not run on Windows. Use this bench from a Linux host.")
    if named:
        if found := shutil.which(lab_folder / Path(named).expanduser()) or shutil.which(named):
            return [found]
        raise MisconfiguredError(f"labgrid: there is no program {named}. Correct the key python, or remove it.")
    # pipx puts it here, which a service's PATH lacks.
    client = shutil.which("labgrid-client") or shutil.which(Path.home() / ".local/bin/labgrid-client")
    if not client:
        raise MisconfiguredError(f"labgrid: it is not installed, or labgrid-client is not on PATH. {HOW_TO_INSTALL}")
    with suppress(OSError, ValueError), Path(client).open() as script:
        first, second = script.readline(), script.readline()
        # pip starts a path that is long or has spaces through sh.
        words = shlex.split(second)[1:2] if second.startswith("'''exec'") else first.removeprefix("#!").split()
        if any(Path(word).name.startswith("python") for word in words):
            return words
    raise MisconfiguredError(f"labgrid: {client} does not tell which Python runs it. Name that with the key python.")
