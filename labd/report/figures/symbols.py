"""Tells the cells of a sweep apart: colour shows one parameter, and shape another."""

from collections.abc import Mapping, Sequence

from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from labd.report.figures.canvas import COLOURS, MARKERS, Canvas, LegendEntry, Style, line_style
from labd.report.figures.cells import label_of, number_in

Place = Mapping[str, str]

_SHAPES = MARKERS + "X*ph"
# How much of its colour a symbol's inside has, so that colours differ in grey too.
_TINTS = (1.0, 0.0, 0.4)


class Symbols:
    """Gives each place in a sweep its symbol. The first of the `keys` that fits takes colour, and the next shape."""

    def __init__(self, places: Sequence[Place], keys: Sequence[str]) -> None:
        levels = {key: _in_order([place.get(key, "") for place in places]) for key in keys}
        self._levels = {key: own for key, own in levels.items() if len(own) > 1}
        self._colour = next((key for key, own in self._levels.items() if len(own) <= len(COLOURS)), None)
        fitting = (key for key, own in self._levels.items() if key != self._colour and len(own) <= len(_SHAPES))
        self._shape = next(fitting, self._colour)
        self._colour = self._colour or self._shape

    def __bool__(self) -> bool:
        return self._colour is not None

    @property
    def unshown(self) -> list[str]:
        """The keys that vary, and have neither colour nor shape."""
        return [key for key in self._levels if key not in (self._colour, self._shape)]

    def knows(self, place: Place) -> bool:
        return all(place.get(key, "") in self._levels[key] for key in self._keys if key)

    def line(self, place: Place) -> Style:
        """Dashes repeat the shape."""
        dashes = line_style(_SHAPES.index((style := self.style(place))["marker"]))["linestyle"]
        return style | {"linestyle": dashes}

    def style(self, place: Place) -> Style:
        colour, shape = (self._levels[key].index(place.get(key, "")) if key else 0 for key in self._keys)
        return _symbol(colour, shape)

    def explain(self, canvas: Canvas) -> None:
        if self._colour and self._colour == self._shape:
            labels = self._labels(self._colour)
            canvas.legend_groups.append([(Line2D([], [], **_symbol(at, at)), own) for at, own in enumerate(labels)])
        elif self._colour and self._shape:
            colours: list[LegendEntry] = [
                (Patch(facecolor=_inside(at), edgecolor=COLOURS[at], linewidth=0.9), label)
                for at, label in enumerate(self._labels(self._colour))
            ]
            grey: Style = {"color": "0.25", "markerfacecolor": "0.25"}
            shapes: list[LegendEntry] = [
                (Line2D([], [], **_symbol(0, at) | grey), label) for at, label in enumerate(self._labels(self._shape))
            ]
            canvas.legend_groups += [colours, shapes]
        if self.unshown:
            canvas.notes.append(f"The symbols do not show {', '.join(key.strip('()') for key in self.unshown)}.")

    @property
    def _keys(self) -> tuple[str | None, str | None]:
        return self._colour, self._shape

    def _labels(self, key: str) -> list[str]:
        return [label_of({key: level}) if level else f"no {key}" for level in self._levels[key]]


def _in_order(values: Sequence[str]) -> list[str]:
    levels = list(dict.fromkeys(values))
    return levels if None in map(number_in, levels) else sorted(levels, key=lambda level: number_in(level) or 0)


def _symbol(colour: int, shape: int) -> Style:
    look: Style = {"linestyle": "", "markersize": 4.2, "markeredgewidth": 0.9, "marker": _SHAPES[shape]}
    return look | {"color": COLOURS[colour % len(COLOURS)], "markerfacecolor": _inside(colour)}


def _inside(colour: int) -> tuple[float, float, float]:
    red, green, blue = (1 - _TINTS[colour % len(_TINTS)] * (1 - own) for own in to_rgb(COLOURS[colour % len(COLOURS)]))
    return red, green, blue
