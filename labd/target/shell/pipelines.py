"""Finds the pipelines of a shell command, and where each of their stages begins and ends.

It follows POSIX's rules for tokens and nesting, and passes over bash's additions. It checks no syntax: the shell does.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

Stage = tuple[int, int]

_BLANK = re.compile(r"(?:[ \t]|\\\n)+|#[^\n]*")
_REDIRECTION = re.compile(r"[0-9]*(?:<<<|<<-?|[<>]&|>[>|]|<>|[<>](?!\())|&>>?")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&?|[;&()\n]")
_PLAIN = re.compile(r"""[^\s|&;()<>'"`$\\]+""")
_SEALED = re.compile(r"""\\.|'[^']*'|\$'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`""", re.DOTALL)
_SEALED_IN_QUOTES = re.compile(r"\\.|`(?:\\.|[^`\\])*`", re.DOTALL)
_BASH_TEST = re.compile(r"\[\[\s.*?\s\]\]", re.DOTALL)
_FUNCTION_NAME = re.compile(r"function[ \t]+[\w-]+(?: *\(\))?|[\w-]+ *\( *\)")
_LOOP_VARIABLE = re.compile(r"[ \t]+\w+")
_CLOSERS = {"{": "}", "if": "fi", "while": "done", "until": "done", "for": "done", "select": "done", "case": "esac"}
_BEFORE_A_COMMAND = ("then", "else", "elif", "do", "!")


@dataclass
class _Level:
    """A list of commands, such as the body of a loop."""

    closer: str
    stages: list[Stage] = field(default_factory=list)
    start: int | None = None
    end: int = 0
    """Of the stage in hand."""
    is_after_compound: bool = False
    """As in `{ (a) }`, where a reserved word needs no `;` before it."""
    list_start: int | None = None
    """Of the pipelines in hand that `&&` and `||` join."""
    condition_from: int | None = None
    """How many pipelines were known when the condition in hand began."""
    is_negated: bool = False
    words_before_patterns: int | None = None
    """In a `case`. At 0, a | only stands between patterns."""

    def take(self, start: int, end: int) -> None:
        """Adds a token to the stage in hand."""
        self.start, self.end = start if self.start is None else self.start, end
        self.list_start = start if self.list_start is None else self.list_start


class Pipeline(NamedTuple):
    """A `Pipeline` gives the places of commands that are joined by `|`. A single command is a pipeline of one stage."""

    stages: list[Stage]
    is_tested: bool
    """It follows a `!`, or stands in the condition of an `if` or a loop."""
    job: Stage | None
    """All that goes to the background, if a `&` follows it."""


def find_pipelines(command: str) -> list[Pipeline]:
    reader = _Reader(command)
    reader.commands("")
    return reader.found


class _Reader:
    def __init__(self, text: str) -> None:
        self.found: list[Pipeline] = []
        self._text, self._at = text, 0
        self._documents: list[re.Pattern[str]] = []
        """The last line of each here-document that follows the line in hand."""

    def commands(self, closer: str, *, opens_with_condition: bool = False) -> None:
        """Reads up to `closer` and past it, or to the end."""
        level = _Level(closer, words_before_patterns=2 if closer == "esac" else None)
        level.condition_from = len(self.found) if opens_with_condition else None
        while self._at < len(self._text):
            if not self._take(_BLANK) and self._token_closes(level):
                break
        self._end_pipeline(level)

    def _token_closes(self, level: _Level) -> bool:
        start = self._at
        if level.words_before_patterns is not None:
            return self._pattern_ends_the_case(level)
        if redirection := self._take(_REDIRECTION):
            self._redirect(redirection)
            level.is_after_compound = False
        elif operator := self._take(_OPERATOR):
            if operator != "(":
                self._separate(level, operator)
                return operator == level.closer
            self._parentheses()
            level.is_after_compound = True
        elif level.start is not None and not level.is_after_compound:
            self._word()
        elif self._take(_FUNCTION_NAME):
            return False
        else:
            return self._first_word_closes(level)
        level.take(start, self._at)
        return False

    def _first_word_closes(self, level: _Level) -> bool:
        """Only there is a word such as `if` reserved."""
        start, word = self._at, self._take(_BASH_TEST) or self._word()
        if word == "for":
            self._take(_LOOP_VARIABLE)
        if word in _CLOSERS:
            self.commands(_CLOSERS[word], opens_with_condition=word in ("if", "while", "until"))
        if word not in (level.closer, *_BEFORE_A_COMMAND):
            level.take(start, self._at)
        elif word == "!":
            level.is_negated = True
        else:
            self._end_pipeline(level)
            if (known := level.condition_from) is not None:
                self.found[known:] = (each._replace(is_tested=True) for each in self.found[known:])
            level.condition_from = len(self.found) if word == "elif" else None
        level.is_after_compound = word in _CLOSERS
        return word == level.closer

    def _separate(self, level: _Level, operator: str) -> None:
        if operator in ("|", "|&") and level.start is not None:
            level.stages.append((level.start, level.end))
            level.start = None
            return
        if operator == "\n":
            self._pass_documents()
            if level.start is None:
                return
        self._end_pipeline(level, operator)
        if operator.startswith((";;", ";&")):
            level.words_before_patterns = 0

    def _end_pipeline(self, level: _Level, operator: str = ";") -> None:
        if level.start is not None and level.list_start is not None:
            job = (level.list_start, level.end) if operator == "&" else None
            self.found.append(Pipeline([*level.stages, (level.start, level.end)], level.is_negated, job))
        level.stages, level.start, level.is_negated = [], None, False
        level.list_start = level.list_start if operator in ("&&", "||") else None

    def _pattern_ends_the_case(self, level: _Level) -> bool:
        operator = self._take(_OPERATOR)
        if operator == "\n":
            self._pass_documents()
        elif operator == ")":
            level.words_before_patterns = None
        elif not operator:
            word, words_left = self._word(), level.words_before_patterns or 0
            level.words_before_patterns = max(words_left - 1, 0)
            return word == "esac" and not words_left
        return False

    def _parentheses(self) -> None:
        """Just after the opening one. A second one at once opens arithmetic, where | is no pipe."""
        is_arithmetic, known = self._text.startswith("(", self._at), len(self.found)
        documents = self._documents.copy()
        self.commands(")")
        if is_arithmetic and self._text.endswith("))", 0, self._at):
            del self.found[known:]
            self._documents = documents

    def _redirect(self, operator: str) -> None:
        self._take(_BLANK)
        target = self._word() if not _OPERATOR.match(self._text, self._at) else ""
        if operator.lstrip("0123456789") in ("<<", "<<-"):
            indent, last_line = "\t*" if operator.endswith("-") else "", re.sub(r"""['"\\]""", "", target)
            self._documents.append(re.compile(f"^{indent}{re.escape(last_line)}$\n?", re.MULTILINE))

    def _pass_documents(self) -> None:
        while self._documents:
            last_line = self._documents.pop(0).search(self._text, self._at)
            self._at = last_line.end() if last_line else len(self._text)

    def _word(self) -> str:
        start = self._at
        while self._take(_PLAIN) or self._take(_SEALED) or self._expansion():
            pass
        self._at = min(max(self._at, start + 1), len(self._text))
        return self._text[start : self._at]

    def _expansion(self) -> bool:
        if self._text.startswith(("$(", "<(", ">("), self._at):
            self._at += 2
            self._parentheses()
        elif self._text.startswith(("${", '"'), self._at):
            self._enclosed("}" if self._text[self._at] == "$" else '"')
        elif self._text.startswith("$", self._at):
            self._at += 1
        else:
            return False
        return True

    def _enclosed(self, closer: str) -> None:
        self._at += 1
        while self._at < len(self._text) and self._text[self._at] != closer:
            is_expansion = self._text[self._at] in '$"'
            if not (self._take(_SEALED_IN_QUOTES) or (is_expansion and self._expansion())):
                self._at += 1
        self._at += 1

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        self._at = match.end() if match else self._at
        return match[0] if match else ""
