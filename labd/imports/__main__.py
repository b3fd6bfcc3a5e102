"""Drafts one import for a daemon, which is then neither slowed nor endangered by the log. Its job is on its input."""

import json
import sys
from pathlib import Path

from labd.host.processes import give_way
from labd.model.errors import InputError
from labd.model.import_options import MOST_UNPACKED_AT_A_DAEMON, ImportOptions


def main() -> None:
    # Before the libraries are loaded, which is work too. A running bench comes first.
    give_way()
    from labd.imports.importer import write_draft
    from labd.imports.request import ImportRequest
    from labd.logs.reader import open_file

    job = json.load(sys.stdin)
    paths = {role: Path(path) for role, path in job["paths"].items()}
    try:
        options = ImportOptions(**job["options"])
        request = ImportRequest.read(paths["log"], paths.get("console"), paths.get("windows"), options)
        write_draft(request, open_file(request.file, MOST_UNPACKED_AT_A_DAEMON), Path(job["draft"]))
    except InputError as error:
        Path(job["refusal"]).write_text(str(error), "utf-8", "replace")


main()
