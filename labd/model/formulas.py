"""Arithmetic with units. Python's parser reads a formula, but only the operations listed here are ever carried out."""

import ast
import math
import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple

from labd.model import quantities, units
from labd.model.units import Unit

_LONGEST, _HIGHEST_POWER = 300, 8
_LARGEST = 1e100  # so that a variance does not overflow
_LOGARITHMS: dict[str, Callable[[float], float]] = {"log": math.log, "log2": math.log2, "log10": math.log10}
_GROUPS = ("values", "metrics", "params")
_ALLOWED = "Use numbers, names, + - * / **, brackets, abs, min, max, sqrt, log, log2 and log10."


class Amount(NamedTuple):
    """An `Amount` is a number with its unit. Without a number it is NaN, and says why."""

    number: float
    unit: Unit | None
    """None where it is not known, as before a value has been printed."""
    reason: str | None = None

    @classmethod
    def of(cls, number: float, typed_unit: str | None) -> "Amount":
        scale, unit = units.parse(typed_unit)
        return cls(number * scale, unit)

    @classmethod
    def typed(cls, text: str) -> "Amount":
        """Raises ValueError unless it is like `3` or `600 MHz`."""
        return cls.of(*quantities.split(text))


_Step = Callable[[Mapping[str, Amount]], Amount]


class Formula:
    """Works a figure out from named amounts."""

    def __init__(self, text: str) -> None:
        """Raises ValueError, with the mend, unless the text is a formula."""
        self.names: list[str] = []
        if len(text) > _LONGEST:
            raise ValueError(f"a formula may have {_LONGEST} characters. Make a part of it a metric of its own.")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(" ".join(text.split()), mode="eval")
        except (SyntaxError, ValueError):
            mend = "Write names with no $ before them." if "$" in text else _ALLOWED
            raise ValueError(f'"{text}" is not a formula. {mend}') from None
        self._step = self._read(tree.body)

    def of(self, amounts: Mapping[str, Amount]) -> Amount:
        """Raises ValueError if the units do not go together."""
        found = self._step(amounts)
        if reason := next((amounts[name].reason for name in self.names if amounts[name].reason), found.reason):
            return Amount(math.nan, found.unit, reason)
        if abs(found.number) < _LARGEST or any(math.isnan(amounts[name].number) for name in self.names):
            return found
        return Amount(math.nan, found.unit, "the result is too large")

    def _read(self, node: ast.expr) -> _Step:
        if name := _name(node):
            self.names += [name] * (name not in self.names)
            return lambda amounts: amounts[name]
        match node:
            case ast.Constant(value=str() | int() | float() as typed) if not isinstance(typed, bool):
                constant = Amount.typed(str(typed))
                return lambda _: constant
            case ast.UnaryOp(op=ast.USub()):
                return self._apply(lambda own: own._replace(number=-own.number), node.operand)
            case ast.BinOp(op=ast.Pow()):
                power = _exponent(node.right)
                return self._apply(lambda own: _raised(own, power), node.left)
            case ast.BinOp(op=ast.BitXor()):
                raise ValueError("write a power with **, as in duration_s ** 2.")
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return self._apply(_OPERATORS[type(node.op)], node.left, node.right)
            case ast.Call(func=ast.Name(id=called), keywords=[]) if (called, len(node.args)) in _FUNCTIONS:
                return self._apply(_FUNCTIONS[called, len(node.args)], *node.args)
        raise ValueError(f'a formula cannot hold "{ast.unparse(node)}". {_ALLOWED}')

    def _apply(self, operation: Callable[..., Amount], *operands: ast.expr) -> _Step:
        steps = [*map(self._read, operands)]
        return lambda amounts: operation(*(step(amounts) for step in steps))


def _name(node: ast.expr) -> str | None:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=owner) if (name_of_owner := _name(owner)) and name_of_owner.startswith(_GROUPS):
            return f"{name_of_owner}.{node.attr}"
        case ast.Subscript(value=ast.Name(id=group), slice=ast.Constant(value=str(name))) if group in _GROUPS:
            return f"{group}.{name}"
    return None


def _exponent(node: ast.expr) -> float:
    try:
        if abs(power := float(ast.unparse(node))) <= _HIGHEST_POWER:
            return power
    except ValueError:
        pass
    raise ValueError(f"a power must be a plain number from -{_HIGHEST_POWER} to {_HIGHEST_POWER}.")


def _raised(own: Amount, power: float) -> Amount:
    unit = own.unit and units.raised(own.unit, power)
    try:
        return Amount(math.pow(own.number, power), unit, own.reason)
    except OverflowError:
        return Amount(math.nan, unit, "the result is too large")
    except ValueError:
        return Amount(math.nan, unit, "it takes a root of a negative number" if own.number else "it divides by zero")


def _times(first: Amount, second: Amount) -> Amount:
    scale, unit = (1.0, None) if first.unit is None or second.unit is None else units.product(first.unit, second.unit)
    return Amount(first.number * second.number * scale, unit, first.reason or second.reason)


def _over(first: Amount, second: Amount) -> Amount:
    inverse = _times(first._replace(number=1.0), _raised(second._replace(number=1.0), -1))
    if not second.number:
        return Amount(math.nan, inverse.unit, "it divides by zero")
    return inverse._replace(number=first.number / second.number * inverse.number)


def _of_like_units(verb: str, operation: Callable[[float, float], float]) -> Callable[..., Amount]:
    def combined(first: Amount, second: Amount) -> Amount:
        scale = 1.0 if first.unit is None or second.unit is None else units.factor(second.unit, first.unit)
        if scale is None:
            one, other = (units.written(each.unit or ()) or "a plain number" for each in (first, second))
            raise ValueError(f'it {verb} {one} and {other}, which are unlike. A number with a unit is written "5 ms"')
        unit = second.unit if first.unit is None else first.unit
        return Amount(operation(first.number, second.number * scale), unit, first.reason or second.reason)

    return combined


def _logarithm(function: Callable[[float], float]) -> Callable[..., Amount]:
    def taken(own: Amount) -> Amount:
        if unit := units.written(own.unit or ()):
            raise ValueError(f"it takes the logarithm of {unit}. Divide by an amount of that unit first")
        if own.number <= 0:
            return Amount(math.nan, (), "it takes the logarithm of zero or less")
        return Amount(function(own.number), (), own.reason)

    return taken


_OPERATORS: dict[type[ast.operator], Callable[..., Amount]] = {
    ast.Add: _of_like_units("adds", lambda first, second: first + second),
    ast.Sub: _of_like_units("subtracts", lambda first, second: first - second),
    ast.Mult: _times,
    ast.Div: _over,
}
_FUNCTIONS: dict[tuple[str, int], Callable[..., Amount]] = {
    ("abs", 1): lambda own: own._replace(number=abs(own.number)),
    ("sqrt", 1): lambda own: _raised(own, 0.5),
    ("min", 2): _of_like_units("compares", min),
    ("max", 2): _of_like_units("compares", max),
    **{(name, 1): _logarithm(function) for name, function in _LOGARITHMS.items()},
}
