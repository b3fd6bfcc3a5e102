"""A real adbd, with mksh and toybox, a /data/local/tmp, and a /tmp that cannot be written.

adbd asks for no login. So it listens on loopback alone, in a network namespace that holds only it and an adb server
of its own. The `adb` that the rig gives out enters that namespace first, and so cannot reach this host's adb server.
"""

import fcntl
import os
import random
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.rigs.needs import ROOT, missing, program
from tests.rigs.user import eventually

_BUILD = ROOT / "build/adbd"
_HERE = Path(__file__).parent
_IS_ROOT = os.getuid() == 0
# Android's toybox has these, and Debian's build of it does not.
_BORROWED = ("dd", "stty", "tr")

# ROOT FOLDER...: makes the device's file system, which shares those folders, and becomes the adb server.
_SERVER = """
set -e; root=$1; shift
ip link set lo up
[ ! -d /dev/bus/usb ] || mount -t tmpfs none /dev/bus/usb
mount -t tmpfs none "$root"
mkdir "$root/bin" "$root/data" "$root/tmp"
for each in /usr /etc /dev /proc /sys /lib /lib64 "$@"; do
    [ ! -d "$each" ] || { mkdir -p "$root$each"; mount --rbind "$each" "$root$each"; }
done
mount --bind "$HOME/data" "$root/data"
ln -s "$HOME/bin/sh" "$root/bin/sh"
mount -o remount,bind,ro "$root"
exec adb server nodaemon
"""


def android_tools(folder):
    """A PATH with mksh as `sh`, toybox and the awk that Android has, and nothing else."""
    toybox = program("toybox")
    links = dict.fromkeys(subprocess.check_output([toybox], text=True).split(), toybox)
    links |= {name: program(name) for name in _BORROWED} | {"sh": program("mksh"), "awk": program("original-awk")}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    return str(folder)


def _adbd_command():
    """Fetches adbd once."""
    _BUILD.mkdir(parents=True, exist_ok=True)
    preload, source = _BUILD / "loopback.so", _HERE / "adbd_loopback.c"
    with (_BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_BUILD / "root").exists() and subprocess.run([_HERE / "fetch-adbd.sh", _BUILD]).returncode:
            missing("Debian 13's adbd")
        if not preload.exists() or preload.stat().st_mtime < source.stat().st_mtime:
            subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", preload, source], check=True)
    (loader,) = _BUILD.glob("root/usr/lib/*-linux-*/ld-linux*")
    libraries = f"{loader.parent}:{loader.parent}/android"
    return [loader, "--library-path", libraries, "--preload", preload, _BUILD / "root/usr/sbin/adbd"]


class Adbd:
    def __init__(self, home, server):
        # labd locks an address for the whole host, whatever its namespace.
        self._port = random.SystemRandom().randrange(10_000, 30_000)
        self._home, self._server, self._process = home, server, None
        self._env = {"PATH": android_tools(home / "bin"), "ADBD_PORT": str(self._port)}
        user = [] if _IS_ROOT else ["--user", "--preserve-credentials"]
        self._enter = [program("nsenter"), "--target", str(server.pid), *user, "--net"]
        client = home / "adb"
        words = shlex.join([*self._enter, program("adb")])
        client.write_text(f'#!/bin/sh\nexec env -i HOME={shlex.quote(str(home))} {words} "$@"\n')
        client.chmod(0o755)
        self.adb = {"serial": f"127.0.0.1:{self._port}", "program": str(client)}
        """The link's keys."""

    def listeners(self):
        """Of the namespace, as the kernel writes them."""
        tables = (Path(f"/proc/{self._server.pid}/net", name) for name in ("tcp", "tcp6"))
        rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()]
        return {row[1] for row in rows if row[3] == "0A"}

    def start(self):
        words = [*self._enter, "--mount", program("chroot"), self._home / "root", *_adbd_command()]
        self._process = subprocess.Popen(words, env=self._env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: len(self.listeners()) > 1 or self._process.poll() is not None)
        assert self.listeners() == {f"0100007F:{port:04X}" for port in (5037, self._port)}

    def cut(self):
        """adbd dies, and what it started is left to notice."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def end_all(self):
        """Every process in the namespace is the rig's own."""
        self.cut()
        own = Path(f"/proc/{self._server.pid}/ns/net").readlink()
        assert own != Path("/proc/self/ns/net").readlink()
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == own:
                    process.kill()


@contextmanager
def adbd(*shared):
    """The device sees the `shared` folders where this host does."""
    unshare = [program("unshare"), "--net", "--mount", *([] if _IS_ROOT else ["--map-root-user"])]
    if subprocess.run([*unshare, "true"]).returncode:
        missing("the right to make a network namespace")
    host_path = ":".join([*(str(Path(program(name)).parent) for name in ("adb", "ip", "mount")), os.defpath])
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="labd-adbd-")))
        for name in ("root", "bin", "data/local/tmp"):
            (home / name).mkdir(parents=True)
        _BUILD.mkdir(parents=True, exist_ok=True)
        folders = [home / "bin", _BUILD, sys.prefix, sys.base_prefix, *shared]
        server = subprocess.Popen(
            [*unshare, "sh", "-c", _SERVER, "sh", home / "root", *folders],
            env={"PATH": host_path, "HOME": str(home), "TMPDIR": str(home)},
            stdin=subprocess.DEVNULL,
            stderr=stack.enter_context((home / "log").open("w")),
        )
        stack.callback(server.wait)
        stack.callback(server.kill)
        eventually(lambda: server.poll() is not None or psutil.Process(server.pid).name() == "adb")
        assert server.poll() is None, (home / "log").read_text()
        rig = Adbd(home, server)
        stack.callback(rig.end_all)
        eventually(rig.listeners)
        rig.start()
        yield rig
