import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from labd.markers.json_values import JsonReader
from labd.markers.lines import Line, LineSplitter
from labd.markers.patterns import PatternReader
from labd.model.errors import LabdError, SpoiledError, TrialError
from labd.model.markers import HIDDEN_FAILURE, NOISY_CONSOLE, OPENING, Garbled, Marker, WrongChecksum, parse_marker
from labd.model.secrets import Secrets
from labd.model.text import KERNEL_LINE
from labd.spec.experiment import Experiment

MOST_MARKERS = 1_000_000

_QUOTED_CHARACTERS = 200
_MOST_WARNINGS = 5
_WENT_ON = (
    "run: a program before a | or a & failed where that does not end the command, as in a condition or a $( ). "
    "The trial is counted: see its console. If the failure is meant, write { PROGRAM || true; }"
)
_RENAMED = (
    'The name "{}" held the value of a secret variable, so it may stand for another name in another run. '
    "If that value is no secret, list the variable in the bench's public_vars."
)
# `set -x` shows each command before it runs. Counting that copy of a marker would double `ops`.
_SHELL_TRACE = re.compile(rb"\++ .*\b(?:echo|printf)\b")
_CHECKSUM = re.compile(rb" \*[0-9A-Fa-f]{2}\Z")
_REST_OF_A_MARKER = re.compile(rb"(?: ?(?:ops=|t=)?[.0-9]+)(?: t=[0-9]+)?(?: \*[0-9A-Fa-f]{2})?")
# A flood may repeat its lines, and those that arrive together can share one marker.
_shared_marker = lru_cache(maxsize=64)(parse_marker)


class MarkerScanner:
    """Finds markers in a command's output. It keeps the first problem for later, so that the command can finish."""

    def __init__(self, experiment: Experiment, secrets: Secrets | None = None, baud: int | None = None) -> None:
        self.markers: list[Marker] = []
        self.until_seen: int | None = None
        """When the `until` pattern matched."""
        self.baud = baud
        self.has_unchecked_figures = False
        """A figure came over a serial line with no checksum."""
        self.warnings: set[str] = set()
        self._reader = PatternReader(experiment)
        self._values, self._json = experiment.values, JsonReader(experiment.values)
        self._has_teardown = bool(experiment.teardown)
        self._is_after_run = False
        self._secrets = secrets or Secrets()
        # The experiment finds these markers by their names, and is stored as typed.
        self._typed_names = {*experiment.values, *experiment.limits, experiment.ops}
        self._splitters = {NOISY_CONSOLE: LineSplitter(baud)}
        self._last_arrival: dict[str, int] = {}
        self.problem: LabdError | None = None
        self.is_past_the_limit = False
        """The markers are then dropped, and no more are read."""
        self._open_ended: bytes | None = None
        self._after_kernel_line = False

    def feed(self, source: str, time: int, data: bytes) -> None:
        self._last_arrival[source] = time
        for line in self._splitters.setdefault(source, LineSplitter()).feed(time, data):
            if self.is_past_the_limit:
                break
            if not self._is_after_run:
                self._scan(source, line)
            elif not _SHELL_TRACE.match(line.text):
                self.take_values(source, line)

    def end_run(self) -> None:
        """From now on only values count, and a pattern or a path only if `run` gave it nothing."""
        self._splitters, self._last_arrival = {}, {}
        self._is_after_run, self._json.wanted = True, [*self._json.unmatched]
        self._reader.keep_to_unmatched_values()

    def files_wanted(self) -> list[str]:
        return [*dict.fromkeys(file for name in self._json.unmatched if (file := self._values[name].file))]

    def take_file(self, file: str, documents: Iterable[object], time: int) -> None:
        for document in documents:
            self._add(self._json.of_document(document, file, time))
        if len(self.markers) > MOST_MARKERS:
            del self.markers[MOST_MARKERS:]
            raise ValueError(f"values: {file} gives over {MOST_MARKERS:,} figures. Narrow the path")

    def unmatched_paths(self) -> dict[str, str]:
        """Gives the cause and the mend, by the value's name."""
        return {
            name: self._secrets.console(self._json.why_unmatched(name).encode(errors="replace")).decode(
                errors="replace"
            )
            for name in self._json.unmatched
        }

    def take_values(self, source: str, line: Line) -> None:
        """From a service or from `teardown`, which are not what is measured and may keep another clock."""
        if self.is_past_the_limit:
            return
        opening = OPENING.search(line.text)
        try:
            marker = opening and parse_marker(line.text[opening.start() :], line.ended)
            if marker and marker.kind == "value":
                self._add([replace(marker, device_time=None)])
            self._add([*self._reader.values(line), *self._json.of_line(source, line)])
        except ValueError as error:
            self._fail(TrialError, line.text, str(error))
        self._keep_to_the_limit(line)

    def conclude(self, *, cut_short: bool = False) -> None:
        """Raises the first problem met. A last line with no ending counts, unless it was cut short."""
        for source, time in () if cut_short else list(self._last_arrival.items()):
            if OPENING.search(torn := self._splitters[source].interrupted):
                self._fail(SpoiledError, torn, "another line landed in it, and its rest never came")
            self.feed(source, time, b"\r\n\n")
        if self.problem:
            raise self.problem
        self.warnings |= self._json.warnings
        for key in self._reader.unmatched:
            may_come = key.startswith("values.") and self._has_teardown and not self._is_after_run
            if not (may_come or (key == "markers.stop" and (cut_short or self._is_after_run))):
                pattern = self._reader.patterns[key].pattern
                raise TrialError(f"the pattern {key} ({pattern}) matched no line of the output")

    def _scan(self, source: str, line: Line) -> None:
        opening = OPENING.search(line.text)
        self._notice_torn_marker(line.text, is_marker=bool(opening))
        if line.text.startswith(HIDDEN_FAILURE.encode()):
            self.warnings.add(_WENT_ON)
        if not (opening or self._reader.patterns or self._json.wanted) or _SHELL_TRACE.match(line.text):
            return
        known = len(self.markers)
        try:
            # Also after a problem: the guard needs every `sample`.
            if opening:
                self._add([_shared_marker(line.text[opening.start() :], line.ended)])
        except ValueError as error:
            # Noise also makes ops=000 of ops=1000.
            is_noise = isinstance(error, Garbled if source == NOISY_CONSOLE else WrongChecksum) or (
                source == NOISY_CONSOLE and b"ops=00" in line.text
            )
            self._fail(SpoiledError if is_noise else TrialError, line.text, str(error))
        try:
            if self._reader.patterns and not self.problem:
                self._add(self._reader.read(line))
            if self._json.wanted:
                self._add(self._json.of_line(source, line))
        except ValueError as error:
            self._fail(TrialError, line.text, str(error))
        if source == NOISY_CONSOLE and self.baud and not _CHECKSUM.search(line.text):
            self.has_unchecked_figures |= any(each.number is not None for each in self.markers[known:])
        self._keep_to_the_limit(line)
        awaited = "until" in self._reader.patterns and self.until_seen is None
        if awaited and (self.problem or "until" not in self._reader.unmatched):
            self.until_seen = line.ended

    def _add(self, markers: Iterable[Marker]) -> None:
        self.markers += map(self._without_secrets, markers) if self._secrets.variables else markers

    def _without_secrets(self, marker: Marker) -> Marker:
        name = marker.name if marker.name in self._typed_names else self._secrets.name(marker.name)
        unit = self._secrets.name(marker.unit) if marker.unit and marker.kind == "value" else marker.unit
        if name != marker.name and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.add(_RENAMED.format(name))
        return replace(marker, name=name, unit=unit)

    def _keep_to_the_limit(self, line: Line) -> None:
        if len(self.markers) > MOST_MARKERS:
            self.markers.clear()
            self.is_past_the_limit = True
            self._fail(TrialError, line.text, f"the limit is {MOST_MARKERS:,} markers in a trial. Print fewer")

    def _notice_torn_marker(self, text: bytes, *, is_marker: bool) -> None:
        """A log line that brings its own line break before it leaves `ops=10`, itself, and `00`."""
        if is_marker:
            self._open_ended, self._after_kernel_line = None if _CHECKSUM.search(text) else text, False
        elif self._open_ended:
            if self._after_kernel_line and _REST_OF_A_MARKER.fullmatch(text):
                self._fail(SpoiledError, self._open_ended, "another line seems to have landed in it")
            self._after_kernel_line = bool(KERNEL_LINE.match(text))
            self._open_ended = self._open_ended if self._after_kernel_line else None

    def _fail(self, kind: type[LabdError], text: bytes, cause: str) -> None:
        quoted = self._secrets.console(text).decode(errors="replace")[-_QUOTED_CHARACTERS:]
        self.problem = self.problem or kind(f'cannot read the line "{quoted}": {cause}')
