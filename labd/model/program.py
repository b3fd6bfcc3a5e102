"""What a user's own program, which opens its spans through `labd.record`, and its bench tell each other.

They take turns: the program sends a letter, and the bench replies before the next one is sent.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from labd.model.program_limits import MOST_PARAMETERS, MOST_SPANS, checked_ops, checked_parameter, checked_text
from labd.model.result import Result
from labd.model.spans import SpanResult

MOST_IN_A_LETTER = 2000

_Time = Annotated[int, Field(ge=0, lt=2**62)]
_Number = Annotated[int, Field(ge=1, le=MOST_SPANS)]
_Name = Annotated[str, Field(min_length=1), AfterValidator(checked_text)]
_Text = Annotated[str, AfterValidator(checked_text)]


class ClosedSpan(Result):
    """Describes a span that the program has left. Its times are nanoseconds on the program's clock."""

    number: _Number
    name: _Name
    start: _Time
    stop: _Time
    ops: Annotated[float, AfterValidator(checked_ops)]
    params: Annotated[dict[Annotated[str, AfterValidator(checked_parameter)], _Text], Field(max_length=MOST_PARAMETERS)]
    raised: _Text | None = None
    """The class of the exception that ended it."""
    overlaps: bool = False
    """Whether another span ran beside it, as in another thread, and not inside or around it."""


class Question(Result):
    """Says what the program is waiting for. A new one takes the place of the last."""

    number: int
    at: _Time
    kind: Literal["baseline", "figures", "end"]
    baseline: _Text | None = None
    """As it is typed in an experiment."""
    spans: Annotated[list[_Number], Field(max_length=MOST_IN_A_LETTER)] = Field(default_factory=list)
    """The spans whose figures are wanted."""
    status: Literal["done", "failed", "interrupted"] = "done"
    """How the run is to end."""
    error: _Text | None = None


class Letter(Result):
    """Holds what has happened in the program since its last letter."""

    number: Annotated[int, Field(ge=1, lt=2**31)]
    host: _Text
    sent: _Time
    last_reply_seen: _Time | None = None
    closed: Annotated[list[ClosedSpan], Field(max_length=MOST_IN_A_LETTER)] = Field(default_factory=list)
    known_until: _Time
    """Every span that was opened before this time is in `open_since`, or has been sent as closed."""
    open_since: _Time | None = None
    """When the oldest span that is still open began."""
    question: Question | None = None


class Answer(Result):
    """Answers one question."""

    question: int
    refusal: str | None = None
    spans: dict[int, SpanResult] = Field(default_factory=dict)
    """Each span's result on the headline meter, by its number."""


class Reply(Result):
    """Says whether the bench has read a letter yet. If not, the same letter is sent again."""

    is_read: bool
    answer: Answer | None = None


def by_number(numbers: Sequence[int], names: Mapping[int, str], results: Iterable[SpanResult]) -> dict[int, SpanResult]:
    """Pairs the spans of one trial with their results on one meter. Both come in the order of their starts."""
    waiting: dict[str, list[int]] = defaultdict(list)
    for number in reversed(numbers):
        waiting[names[number]].append(number)
    return {waiting[result.name].pop(): result for result in results if waiting[result.name]}
