"""Multiplies and compares units. Unlike `quantities`, it takes any word for one, such as `frames`."""

import re
from contextlib import suppress
from functools import lru_cache

from labd.model.quantities import convert

Unit = tuple[tuple[str, float], ...]
"""Symbols with their powers, in order. Physical units are reduced to J, s and A. Amounts of data keep their symbol."""

_PHYSICAL: dict[str, Unit] = {
    "s": (("s", 1),),
    "J": (("J", 1),),
    "W": (("J", 1), ("s", -1)),
    "A": (("A", 1),),
    "C": (("A", 1), ("s", 1)),
    "V": (("A", -1), ("J", 1), ("s", -1)),
    "Hz": (("s", -1),),
}
_NAMES = {unit: name for name, unit in _PHYSICAL.items() if name != "Hz"}
_MULTIPLES = {"": 1, "K": 1000} | {
    prefix: size
    for power, letter in enumerate("kMGT", 1)
    for prefix, size in ((letter, 1000**power), (f"{letter.upper()}i", 1024**power))
}
_BYTES = {
    prefix + word: size * each
    for prefix, size in _MULTIPLES.items()
    for word, each in (("B", 1), ("byte", 1), ("bytes", 1), ("Bytes", 1), ("bit", 1 / 8), ("bits", 1 / 8))
}
_RAISED = {1.0: "", 2.0: "²", 3.0: "³"}


@lru_cache(maxsize=1024)
def parse(typed: str | None) -> tuple[float, Unit]:
    """Gives what a figure in `typed`, such as `ms` or `MB/s`, is multiplied by, and the unit that it is then in."""
    scale = 1.0
    unit: Unit = ()
    for sign, word in re.findall(r"([/·*]?)\s*([^/·*]+)", typed or ""):
        size, own = _symbol(word.strip())
        power = -1 if sign == "/" else 1
        merged, unit = product(unit, raised(own, power))
        scale *= merged * size**power
    return scale, unit


def _symbol(word: str) -> tuple[float, Unit]:
    if word in ("1", "%", ""):
        return 0.01 if word == "%" else 1.0, ()
    if word in _PHYSICAL:
        return 1.0, _PHYSICAL[word]
    for name, unit in () if word in _BYTES else _PHYSICAL.items():
        with suppress(ValueError):
            return convert(1, word, name), unit
    return 1.0, ((word, 1),)


def raised(unit: Unit, power: float) -> Unit:
    return tuple((symbol, own * power) for symbol, own in unit if power)


@lru_cache(maxsize=1024)
def product(first: Unit, second: Unit) -> tuple[float, Unit]:
    """Gives a factor too, since the second's amounts of data are turned into the first's."""
    powers, scale = dict(first), 1.0
    for symbol, power in second:
        if symbol in _BYTES and (kept := next((each for each in powers if each in _BYTES), None)):
            scale, symbol = scale * (_BYTES[symbol] / _BYTES[kept]) ** power, kept
        powers[symbol] = powers.get(symbol, 0) + power
    return scale, tuple(sorted(each for each in powers.items() if each[1]))


def factor(unit: Unit, to: Unit) -> float | None:
    """Gives what turns a figure in one unit into the other, or None if they are unlike."""
    scale, rest = product(raised(to, -1), unit)
    return None if rest else scale


def converted(figure: float, typed: str, to: str) -> float:
    """Raises ValueError if the units are unlike."""
    (before, unit), (after, wanted) = parse(typed), parse(to)
    if (scale := factor(unit, wanted)) is None:
        raise ValueError(f'"{typed}" cannot be turned into {to}')
    # Rounded, so that 9,000 B is 0.009 MB and not 0.009000000000000001.
    return float(f"{figure * before * scale / after:.15g}")


@lru_cache(maxsize=1024)
def written(unit: Unit) -> str | None:
    """Gives the likes of `J·s`, `W` and `MB/s`, or None for a plain number."""
    if not unit or unit in _NAMES:
        return _NAMES.get(unit)

    def side(sign: int) -> list[str]:
        return [name + _RAISED.get(sign * power, f"^{sign * power:g}") for name, power in unit if sign * power > 0]

    return "/".join(["·".join(side(1)) or "1", *side(-1)])
