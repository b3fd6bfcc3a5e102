"""The troubleshooting page quotes only messages that the code has."""

import ast
import re
from functools import cache

import pytest

from tests.rigs.needs import ROOT

QUOTED = re.findall(r"^\| `([^`]* [^`]*)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
assert QUOTED


@cache
def texts_in_the_source():
    """With … for each value that is filled in."""
    found = []
    for path in (*ROOT.glob("labd/**/*.py"), *ROOT.glob("drivers/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Constant(str(text)):
                    found.append(text)
                case ast.JoinedStr(parts):
                    found.append("".join(part.value if isinstance(part, ast.Constant) else "…" for part in parts))
    return "\n".join(found)


@pytest.mark.parametrize("message", QUOTED)
def test_labd_has_that_message(message):
    is_found = message in texts_in_the_source()  # Or pytest would print the whole source.
    assert is_found, "quote the message as it now is"
