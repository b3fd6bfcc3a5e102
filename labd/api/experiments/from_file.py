"""From an experiment's file to a request."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from labd.model.errors import InputError
from labd.spec.document import Document, read_text, with_keys

if TYPE_CHECKING:
    from labd.intake.request import AskedBenches, RunRequest


def read_request(
    path: Path, bench: "AskedBenches", overrides: dict[str, list[str]], keys: Mapping[str, str] = {}
) -> "RunRequest":
    """`keys` replace the file's own, also in the text that is stored."""
    text = with_keys(read_text(path), str(path), keys) if keys else read_text(path)
    try:
        document = Document(text, str(path))
        # Only now: these take most of the start to load, and YAML that is bad or past a limit is refused without them.
        from labd.intake.request import RunRequest
        from labd.model.records import ExperimentSource

        return RunRequest.read(ExperimentSource(str(path), text, overrides), bench, document)
    except InputError as error:
        if not keys:
            raise
        # The lines have moved.
        raise InputError(re.sub(rf"(?m)^{re.escape(str(path))}:\d+:", f"{path} and --with:", str(error))) from None
