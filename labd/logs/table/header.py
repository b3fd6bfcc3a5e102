import re
import unicodedata
from dataclasses import dataclass

import regex

from labd.logs.log import Role
from labd.logs.units import SI, HeaderUnit, unit_of, unknown_prefix

_ROLES: dict[Role, str] = {
    "time": r".*time|.*stamps?|date|datum|elapsed|epoch|unix|clock|changed|updated|ts|zeit|temps|tiempo",
    "power": r".*power|pwr|leistung|puissance|potencia|vermogen",
    "current": r".*current|curr?|amperage|i(bus|bat|batt|in|out|rms)|strom",
    "voltage": r".*voltage|v(bus|bat|batt|in|out|cc|dd)|urms|spannung",
    "counter": r".*energy|energie",
}
_INITIALS: dict[str, Role] = {"t": "time", "p": "power", "i": "current", "u": "voltage", "e": "counter"}
# A column with one of these words is about the quantity, but is not its reading.
_ASIDE = re.compile(
    r"limits?|cap|max(imum)?|min(imum)?|peak|pk|apparent|reactive|factor|state|status|mode|range|set(point)?|target"
    r"|std(ev|dev)?|err(or)?|shunt|per|rated|budget|threshold|returned|enabled?"
    r"|(.*max|.*peak|min)(power|current|voltage)"
)
_READINGS: tuple[Role, ...] = ("power", "current", "voltage")
# Columns that pass for the reading more easily, so that leaving them out needs saying.
_LOOK_ALIKES: list[tuple[str, tuple[Role, ...], str]] = [
    (
        "a limit or a setting",
        _READINGS,
        r"pl[1-4]|c?tdp|lim|nom(inal)?|nameplate|rating|default|allowed|requested|configured|capacity|headroom",
    ),
    ("a running total or average", _READINGS, r"cum(ul(ative|ated)?)?|acc?um(ulated)?|integra(l|ted)"),
    (
        "a running average",
        _READINGS,
        r"(running|moving|rolling|overall|session|lifetime) (\w+ )?(avg|average|mean)|so far|since \w+|ew?ma",
    ),
    ("each interval's own energy", ("counter",), r"delta|diff(erence)?|increment(al)?|interval"),
    ("a signal's strength", ("power",), r"[tr]x|[tr]x(power|pwr)|rf|transmit|signal|optical|rssi"),
]
_TENS = r"(?:10+(?:\.0+)?|1(?:[, ]000)+|0?\.0*1|10?(?:\.0+)?e[-+]?[0-9]+|10\^-?[0-9]+)"
_FACTOR = re.compile(
    rf"(?:(?:(?<![^\W_])|(?<=[WAVJ]))x|[×*/÷]) ?{_TENS}(?![0-9a-z.])|(?<![^\W_])(?<!\.){_TENS} ?[x×*](?![a-z0-9])"
    r"|(?<![a-z])(?:tenths|hundredths|thousandths|thousands)(?![a-z])",
    re.I,
)
_OTHER_UNIT = re.compile(r"[mµμuk]?(va|var|ah|hz|ohms?)|[mg]hz|dbm|dbw|pct|percent|hp|btu|ticks|cycles|[cdgp]wh?", re.I)
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_JOINED_UNIT = re.compile(r"(power|current|voltage|energy|timestamp|time|elapsed)([a-zμ]+)$", re.I)
_JOINED_WORD = re.compile(
    r"((?:(?<![^\W_])|(?<=power)|(?<=energy)|(?<=voltage))(?:[mμuk](?=[wjvs])|n(?=[wj])))?"
    r"((?:milli|micro|nano|kilo|mega)?[ _-]?(?:watt[ _-]?(?:hour|second)s?|watts?|joules?|volts?|seconds?))(?![a-z])",
    re.I,
)
# Not before a last capital that may end a unit with a prefix: "cpumW" and "dramW" cannot be told apart.
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])(?<![munk])|(?<=[munk])(?=[A-Z][a-z]{2})")
_SYMBOL = r"[%\p{So}]"  # such as °
_SHOWN = 60


@dataclass(frozen=True)
class LogColumn:
    """A `LogColumn` is a column of a table, with the quantity and the unit that its name gives."""

    index: int
    name: str
    role: Role | None = None
    unit: HeaderUnit | None = None
    called: tuple[Role, ...] = ()
    """The quantities that its name speaks of, apart from the unit."""
    words: tuple[str, ...] = ()
    other_unit: str | None = None
    """A unit that is not of a quantity that labd reads, or that it cannot make out."""
    typed: bool = False
    """The user gave the unit, so it is not to be doubted."""
    per_interval: bool = False
    """Of an energy: each row holds its own interval's, and not a running total."""

    @property
    def label(self) -> str:
        return f'"{self.name[:_SHOWN]}"' if self.name else f"column {self.index + 1}"

    @property
    def is_aside(self) -> bool:
        return any(map(_ASIDE.fullmatch, self.words)) or self.look_alike is not None

    @property
    def look_alike(self) -> str | None:
        """What its name says that it is, if not a reading."""
        said = " ".join(self.words)
        kinds = (kind for kind, roles, own in _LOOK_ALIKES if self.role in roles and re.search(rf"\b({own})\b", said))
        return next(kinds, None)

    @property
    def is_scaled(self) -> bool:
        """As in `Power (W) x1000`, which some write for milliwatts and some for kilowatts."""
        return bool(self.other_unit and _FACTOR.search(self.other_unit))

    @property
    def read_as(self) -> HeaderUnit:
        assert self.role
        return self.unit or SI[self.role]

    def flag(self, unit: str = "") -> str:
        """The option that picks it."""
        return f"--{'energy' if self.per_interval else self.role} {self.index + 1}" + (f":{unit}" if unit else "")


def describe(index: int, name: str, unit_below: str = "") -> LogColumn:
    name = " ".join(name.split())
    text = re.sub("(?i)energy[ _-]?rate", "power", unicodedata.normalize("NFKC", name[:200]))
    brackets = [*_BRACKETS.findall(text), *filter(None, [unit_below.strip("()[] ")])]
    tokens = _tokens(_BRACKETS.sub(" ", text))
    called = _called(tokens)
    stated = [found for each in brackets if (found := _in_brackets(each))]
    # In "Energy Wh (A)", the letter is a phase.
    if brackets == ["A"] and isinstance(own := _in_name(tokens, called), HeaderUnit) and own.role in called:
        stated = []
    found = stated[-1] if stated else unknown_prefix(text) or _in_name(tokens, called)
    words = [word.casefold() for word in tokens + _tokens(" ".join(brackets))]
    if not isinstance(found, str) and (factor := _FACTOR.search(f"{text} {unit_below}")):
        role = found.role if found else called[-1] if called else None
        scaled = f"{found.symbol} {factor[0]}" if found else factor[0]
        return LogColumn(index, name, role, None, called, tuple(words), scaled if role else None)
    if isinstance(found, HeaderUnit):
        return LogColumn(index, name, found.role, found, called, tuple(words))
    return LogColumn(index, name, called[-1] if called else None, None, called, tuple(words), found)


def _tokens(text: str) -> list[str]:
    text = _JOINED_WORD.sub(lambda found: f" {found[1] or ''}{re.sub('[ _-]', '', found[2]).lower()} ", text)
    tokens = []
    for token in regex.findall(rf"(?:[^\W_]|{_SYMBOL})+", text):
        joined = _JOINED_UNIT.search(token)
        if joined and joined[2].lower() != "s" and _unit_or_short(joined[2]):
            tokens += [*_CAMEL.split(token[: joined.end(1)]), joined[2]]
        else:
            tokens += [token] if _unit_or_short(token) else _CAMEL.split(token)
    return tokens


def _unit_or_short(token: str) -> HeaderUnit | None:
    return unit_of({"millis": "ms", "micros": "us", "nanos": "ns"}.get(token.lower(), token))


def _called(tokens: list[str]) -> tuple[Role, ...]:
    words = [token.casefold().rstrip("0123456789") for token in tokens]
    called = [role for word in words for role, pattern in _ROLES.items() if re.fullmatch(pattern, word)]
    return tuple(called or [_INITIALS[word] for word in words[:1] if word in _INITIALS])


def _in_brackets(text: str) -> HeaderUnit | str | None:
    """A unit, or the text of one that labd cannot use. None for a remark, such as "avg"."""
    if unit := _unit_or_short(text.strip()):
        return unit
    parts = re.findall(r"[^\W\d_]+", text)
    units = [unit for part in parts if (unit := unit_of(part)) and part.lower() != "min"]
    is_other = regex.search(_SYMBOL, text) or unknown_prefix(text) or any(map(_OTHER_UNIT.fullmatch, parts))
    if is_other or (units and re.search(r"[\d/]", text)):
        return text
    return units[0] if len(units) == 1 else None


def _in_name(tokens: list[str], called: tuple[Role, ...]) -> HeaderUnit | str | None:
    for at, token in reversed(list(enumerate(tokens))):
        if _OTHER_UNIT.fullmatch(token) or "%" in token or (regex.match(_SYMBOL, token) and len(token) < 5):
            return token
        unit, is_last = _unit_or_short(token.rstrip("0123456789")), at == len(tokens) - 1
        if not unit:
            continue
        # In "power A" and "power min", the last word is no unit.
        stands_out = len(token) > 1 and unit.role != "time" and not token[-1].isdigit()
        if unit.role in called[-1:] or (stands_out and (is_last or not called)) or (is_last and not called):
            return unit
    return None
