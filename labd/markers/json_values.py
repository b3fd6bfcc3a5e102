"""Makes `value` markers of what an experiment's paths pick from JSON."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import jmespath

from labd.markers.json_documents import JsonFinder
from labd.markers.lines import Line
from labd.model.markers import Marker, parse_number
from labd.model.text import printable
from labd.spec.patterns import ValueSource
from labd.spec.spelling import nearest

_MOST_COLUMNS, _MOST_KEYS, _DEEPEST, _LONGEST_NAME = 1000, 2000, 6, 200
_MOST_LISTED = 12
_UNIT_KEYS = ("unit", "time_unit")

_Picked = tuple[tuple[str, ...], float, str | None]
"""The names that lead to a figure, the figure, and its unit if the JSON gives one."""


class JsonReader:
    """Tries each path on each document. What a path picks by name becomes the value `NAME.that name`."""

    def __init__(self, values: Mapping[str, ValueSource]) -> None:
        self._values = values
        self._paths = {name: jmespath.compile(value.path) for name, value in values.items() if value.path}
        self._finders: dict[str, JsonFinder] = defaultdict(JsonFinder)
        self._keys: dict[str | None, dict[str, None]] = {}
        """Those that lead to a number, by file."""
        self.unmatched = list(self._paths)
        self.wanted = list(self._paths)
        self.warnings: set[str] = set()

    @property
    def reads_output(self) -> bool:
        return any(not self._values[name].file for name in self.wanted)

    def of_line(self, source: str, line: Line) -> list[Marker]:
        document = self._finders[source].take(line.text.decode(errors="replace")) if self.reads_output else None
        return [] if document is None else self.of_document(document, None, line.ended)

    def of_document(self, document: object, file: str | None, time: int) -> list[Marker]:
        """`file` is as the experiment spells it. Raises ValueError if a path picks too much."""
        names = [name for name in self.wanted if self._values[name].file == file]
        markers = [marker for name in names for marker in self._picked(name, document, time)]
        if any(name in self.unmatched for name in names) and len(keys := self._keys.setdefault(file, {})) < _MOST_KEYS:
            keys |= dict.fromkeys(_keys_of_numbers(document, "", _DEEPEST))
        return markers

    def _picked(self, name: str, document: object, time: int) -> Iterator[Marker]:
        try:
            figures = [*_figures(self._paths[name].search(document), (), None)]
        except (ValueError, TypeError, OverflowError, RecursionError):
            # One of a stream's documents may be of another shape than the path's functions take.
            return
        if len({names for names, *_ in figures}) > _MOST_COLUMNS:
            raise ValueError(f"values.{name} picks over {_MOST_COLUMNS:,} figures by name. Narrow its path")
        if figures and name in self.unmatched:
            self.unmatched.remove(name)
        for names, number, unit in figures:
            column = printable(".".join([name, *names]).encode(errors="replace").decode())[:_LONGEST_NAME]
            if abs(number) < 1e100:
                yield Marker(time, "value", column, number, unit or self._values[name].unit)
            else:
                self.warnings.add(f"values.{name}: the JSON has NaN or an infinity there, which is left out.")

    def why_unmatched(self, name: str) -> str:
        value = self._values[name]
        missed = f"the path {value.path} picks no number"
        if any(finder.met_long_line for finder in self._finders.values()) and not value.file:
            return f"{missed}, and a line was over 64 KiB. Write the JSON to a file, and name that as `file`"
        if value.file not in self._keys:
            if value.file:
                return f"{missed}, since {value.file} holds no JSON. Have the program write JSON, or use a `pattern`"
            return f"{missed}, since no JSON was printed. Have the program print JSON, or name its `file`"
        keys = [printable(key)[:_LONGEST_NAME] for key in self._keys[value.file]]
        near = nearest(value.path or "", keys)
        listed = ", ".join(keys[:_MOST_LISTED]) + f" and {len(keys) - _MOST_LISTED:,} more" * (len(keys) > _MOST_LISTED)
        mend = f'Did you mean "{near}"?' if near else "Correct the path"
        where = value.file or "the JSON that was printed"
        return f"{missed} from {where}. It has numbers at: {listed or 'no key'}. {mend}"


def _number(found: object) -> float | None:
    if isinstance(found, int | float) and not isinstance(found, bool):
        return float(found) if abs(found) < 1e100 else math.nan
    return None


def _figures(found: object, names: tuple[str, ...], unit: str | None) -> Iterator[_Picked]:
    if (number := _number(found)) is not None:
        yield names, number, unit
    elif isinstance(found, str) and not names:
        # Some programs quote their numbers.
        with suppress(ValueError):
            yield names, parse_number(found), unit
    elif isinstance(found, dict):
        yield from _of_object(found, names, unit)
    elif isinstance(found, list):
        yield from _of_list(found, names, unit)


def _of_list(found: list[object], names: tuple[str, ...], unit: str | None) -> Iterator[_Picked]:
    match found:
        case [str(name), int() | float() as number] | [str(name), int() | float() as number, None]:
            yield from _figures(number, (*names, name), unit)
        case [str(name), int() | float() as number, str(own_unit)]:
            yield from _figures(number, (*names, name), printable(own_unit))
        case [str(), *rest] if not all(isinstance(each, str) for each in rest):
            # A name with no figure, or with several that nothing tells apart.
            return
        case _:
            for each in found:
                yield from _of_row(each, names, unit) if isinstance(each, dict) else _figures(each, names, unit)


def _of_row(row: dict[str, object], names: tuple[str, ...], unit: str | None) -> Iterator[_Picked]:
    """An object in a list is named by its `name`, or else by its only text, as hyperfine's are by `command`."""
    texts = {key: own for key, own in row.items() if isinstance(own, str) and key not in _UNIT_KEYS}
    name = texts.get("name") or (next(iter(texts.values())) if len(texts) == 1 else None)
    is_one_figure = name and len(row.keys() - {*texts, *_UNIT_KEYS}) == 1
    for inner, number, own_unit in _of_object(row, (), unit):
        yield (*names, *filter(None, [name]), *inner[bool(is_one_figure) :]), number, own_unit


def _of_object(found: dict[str, object], names: tuple[str, ...], unit: str | None) -> Iterator[_Picked]:
    figures = {key: own for key, own in found.items() if not isinstance(own, str)}
    for key, own in figures.items():
        # google-benchmark's `time_unit` is not that of its counts.
        stated = found.get("unit") or (found.get("time_unit") if len(figures) == 1 or key.endswith("_time") else None)
        yield from _figures(own, (*names, key), printable(stated) if isinstance(stated, str) else unit)


def _keys_of_numbers(found: object, path: str, depth: int) -> Iterable[str]:
    if _number(found) is not None:
        yield path or "@"
    elif depth and isinstance(found, list) and found:
        yield from _keys_of_numbers(found[0], f"{path}[]", depth - 1)
    elif depth and isinstance(found, dict):
        for key, own in found.items():
            spelt = key if key.isidentifier() else f'"{key}"'
            yield from _keys_of_numbers(own, f"{path}.{spelt}" if path else spelt, depth - 1)
