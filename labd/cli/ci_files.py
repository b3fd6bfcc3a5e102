"""Writes the files that `--junit` and `--markdown` name."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from labd.model.errors import InputError, LabdError
from labd.report.findings import Findings, no_result


class CiFiles:
    """Encloses all of a command's work. However that ends, no earlier job's results are left to stand for it."""

    def __init__(self, command: str, junit: Path | None, markdown: Path | None) -> None:
        self._command, self._junit, self._markdown = command, junit, markdown
        self._is_written = False

    def __enter__(self) -> Self:
        junit, markdown = self._junit, self._markdown
        if junit and markdown and os.path.realpath(junit) == os.path.realpath(markdown):
            raise InputError(f"--junit and --markdown both name {junit}. Give each a file of its own.")
        # With the file's name forgotten, the flag takes the next argument, which may be an exported run.
        if junit and (start := _start_of("--junit", junit)) is not None:
            if start.strip() and b"<testsuite" not in start:
                raise InputError(f"--junit: {junit} is not a JUnit file, and would be overwritten. Name another.")
            self._write_junit(no_result(self._command, "labd has not ended, or was killed."))
        try:
            if markdown and b"\0" in (_start_of("--markdown", markdown) or b""):
                raise InputError(f"--markdown: {markdown} is not a text file. Name another.")
        except InputError as error:
            self._markdown = None
            self.__exit__(InputError, error, None)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if error and not self._is_written:
            cause = "labd was interrupted." if isinstance(error, KeyboardInterrupt) else "labd failed. See its log."
            with suppress(InputError):
                self.write(lambda: no_result(self._command, str(error) if isinstance(error, LabdError) else cause))

    def write(self, find: Callable[[], Findings]) -> None:
        """Replaces the JUnit file, and adds to the Markdown file. With neither, `find` is not called."""
        if not (self._junit or self._markdown):
            return
        findings = find()
        self._is_written = True
        self._write_junit(findings)
        if self._markdown:
            from labd.report.export.summary import summary

            with _writing("--markdown", self._markdown), self._markdown.open("ab") as file:
                # Two line ends, since what is there may lack its last.
                file.write(b"\n\n" * bool(os.fstat(file.fileno()).st_size) + summary(findings).encode())

    def _write_junit(self, findings: Findings) -> None:
        if self._junit:
            from labd.report.export.junit import junit

            with _writing("--junit", self._junit):
                self._junit.write_bytes(junit(findings))


def _start_of(flag: str, path: Path) -> bytes | None:
    """Makes the file if it is missing, and refuses one that cannot be written. Gives None for a pipe or a device."""
    with _writing(flag, path):
        if (path.is_fifo() or path.is_char_device()) and os.access(path, os.W_OK):
            return None
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            return file.read(1024)


@contextmanager
def _writing(flag: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{flag}: {path} cannot be written: {error.strerror}. Name another file.") from None
