"""The JMESPath expressions that pick values from JSON."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from labd.spec.spelling import suggest

_LONGEST = 1000
_MEND = "Write JMESPath, such as end.sum.bytes or results[0].mean, with no $ or . before it."


def _path(typed: str) -> str:
    import jmespath
    from jmespath.functions import Functions

    if len(typed) > _LONGEST:
        raise ValueError(f"a path may have {_LONGEST:,} characters. Shorten it.")
    try:
        tree = jmespath.compile(typed).parsed
    except (ValueError, RecursionError) as error:
        at = getattr(error, "lex_position", getattr(error, "lexer_position", 0))
        quotes = ' A key with a "-" or a space in it goes in double quotes.' * ("-" in typed or " " in typed)
        raise ValueError(f'"{typed}" cannot be read from its character {at + 1} on. {_MEND}{quotes}') from None
    known: Mapping[str, Any] = Functions.FUNCTION_TABLE
    for name, given in _calls(tree):
        if name not in known:
            raise ValueError(f'JMESPath has no function "{name}". {suggest(name, known)}')
        takes = known[name]["signature"]
        if given < len(takes) or (given > len(takes) and not takes[-1].get("variadic")):
            raise ValueError(f"{name}() has {given} arguments here. Give it {len(takes)}.")
    return typed


def _calls(node: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """Gives each function's name and count of arguments, which the library checks only when it meets them."""
    if node["type"] == "function_expression":
        yield node["value"], len(node["children"])
    for child in node["children"]:
        if isinstance(child, dict):
            yield from _calls(child)


JsonPath = Annotated[str, AfterValidator(_path)]
