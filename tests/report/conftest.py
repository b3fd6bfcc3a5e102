import numpy as np
import pytest

from tests.report.campaign import Work, store_run

WATTS = {"ondemand": 2.0, "performance": 3.0, "powersave": 1.0}
ODD_NAMES = ["=1+1", "_a$b$%&#\\{x}", "-O2", "-5", "@x", "[a]|*b*<i>~^--", "+1"]
LATENCIES = np.arange(1, 21) * 1e-6


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """Twelve cells of 8 s / instances, on the simulated bench."""

    def work(params):
        own = {"points": ("open", "write"), "values": {"latency": LATENCIES}, "download": {"out/a.txt": b"kept"}}
        return Work(8 / int(params["instances"]), WATTS[params["governor"]], scatter=0.002, **own)

    matrix = {"governor": list(WATTS), "instances": ["1", "2", "4", "8"]}
    return store_run(tmp_path_factory.mktemp("sweep") / "labd.db", work, matrix=matrix, repeat=3)


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """Names that mean something to a spreadsheet, LaTeX, Markdown or HTML. "+1" is too short to measure."""

    def work(params):
        return Work(0.02 if params["name"] == "+1" else 2, name="=sum", values={"_v$x$": [-1, -2]})

    lab = "benches:\n  pi3:\n    limits: {chip: 158 degF, wall: 9 W}\n"
    path = tmp_path_factory.mktemp("odd") / "labd.db"
    return store_run(path, work, name="<b>50%_$x$</b>", matrix={"name": ODD_NAMES}, repeat=2, lab=lab, kind="instant")
