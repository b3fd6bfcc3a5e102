"""Logs and reports on Windows."""

import pytest
from pypdf import PdfReader


@pytest.fixture
def log(user):
    """2 W for 20 s, and 3 W more from 10 to 14 s. It has Windows's line ends, and an accent in its name."""
    rows = ["time (s),power (W)", *(f"{at / 100},{5 if 1000 <= at < 1400 else 2}" for at in range(2001))]
    (user.folder / "été.csv").write_bytes("\r\n".join(rows).encode())
    return "été.csv"


def test_a_log_is_weighed_and_plotted(user, log):
    said = user.labd("energy", "*.csv", "--plot", "trace.png").stdout
    assert log in said and "52.0" in said
    assert (user.folder / "trace.png").read_bytes().startswith(b"\x89PNG")


def test_a_log_is_imported_exported_and_reported(user, log):
    (user.folder / "windows.csv").write_bytes("name,start,end\r\nchiffré,10,14\r\n".encode())
    (span,) = user.json("import", log, "--windows", "windows.csv", "--idle", "0:9")["spans"]
    assert span["name"] == "chiffré" and span["net_energy_j"] == pytest.approx(12, rel=0.005)
    user.labd("export", "last", "-o", "kept")
    user.labd("report", "kept\\run.db", "-o", "report.pdf")
    assert "chiffré" in "".join(page.extract_text() for page in PdfReader(user.folder / "report.pdf").pages)
    assert not list(user.folder.rglob(".labd-*"))
