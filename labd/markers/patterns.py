from collections.abc import Iterator

import regex

from labd.markers.lines import Line
from labd.model.markers import Marker, MarkerKind, parse_device_time, parse_number, parse_ops
from labd.model.number_captures import whole_number
from labd.spec.experiment import Experiment

PATTERN_TIME_LIMIT_S = 1.0


class PatternReader:
    """Makes markers of what a program prints in its own words, through an experiment's patterns."""

    def __init__(self, experiment: Experiment) -> None:
        self._values = {name: value for name, value in experiment.values.items() if value.pattern}
        typed = {f"values.{name}": value.pattern or "" for name, value in self._values.items()}
        if experiment.markers:
            typed |= {"markers.start": experiment.markers.start, "markers.stop": experiment.markers.stop}
        if experiment.until and experiment.until.pattern:
            typed["until"] = experiment.until.pattern
        self.patterns = {key: regex.compile(pattern) for key, pattern in typed.items()}
        self.unmatched = list(self.patterns)
        self._open = 0
        self._stopped: set[str] = set()

    def read(self, line: Line) -> Iterator[Marker]:
        """Raises ValueError if what a pattern captures cannot be used."""
        text = line.text.decode(errors="replace")
        start, stop = (next(iter(self._matches(f"markers.{key}", text)), None) for key in ("start", "stop"))
        self._matches("until", text)
        started = line.ended
        if start and stop:
            if start.end() <= stop.start():
                # It printed the first half, worked, and finished the line.
                started = line.began
            elif stop.end() <= start.start():
                yield from self._stop(stop, line.ended)
                stop = None
            # The same words at both ends.
            elif self._open:
                start = None
            else:
                stop = None
        if start:
            self._open += 1
            yield _edge("start", start, started)
        yield from self.values(line)
        if stop:
            yield from self._stop(stop, line.ended)

    def keep_to_unmatched_values(self) -> None:
        self._values = {name: value for name, value in self._values.items() if f"values.{name}" in self.unmatched}

    def values(self, line: Line) -> Iterator[Marker]:
        for name, value in self._values.items():
            for match in self._matches(f"values.{name}", line.text.decode(errors="replace")):
                figure = whole_number(match, "value" if "value" in match.re.groupindex else match.re.groups)
                unit = match.groupdict().get("unit") or value.unit
                yield Marker(line.ended, "value", name, parse_number(figure), unit)

    def _stop(self, match: "regex.Match[str]", time: int) -> Iterator[Marker]:
        marker = _edge("stop", match, time)
        # Test runners list each case again at the end.
        if self._open or marker.name not in self._stopped:
            self._open = max(self._open - 1, 0)
            if marker.name:
                self._stopped.add(marker.name)
            yield marker

    def _matches(self, key: str, line: str) -> list["regex.Match[str]"]:
        if key not in self.patterns:
            return []
        try:
            matches = list(self.patterns[key].finditer(line, timeout=PATTERN_TIME_LIMIT_S))
        except TimeoutError:
            raise ValueError(f"the pattern {key} took over {PATTERN_TIME_LIMIT_S:g} s on it. Simplify it") from None
        if matches and key in self.unmatched:
            self.unmatched.remove(key)
        return matches


def _edge(kind: MarkerKind, match: "regex.Match[str]", time: int) -> Marker:
    groups = match.groupdict()
    ops = None if groups.get("ops") is None else parse_ops(whole_number(match, "ops"))
    stamp = None if groups.get("t") is None else parse_device_time(whole_number(match, "t"))
    return Marker(time, kind, groups.get("name") or "", ops, None, stamp)
