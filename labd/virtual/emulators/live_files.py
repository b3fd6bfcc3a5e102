import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from labd.model import clock

_TICK_S = 0.004


class LiveFiles(ABC):
    """Keeps a sensor's plain files in a sysfs tree up to date, from a thread."""

    def __init__(self, folder: Path, facts: Mapping[str, object]) -> None:
        self.folder = folder
        self._shown: dict[str, object] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._show(facts)

    def __enter__(self) -> Self:
        self._show(self._readings(clock.now()))
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.freeze()

    def freeze(self) -> None:
        self._stopping.set()
        self._thread.join()

    def vanish(self) -> None:
        """As when its kernel module is removed."""
        self.freeze()
        for name in self._shown:
            (self.folder / name).unlink(missing_ok=True)

    @abstractmethod
    def _readings(self, now: int) -> Mapping[str, object]: ...

    def _run(self) -> None:
        while not self._stopping.wait(_TICK_S):
            self._show(self._readings(clock.now()))

    def _show(self, files: Mapping[str, object]) -> None:
        """Swaps each file in whole, since sysfs never shows half a value."""
        draft = self.folder / ".draft"
        for name, value in files.items():
            if self._shown.get(name) != value:
                draft.write_text(f"{value}\n")
                draft.replace(self.folder / name)
                self._shown[name] = value
