"""Secrets of any length and with any quotes, and the search for them."""

import json
import random
from urllib.parse import quote

_AWKWARD = ("'", '"', "\\", " ", "'\"", "$", "`", "é", "%", "&", ":", "@", "/", "#", "=", "*", "!")
# Four bytes each, so that even a secret of one character turns up nowhere by chance.
_RARE_LETTERS = [chr(code) for code in range(0x10400, 0x10450)]


class Planter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self._letters = self.random.sample(_RARE_LETTERS, len(_RARE_LETTERS))
        self._parts = {}

    def secret(self, place, *, joined_by=_AWKWARD, parts=(0, 1, 2, 3, 5, 300)):
        """Of that many parts, each of which gives it away. With none, it is one letter."""
        chosen = [f"Zq{self.random.getrandbits(24):06x}" for _ in range(self.random.choice(parts))]
        chosen = chosen or [self._letters.pop()]
        self._parts |= dict.fromkeys(chosen, place)
        return chosen[0] + "".join(self.random.choice(joined_by) + part for part in chosen[1:])

    def found_in(self, content):
        """The places whose secrets it holds any part of."""
        content = content if isinstance(content, bytes) else content.encode()
        return {place for part, place in self._parts.items() if any(each in content for each in _spellings(part))}


def _spellings(part):
    octal = "".join(f"\\{byte:03o}" for byte in part.encode())
    return {each.encode() for each in (part, json.dumps(part)[1:-1], quote(part), octal)}
