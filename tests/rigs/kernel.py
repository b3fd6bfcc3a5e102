"""Serves a model of the kernel as a sysfs tree whose files act when they are written, to dash and BusyBox."""

import errno
import os
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.rigs.needs import program
from tests.rigs.terminal import tools


class Kernel:
    path: str
    """A PATH on which `sh` is a shell that sees the files act."""

    def __init__(self, model, folder):
        self.model, self.sysfs = model, folder / "sys"
        self.reads, self.writes = Counter(), []
        self.on_read = lambda path: None
        self._events, self._shown = {}, {}
        self._lock = threading.Lock()

    def event(self, happen):
        """A shell command that has the kernel call `happen`, and returns once it has."""
        self._events[name := f"event{len(self._events)}"] = happen
        return f"echo >{self.sysfs}/{name}"

    def after_reads(self, path, count):
        """A shell command that waits until that file has been read so many more times."""
        marks = []
        begin = self.event(lambda: marks.append(self.reads[path] + count))
        passed = self.event(lambda: errno.EAGAIN * (self.reads[path] < marks[-1]))
        return f"{begin}; until {passed} 2>/dev/null; do sleep 0.1; done"

    def serve(self, line):
        request = line.recv(16384).decode()
        path = os.path.relpath(request[1:], self.sysfs)
        with self._lock:
            if request[0] == "r":
                self.reads[path] += 1
                self.on_read(path)
            self.show()
            is_absent = request[0] == "w" and path not in self._shown and path not in self._events
        line.send(bytes([errno.EACCES * is_absent]))
        while text := line.recv(4096).decode():
            with self._lock:
                if path in self._events:
                    failure = self._events[path]()
                else:
                    self.writes.append((path, text.strip()))
                    failure = self.model.store(path, text.strip())
                self.show()
            line.send(bytes([failure or 0]))

    def show(self):
        files = self.model.files()
        for path in self._shown.keys() - files.keys():
            shutil.rmtree((self.sysfs / path).parent, ignore_errors=True)
        for path, value in files.items() - self._shown.items():
            (self.sysfs / path).parent.mkdir(parents=True, exist_ok=True)
            (draft := self.sysfs.with_name("draft")).write_text(f"{value}\n")
            draft.replace(self.sysfs / path)
        self._shown = files


class _Server(socketserver.ThreadingUnixStreamServer):
    socket_type, daemon_threads = socket.SOCK_SEQPACKET, True


@contextmanager
def kernel(model, shell="dash"):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="labd-kernel-")))
        served, hook, sh = Kernel(model, folder), folder / "hook.so", folder / "bin/sh"
        source = Path(__file__).with_name("sysfs_hook.c")
        subprocess.run([program("gcc"), "-shared", "-fPIC", f'-DFOLDER="{folder}"', "-o", hook, source], check=True)
        served.path = f"{sh.parent}:{tools(folder / 'tools', shell)}"
        sh.parent.mkdir()
        sh.write_text(f'#!/bin/sh\nLD_PRELOAD={hook} exec {folder}/tools/sh "$@"\n')
        sh.chmod(0o755)
        served.show()
        server = stack.enter_context(_Server(str(folder / "socket"), lambda line, *_: served.serve(line)))
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        stack.callback(server.shutdown)
        yield served
