"""Reads a program's lines as they come, for a meter that runs the program."""

import math
from collections.abc import Sequence
from typing import Protocol

from labd.logs.log_format import RowKind
from labd.logs.programs.polls import LineFigures, Poll, PollGatherer
from labd.logs.units import unit_of
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.samples import SampleKind

_POLLS_TO_LEARN = 2
"""One may be damaged, and so lack a rail."""
_POLLS_TO_BELIEVE = 3


class LiveParser(Protocol):
    """A `LiveParser` is what `LivePolls` needs of a format."""

    title: str
    unit: str
    kind: RowKind
    no_power: str

    def parse(self, line: str) -> LineFigures | None: ...

    def choose_rails(self, rails: Sequence[str], typed: str | None) -> list[str]: ...

    def part_note(self, taken: Sequence[str]) -> list[str]: ...


class LivePolls:
    """Reads a program live. Its first polls show which rails there are, and a reading then needs each chosen one."""

    def __init__(self, parser: LiveParser, rail: str | None) -> None:
        self._parser, self._typed = parser, rail
        self._gatherer = PollGatherer()
        self._first: list[Poll] = []
        self._given: Poll | None = None
        self._odd_polls = 0
        self.rails: list[str] = []

    @property
    def kind(self) -> SampleKind:
        kind = self._parser.kind
        return kind if kind == "instant" or kind == "unknown" else "mean"

    def take(self, line: str) -> float | None:
        if not (figures := self._parsed(line.strip())):
            return None
        before = self._gatherer.open
        if closed := self._gatherer.add(figures, 0):
            self._note(closed, _POLLS_TO_LEARN)
        poll = self._gatherer.open
        if not self.rails:
            return None if poll is before else math.nan
        if poll is self._given or (watts := self._watts(poll)) is None:
            return None
        self._given = poll
        return watts

    def end_run(self, ended_well: bool) -> float | None:
        poll, self._gatherer = self._gatherer.open, PollGatherer()
        if not (poll and ended_well):
            return None
        self._note(poll, 1)
        return self._watts(poll)

    def why_none(self) -> str:
        if self.rails:
            return f"A reading needs {', '.join(self.rails)}"
        return f"Check that it prints as {self._parser.title} does. {self._parser.no_power.removesuffix('.')}"

    def _parsed(self, line: str) -> LineFigures | None:
        try:
            return self._parser.parse(line) if line else None
        except ValueError:
            return None

    def _note(self, poll: Poll, polls_to_learn: int) -> None:
        if not (present := _rails_of([poll])):
            return
        if self.rails:
            self._check_choice(present)
            return
        self._first.append(poll)
        if len(self._first) >= polls_to_learn:
            try:
                self.rails = self._first_choice()
            except ValueError as error:
                message = str(error).replace("--power:", "power:").replace("--power", "power:")
                raise MisconfiguredError(message.replace("the log", "the output").removesuffix(".")) from None

    def _first_choice(self) -> list[str]:
        """A meter has no warnings to give, so a rail that may be only a part must be named."""
        chosen = self._parser.choose_rails(_rails_of(self._first), self._typed)
        if not self._typed and self._parser.part_note(chosen):
            raise ValueError(f"{chosen[0]} may be only a part of the whole. Give --power {chosen[0]} if it is meant.")
        return chosen

    def _check_choice(self, present: list[str]) -> None:
        """A card that was silent at first would otherwise be missing from every sum."""
        try:
            chosen = self._parser.choose_rails([*dict.fromkeys([*_rails_of(self._first), *present])], self._typed)
        except ValueError:
            chosen = self.rails
        self._odd_polls = 0 if set(chosen) == set(self.rails) else self._odd_polls + 1
        if self._odd_polls >= _POLLS_TO_BELIEVE:
            seen = f"the whole is now {' + '.join(chosen)}, but was {' + '.join(self.rails)} at first"
            raise BenchError(f"{seen}. Check the program, or name one rail with power")

    def _watts(self, poll: Poll | None) -> float | None:
        if self._odd_polls or not (poll and self.rails and math.isfinite(value := poll.sum_of(self.rails))):
            return None
        unit = unit_of(self._parser.unit)
        assert unit
        if self._parser.kind != "energy":
            return value * unit.factor
        if not poll.length_s:
            raise MisconfiguredError("the command prints joules, and not the time that they took. Make it print watts")
        return value * unit.factor / poll.length_s


def _rails_of(polls: Sequence[Poll]) -> list[str]:
    return [*{rail: None for poll in polls for rail, value in poll.values.items() if math.isfinite(value)}]
