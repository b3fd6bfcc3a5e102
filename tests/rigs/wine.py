"""Someone at a Windows terminal, under Wine. `make test-windows` prepares its Python."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.rigs.needs import ROOT, missing, program
from tests.rigs.user import User

_FOLDER = ROOT / "build/windows"
_WINE = {
    "WINEPREFIX": str(_FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    "WINEPATH": f"Z:{_FOLDER}/python/Library/bin",
    # NumPy needs the C library that came with its Python.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b",
}


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


def without_wines_own(text):
    return [line for line in text.splitlines() if not line.startswith("wine: ")]


@contextmanager
def wine_server():
    """It stays up between commands, and in the end takes all of this prefix's programs with it."""
    if not (_FOLDER / "ready").exists():
        missing("the Python for Windows, which make test-windows prepares,")
    options = {"env": os.environ | _WINE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([program("wineserver"), "--persistent"], **options)
    try:
        # Or Wine's services would start with the first command, and keep its output open.
        subprocess.run([program("wine"), "cmd", "/c", "exit"], check=True, **options)
        yield
    finally:
        subprocess.run([program("wineserver"), "--kill"], **options)


class WindowsUser(User):
    def __init__(self, folder):
        super().__init__(folder)
        self.env |= _WINE | {"LABD_DB": f"sqlite:///{on_windows(self.store)}"}

    def start(self, *arguments, **options):
        return self.python("-m", "labd", *arguments, **options)

    def python(self, *arguments, **options):
        """Under Wine, Python starts only with pipes."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [program("wine"), _FOLDER / "python/python.exe", *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.env, encoding="utf-8", start_new_session=True, **options | pipes
        )
        self.started.append(process)
        return process


@contextmanager
def com_port(number, terminal):
    link = Path(_FOLDER, "prefix/dosdevices", f"com{number}")
    link.unlink(missing_ok=True)
    link.symlink_to(terminal)
    try:
        yield f"COM{number}"
    finally:
        link.unlink()
