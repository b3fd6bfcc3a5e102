"""What a user's own program may say of a span. It is apart from the letters, since the program imports no library."""

PROGRAM = "labd.record"
"""Stands for the file's name in a run that a program drives."""

MOST_SPANS = 100_000
MOST_PARAMETERS = 20
LONGEST_TEXT = 500


def checked_text(text: str) -> str:
    if not text.isprintable() or len(text) > LONGEST_TEXT:
        raise ValueError(f"{text[:40]!r} is not one line of printable text, of up to {LONGEST_TEXT} characters.")
    return text


def checked_parameter(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and len(name) <= LONGEST_TEXT):
        raise ValueError(f"{name[:40]!r} cannot name a parameter. Use letters, digits and _, with a letter first.")
    return name


def checked_ops(ops: float) -> float:
    if not 1e-100 <= ops <= 1e100:
        raise ValueError(f"ops={ops} cannot be divided by. Give a number above 0.")
    return ops
