import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labd.model.errors import InputError

_MARKER_HELPERS = ("labd.h", "labd.sh", "labd_markers.py")


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="The folder to write into. Default: this one.")] = Path(),
    markers: Annotated[
        bool, Option("--markers", help="Write the marker helpers for C, the shell and Python instead.")
    ] = False,
) -> None:
    """Write an experiment that runs as it is, and a lab file to fill in."""
    if markers:
        _write_out("labd.devices", "markers", _MARKER_HELPERS, folder)
        return
    experiment = folder / "experiment.yaml"
    if experiment.exists():
        raise InputError(f"{experiment} exists already, and was left as it is. Name another folder: labd init DIR")
    _write_out("labd.experiments", "starter", (experiment.name, "lab.yaml"), folder)
    if sys.platform == "win32":
        print(f"Describe your bench in {folder / 'lab.yaml'}, since Windows has no virtual one.")
    else:
        print(f"Try it on the virtual bench: labd run {shlex.quote(str(experiment))}")


def _write_out(package: str, source: str, names: tuple[str, ...], folder: Path) -> None:
    from importlib.resources import files

    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        path, content = folder / name, (files(package) / source / name).read_bytes()
        try:
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            print(f"Kept {path}")
        else:
            print(f"Wrote {path}")
