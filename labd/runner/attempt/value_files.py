"""The JSON files that a trial's `values` are read from."""

from collections.abc import Mapping

from labd.bench.connected import ConnectedBench
from labd.markers.json_documents import documents_in
from labd.markers.scanner import MarkerScanner
from labd.model import clock
from labd.model.errors import TrialError
from labd.runner.attempt.trial_files import Downloads
from labd.spec.experiment import Experiment
from labd.spec.plan import value_files


class ValueFiles:
    """Reads only what this trial wrote: no file that was there before it, nor the old part of one that it added to."""

    def __init__(self, bench: ConnectedBench, experiment: Experiment, variables: Mapping[str, str]) -> None:
        self._paths = value_files(experiment, variables)
        self._downloads = {typed: Downloads(bench, [path]) for typed, path in self._paths.items()}
        self._before: dict[str, bytes] = {}

    async def note_what_is_there(self) -> None:
        for download in self._downloads.values():
            await download.note_what_is_there()
            self._before |= await download.what_was_there()

    async def read(self, scanner: MarkerScanner) -> None:
        """Reads the files whose values are still missing."""
        for typed in scanner.files_wanted():
            await self._downloads[typed].fetch()
            for path, content in self._downloads[typed].files.items():
                new = content.removeprefix(self._before.get(path, b"")) or content
                try:
                    scanner.take_file(typed, documents_in(new.decode("utf-8-sig", "replace")), clock.now())
                except ValueError as error:
                    raise TrialError(f"{error}.") from None

    def why_unread(self, typed: str | None) -> str | None:
        if typed is None or self._downloads[typed].files:
            return None
        mend = "Have `run` or `teardown` write it, or correct `file`"
        return f"the trial did not write {self._paths[typed]}, and a file from before it is never read. {mend}"
