"""GPUs behind a stand-in for NVIDIA's library, which the real nvidia-ml-py loads."""

import ctypes
import subprocess
import time
from functools import cache

import pytest

from tests.rigs.needs import ROOT, program

NAME = "libnvidia-ml.so.1"
NOT_SUPPORTED, DRIVER_NOT_LOADED, GPU_IS_LOST, UNKNOWN = 3, 9, 15, 999


def uuid(index):
    return f"GPU-abcdef00-0000-0000-0000-{index:012}"


@cache
def _library(folder):
    """Once it is loaded, this process finds it by its name."""
    source, flags = ROOT / "tests/rigs/nvml.c", ["-shared", "-fPIC", f"-Wl,-soname,{NAME}"]
    subprocess.run([program("gcc"), *flags, "-o", folder / NAME, source], check=True)
    return ctypes.CDLL(folder / NAME)


class Cards:
    def __init__(self, folder, library_folder):
        self.folder, self._users = folder, ctypes.c_int.in_dll(_library(library_folder), "stand_in_users")
        self.env = {"NVML_CARDS": str(folder), "LD_LIBRARY_PATH": str(library_folder)}

    def add(self, index, watts, step_s):
        self.set(f"{index}.load", f"{time.time_ns() - 3600 * 10**9} {watts}")
        self.set(f"{index}.step", round(step_s * 1e9))

    def set(self, name, value):
        (draft := self.folder / "draft").write_text(f"{value}\n")
        draft.replace(self.folder / name)

    def is_shut_down(self):
        return not self._users.value


@pytest.fixture
def cards(tmp_path_factory, monkeypatch):
    found = Cards(tmp_path_factory.mktemp("cards"), tmp_path_factory.getbasetemp())
    monkeypatch.setenv("NVML_CARDS", found.env["NVML_CARDS"])
    return found
