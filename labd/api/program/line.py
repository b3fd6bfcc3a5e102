"""A program's line to its courier. It needs the standard library alone, so that `labd.record` loads at once."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from typing import Any

from labd.host.processes import APART
from labd.model import clock, errors
from labd.model.errors import InputError, LabdError

HANG_UP = "hang up"


class CourierLine:
    """Starts the courier, tells it what the program does, and hears what it brings back."""

    def __init__(self, order: dict[str, object]) -> None:
        # -P: a user's random.py must not shadow Python's.
        self._process = subprocess.Popen(
            [sys.executable, "-X", "utf8", "-P", "-m", "labd.api.program"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **APART,
        )
        self.ending: dict[str, Any] | None = None
        """The courier's last message."""
        self._owner, self._questions = os.getpid(), count(1)
        self._answer: dict[str, Any] = {}
        self._writing, self._asking, self._news = threading.Lock(), threading.Lock(), threading.Condition()
        self._listener = threading.Thread(target=self._listen, name="labd-courier", daemon=True)
        self._write(order)
        self._listener.start()

    def tell(self, kind: str, content: dict[str, object]) -> None:
        """Does not wait."""
        if os.getpid() != self._owner:
            raise InputError("labd.record: only the process that began a record can use it. Open the span there.")
        self._write([kind, content])

    def ask(self, kind: str, **content: object) -> dict[str, Any] | None:
        """Waits for the answer. None if the run ends first."""
        with self._asking:
            number = next(self._questions)
            self.tell("ask", {"number": number, "at": clock.steady(), "kind": kind, **content})
            with self._news:
                # On Windows, Ctrl-C does not end a wait.
                while not self._news.wait_for(lambda: self.ending or self._answer.get("question") == number, 0.5):
                    pass
                return self._answer if self._answer.get("question") == number else None

    def failure(self) -> LabdError:
        """Says why a run that has ended takes no more."""
        ending = self.ending or {}
        if "run" not in ending:
            failure: LabdError = getattr(errors, ending["failure"])(ending["error"])
            return failure
        cause = f": {ending['error']}" if ending["error"] else ", so it takes no more spans."
        return LabdError(f"run {ending['run']} is {ending['status']}{cause}")

    def hang_up(self) -> None:
        """Interrupts the run if it is still going, and waits until the bench is free."""
        assert self._process.stdin
        # A process that the program has forked keeps the line open, so closing it says nothing.
        self._write(HANG_UP)
        with self._writing, suppress(OSError):
            self._process.stdin.close()
        if threading.current_thread() is self._listener:
            return  # The garbage collector may call from any thread.
        with self._news:
            self._news.wait_for(lambda: self.ending)
        self._process.wait()

    def _write(self, message: object) -> None:
        assert self._process.stdin
        line = json.dumps(message).encode() + b"\n"
        # The courier's end shows in `ending`.
        with self._writing, suppress(OSError, ValueError):
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        ending = {"failure": "LabdError", "error": "labd.record: its helper process ended unexpectedly."}
        with self._process.stdout as lines:
            for message in map(json.loads, lines):
                if "note" in message:
                    print(message["note"], file=sys.stderr)
                elif "answer" in message:
                    with self._news:
                        self._answer = message["answer"]
                        self._news.notify_all()
                else:
                    ending = message
                    break
        with self._news:
            self.ending = ending
            self._news.notify_all()
