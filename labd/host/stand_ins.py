"""Stands in for /proc, setsid and sha256sum, where a device's shell runs on a host that lacks them, as macOS does.

Run as a script, it is one of those programs.
"""

import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from shlex import join

_MARKS = "LABD_JOB", "LABD_LINK"
# They replace the functions of agent.sh that read /proc.
_FUNCTIONS = """
_labd_processes() { labd-processes "$1"; }
_labd_list() { _labd_listed=" $(ps -A -o pid= | awk '{ printf "/proc/%s ", $1 }')"; }
_labd_name_of() { _labd_name=$(ps -o comm= -p $1) && _labd_name=${_labd_name##*/}; }
"""


def with_stand_ins(environment: dict[str, str]) -> dict[str, str]:
    """Gives the environment for a device's shell on this host."""
    if Path("/proc/self").exists():
        return environment
    import platformdirs

    return install(platformdirs.user_cache_path("labd") / "stand-ins", environment)


def install(cache: Path, environment: dict[str, str]) -> dict[str, str]:
    """Writes the stand-ins, and gives the environment in which a shell finds them."""
    import hashlib

    myself = join([sys.executable, "-P", __file__])
    programs = {"setsid": f"{myself} setsid", "labd-processes": f"{myself} list", "sha256sum": "shasum -a 256"}
    scripts = {name: f'#!/bin/sh\nexec {words} "$@"\n' for name, words in programs.items()} | {"functions": _FUNCTIONS}
    folder = cache / hashlib.sha256(repr(scripts).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for name, script in scripts.items():
        # Whole before it has its name, as another bench may be running it.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(script)
        Path(draft.name).chmod(0o700)
        Path(draft.name).replace(folder / name)
    path = f"{folder}:{environment.get('PATH', os.defpath)}"
    return environment | {"PATH": path, "LABD_FUNCTIONS": str(folder / "functions")}


if sys.platform != "win32":

    def _run_in_new_session(program: str, *arguments: str) -> None:
        """macOS may hide the environment of its own programs, so the marks also go into the name that it runs under."""
        os.setsid()
        for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(program, [f"{_marks(dict(os.environ))}/{program}", *arguments])

    def _list_processes(mark: str) -> None:
        """As grep -l would name those with the mark in /proc/*/environ, and with the fields of stat that are used."""
        import psutil

        booted = psutil.boot_time()
        for process in psutil.process_iter(["ppid", "status", "create_time", "cmdline", "environ"]):
            pid, seen = process.pid, process.info
            if pid == os.getpid() or seen["status"] == psutil.STATUS_ZOMBIE or seen["create_time"] is None:
                continue
            with suppress(OSError):
                session, born = os.getsid(pid), round(100 * (seen["create_time"] - booted))
                if mark in _marks(seen["environ"] or {}) or mark in (seen["cmdline"] or [""])[0]:
                    print(f"/proc/{pid}/environ")
                print(pid, "(name) S", seen["ppid"], 0, session, *[0] * 15, born)

    def _marks(environment: dict[str, str]) -> str:
        return " ".join(f"{name}={environment[name]}" for name in _MARKS if name in environment)

    if __name__ == "__main__":
        if sys.argv[1] == "setsid":
            _run_in_new_session(*sys.argv[2:])
        else:
            _list_processes(sys.argv[2])
