"""What a driver needs of a log format, to read a program's output while it runs."""

from typing import Protocol, runtime_checkable

from labd.model.samples import SampleKind


class LiveReader(Protocol):
    """Turns a running program's lines into watts. It raises BenchError if they cannot be read as was asked."""

    @property
    def kind(self) -> SampleKind:
        """Settled by the first reading, as `rails` is."""

    @property
    def rails(self) -> list[str]:
        """Those that a reading adds up."""

    def take(self, line: str) -> float | None:
        """Gives a reading if this line completes a poll. A poll that only shows the rails gives NaN."""

    def end_run(self, ended_well: bool) -> float | None:
        """For a program that is run once for each reading. Gives the reading of the run that has ended."""

    def why_none(self) -> str:
        """What to do if the lines give no reading."""


@runtime_checkable
class LiveFormat(Protocol):
    """A `LiveFormat` is an entry of `labd.formats` that can also be read line by line."""

    keeps_printing: str | None
    """A pattern for the commands that go on printing. None if the format cannot be read live after all."""

    def live_reader(self, command: str, rail: str | None) -> LiveReader: ...
