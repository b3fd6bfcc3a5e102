"""Carries a program's spans to its bench. In a process of its own, it keeps pace however busy the program is, and
ends the run however the program dies.
"""

import json
import os
import socket
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from labd.api.program.line import HANG_UP
from labd.api.runs.interface import Runs, open_runs
from labd.api.runs.launch import launch
from labd.api.runs.stored import StoredRuns
from labd.host.pipes import await_input
from labd.intake.request import RunRequest
from labd.model import clock
from labd.model.errors import BenchError, InputError, LabdError, StoreAway
from labd.model.live import Progress
from labd.model.program import MOST_IN_A_LETTER, ClosedSpan, Letter, Question
from labd.model.program_limits import PROGRAM
from labd.model.records import ExperimentSource
from labd.spec.generated import as_yaml, without_line_numbers
from labd.store.database import StoreError

_DIED = {"kind": "end", "status": "interrupted", "error": "the program ended without closing its record"}
_LISTEN_EVERY_S, _LINE_LATE = 0.01, clock.nanoseconds(0.05)


def main(order: dict[str, Any]) -> None:
    """Its last line says how the run ended."""
    try:
        request = RunRequest.read(ExperimentSource(PROGRAM, as_yaml(order["experiment"]), {}), None)
        runs = open_runs(order["db"], order["url"])
        lab = Path(order["lab"]) if order["lab"] else None
        run_id = launch(runs, request, Path(), lab, order["tags"], Courier(runs))
        state = runs.progress(run_id)
        error = None if state.status == "done" else runs.document(str(run_id)).error
        # A relative path is resolved, since the program may have moved to another folder by now.
        db = runs.db.address if isinstance(runs, StoredRuns) else None
        _tell({"run": run_id, "status": state.status, "error": error, "db": db, "url": order["url"]})
    except LabdError as error:
        kind = next(each for each in (InputError, BenchError, LabdError) if isinstance(error, each))
        _tell({"failure": kind.__name__, "error": without_line_numbers(str(error), PROGRAM)})


def _read_input() -> bytes:
    await_input(sys.stdin.fileno())
    return os.read(sys.stdin.fileno(), 2**16)


def _tell(message: dict[str, object]) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()


class Courier:
    """Follows the run, and exchanges a letter with it at each look. Its pace is the same in spans and in rests."""

    def __init__(self, runs: Runs) -> None:
        self._runs, self._program_id = runs, os.getppid()
        self._lines: deque[bytes] = deque()
        self._open: dict[int, int] = {}
        self._letter: Letter | None = None
        self._sent = 0
        self._reply_seen: int | None = None
        self._is_ending, self._has_hung_up, self._awaited = False, False, ""
        threading.Thread(target=self._listen, daemon=True).start()

    def update(self, state: Progress) -> None:
        # The processes that a program has forked keep its end of the line open.
        is_gone = self._has_hung_up or os.getppid() != self._program_id
        if state.status == "running":
            self._exchange(state, is_gone)
        if is_gone and not self._sent:
            raise KeyboardInterrupt
        if state.status == "queued" and state.waiting_for and state.waiting_for != self._awaited:
            self._awaited = state.waiting_for
            _tell({"note": f"Run {state.id} is waiting for {state.waiting_for}."})

    def stopping(self) -> None:
        pass

    def _listen(self) -> None:
        rest, last = b"", json.dumps(HANG_UP).encode()
        while piece := _read_input():
            *lines, rest = (rest + piece).split(b"\n")
            self._lines.extend(line for line in lines if line != last)
            if last in lines:
                break
            # Waking for each line would take the program's core from it.
            time.sleep(_LISTEN_EVERY_S)
        self._has_hung_up = True

    def _exchange(self, state: Progress, is_gone: bool) -> None:
        self._letter = letter = self._letter or self._next_letter(is_gone)
        with suppress(StoreError, StoreAway):
            if (reply := self._runs.exchange(state.id, letter)).is_read:
                self._letter, self._sent, self._reply_seen = None, letter.number, clock.steady()
                if reply.answer:
                    _tell({"answer": reply.answer.model_dump(mode="json") | {"simulated": state.simulated}})

    def _next_letter(self, is_gone: bool) -> Letter:
        closed: list[ClosedSpan] = []
        question, known_until = None, clock.steady() - _LINE_LATE
        while self._lines and len(closed) < MOST_IN_A_LETTER:
            kind, content = json.loads(self._lines.popleft())
            if kind == "open":
                self._open[content["number"]] = content["start"]
            elif kind == "close":
                closed.append(ClosedSpan(**content))
                self._open.pop(content["number"], None)
            else:
                question = Question(**content)
        if self._lines and closed:
            known_until = closed[-1].stop
        elif is_gone and not (self._is_ending or (question and question.kind == "end")):
            question = Question.model_validate({"number": 2**31, "at": clock.steady(), **_DIED})
        self._is_ending |= bool(question and question.kind == "end")
        return Letter(
            number=self._sent + 1,
            host=socket.gethostname(),
            last_reply_seen=self._reply_seen,
            closed=closed,
            known_until=max(known_until, 0),
            open_since=min(self._open.values(), default=None),
            question=question,
            sent=clock.steady(),
        )
