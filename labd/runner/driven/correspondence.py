import asyncio
import socket
from bisect import insort
from collections.abc import Callable
from operator import attrgetter
from typing import NoReturn

from labd.model import clock
from labd.model.errors import InputError
from labd.model.program import Answer, ClosedSpan, Letter, Question, Reply
from labd.model.program_limits import MOST_SPANS
from labd.runner.driven.program_clock import ProgramClock
from labd.runner.run import AskedToStop
from labd.runner.tasks import first_of
from labd.store import mailboxes
from labd.store.database import Database
from labd.store.writer import StoreWriter, patiently

_LOOK_EVERY_S = 0.04
_LONGEST_SILENCE_S, _CATCH_UP_S = 30.0, 2.0


class Correspondence:
    """Reads a program's letters and replies to them. It keeps what they have said, on the program's clock."""

    clock: ProgramClock

    def __init__(self, db: Database, writer: StoreWriter, run_id: int) -> None:
        self._db, self._writer, self._run_id = db, writer, run_id
        self.closed: list[ClosedSpan] = []
        """In the order of their stops."""
        self.known_until = 0
        self.open_since: int | None = None
        self.question: Question | None = None
        self.answer: Answer | None = None
        """It goes with the next reply."""
        self._unstored: dict[int, ClosedSpan] = {}
        self._last: tuple[Letter, int] | None = None

    @property
    def has_begun(self) -> bool:
        """The clocks can be related once a reply has been seen."""
        return bool(self._last) and self.clock.is_known

    @property
    def unstored(self) -> list[ClosedSpan]:
        return sorted(self._unstored.values(), key=attrgetter("start"))

    def note_stored(self, span: ClosedSpan) -> None:
        del self._unstored[span.number]

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await asyncio.sleep(_LOOK_EVERY_S)

    async def keep_up(self) -> NoReturn:
        """Raises AskedToStop if the program falls silent. Only time in which the store answers counts for that."""
        looks = 0
        while looks * _LOOK_EVERY_S < _LONGEST_SILENCE_S:
            text, read = await patiently(self._look)
            looks = 0 if text else looks + 1
            if text:
                self._take(letter := Letter.model_validate_json(text), read)
                self._writer.put(mailboxes.reply, self._run_id, letter.number, Reply(is_read=True, answer=self.answer))
                self.answer = None
                await self._writer.commit()
            await asyncio.sleep(_LOOK_EVERY_S)
        raise AskedToStop("interrupted", f"nothing was heard from the program for {_LONGEST_SILENCE_S:g} s")

    async def catch_up(self) -> None:
        """For a run that is ending early: hears of the spans that the program has closed by now."""
        if self._last and not (self.question and self.question.kind == "end"):
            # The next letter may be written already.
            wanted = self._last[0].number + 2
            heard = self.until(lambda: self._last and self._last[0].number >= wanted)
            await first_of(self.keep_up(), heard, asyncio.sleep(_CATCH_UP_S))

    def _look(self) -> tuple[str | None, int]:
        with self._db.reading() as tx:
            return mailboxes.letter_after(tx, self._run_id, self._last[0].number if self._last else 0), clock.now()

    def _take(self, letter: Letter, read: int) -> None:
        if not self._last:
            self.clock = ProgramClock(letter.host == socket.gethostname())
        elif letter.last_reply_seen:
            self.clock.note(self._last[0].sent, self._last[1], letter.last_reply_seen)
        self._last = letter, read
        for span in letter.closed:
            if not span.start < span.stop <= letter.sent or len(self.closed) >= MOST_SPANS:
                raise InputError(f"the program sent a span that does not end in its past, or over {MOST_SPANS:,}.")
            insort(self.closed, span, key=attrgetter("stop"))
            self._unstored[span.number] = span
        self.known_until, self.open_since = letter.known_until, letter.open_since
        self.question = letter.question or self.question
