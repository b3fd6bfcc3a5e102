import csv
import json
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from labd.model.errors import InputError
from labd.model.records import METHOD
from labd.queries.stored_run import StoredRun
from labd.report.export import sheets
from labd.report.export.folder import choose_formats, export
from labd.report.export.sheets import write_csv
from labd.report.frames import spans_frame, summary_frame, trials_frame
from labd.store import runs
from tests.report.campaign import IDLE_W, OPS, Work, store_run
from tests.report.conftest import LATENCIES, ODD_NAMES, WATTS
from tests.rigs import needs


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_an_export_holds_the_true_figures_and_can_be_analyzed_alone(user, sweep):
    told = user.json("export", "last", "-o", "out", "--db", sweep.db.address)
    out = user.folder / "out"
    assert told["simulated"]
    summary = pd.read_csv(out / "summary.csv")
    truth = summary.governor.map(WATTS) * 8 / summary.instances / OPS
    assert len(summary) == 12 and np.allclose(summary.energy_per_op_j, truth, rtol=0.01)
    for name in ("summary", "spans", "trials", "points", "values", "samples"):
        text, binary = pd.read_csv(out / f"{name}.csv"), pd.read_parquet(out / f"{name}.parquet")
        assert text.simulated.all() and list(text) == list(binary) and len(text) == len(binary) > 0
    assert "Simulated" in (out / "tables.md").read_text() and "Simulated" in (out / "tables.tex").read_text()
    assert np.allclose(pd.read_csv(out / "values.csv").value, np.tile(LATENCIES, 36))
    assert (out / "downloads/trial-36/out/a.txt").read_bytes() == b"kept"
    assert user.json("analyze", "out/run.db") == json.loads((out / "run.json").read_text())
    assert not user.store.exists()


def test_raw_data_is_whole_across_batches(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_BATCH_ROWS", 240)
    export(sweep, tmp_path, ["csv", "parquet"])
    for read, suffix in ((pd.read_csv, "csv"), (pd.read_parquet, "parquet")):
        assert len(read(tmp_path / f"values.{suffix}")) == 36 * len(LATENCIES)
        power = read(tmp_path / f"samples.{suffix}").query("channel == 'wall.power'")
        truth = 3 * sum(WATTS.values()) * (8 + 4 + 2 + 1)
        assert (power.value - IDLE_W).sum() * 0.1 == pytest.approx(truth, rel=0.003)
        assert power.time_s.is_monotonic_increasing


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(odd, tmp_path):
    export(odd, tmp_path, ["csv", "parquet"])
    rows = rows_of(tmp_path / "summary.csv")
    assert [row["param_name"] for row in rows] == ["'=1+1", ODD_NAMES[1], "'-O2", "-5", "'@x", ODD_NAMES[5], "'+1"]
    assert {(row["name"], row["values._v$x$.mean"], row["simulated"]) for row in rows} == {("'=sum", "-1.5", "False")}
    assert (rows[-1]["net_energy_j"], rows[-1]["flags"]) == ("", "few-samples")
    assert {row["name"] for row in rows_of(tmp_path / "values.csv")} == {"'=sum"}
    assert list(pd.read_parquet(tmp_path / "summary.parquet").param_name) == ODD_NAMES


def test_text_stays_text_in_markdown(odd, tmp_path):
    export(odd, tmp_path, ["md"])
    page = MarkdownIt().enable(["table", "strikethrough"]).render((tmp_path / "tables.md").read_text())
    assert "<i>" not in page and "<b>" not in page
    for name in (*ODD_NAMES, "few-samples"):
        assert f">{name}</td>" in unescape(page)
    assert ">few-samples</td>" in page.partition("Distributions")[2]


def test_latex_compiles_and_prints_the_names(odd, tmp_path):
    pdflatex, pdftotext = needs.program("pdflatex"), needs.program("pdftotext")
    export(odd, tmp_path, ["tex"])
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\pdfpagewidth=40cm\begin{document}\input{tables}\end{document}"
    )
    compiled = subprocess.run(
        [pdflatex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True, errors="replace"
    )
    assert compiled.returncode == 0, compiled.stdout
    text = subprocess.check_output([pdftotext, "-layout", tmp_path / "paper.pdf", "-"], text=True)
    # LaTeX draws an underscore as a rule, which is no character.
    for part in ("=1+1", "a$b$%&#\\{x}", "[a]|*b*<i>", "--", "<b>50%", "few-samples", "±"):
        assert part in text


def test_another_runs_export_is_replaced_only_by_force_and_then_wholly(sweep, odd, tmp_path):
    assert sweep.run.id == odd.run.id
    (tmp_path / "notes.txt").write_text("mine")
    export(sweep, tmp_path, ["csv", "downloads"])
    export(sweep, tmp_path, ["json"])
    assert (tmp_path / "points.csv").exists()
    with pytest.raises(InputError, match=r"another run.*--force"):
        export(odd, tmp_path, ["md"])
    export(odd, tmp_path, ["md"], force=True)
    assert {path.name for path in tmp_path.rglob("*.*")} == {"notes.txt", "tables.md", "labd-export.json"}


def test_files_with_an_older_methods_figures_do_not_stay_beside_the_new(tmp_path):
    stored, folder = store_run(tmp_path / "labd.db", repeat=1), tmp_path / "export"

    def with_method(method):
        with stored.db.writing() as tx:
            runs.set_method(tx, stored.run.id, method)
            run = runs.get(tx, stored.run.id)
        return StoredRun(stored.db, run)

    export(with_method(METHOD - 1), folder, ["csv"])
    export(with_method(METHOD), folder, ["md"])
    assert {path.name for path in folder.iterdir()} == {"tables.md", "labd-export.json"}


def test_a_file_of_the_users_is_not_overwritten(odd, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match=r"summary\.csv exists"):
        export(odd, tmp_path, ["csv"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_file_is_refused_as_the_folder(odd, tmp_path):
    (tmp_path / "power.csv").write_text("mine")
    with pytest.raises(InputError, match="Name a folder"):
        export(odd, tmp_path / "power.csv", ["csv"])


def test_formats_that_cannot_be_written_say_why(monkeypatch):
    with pytest.raises(InputError, match='no format "cvs"'):
        choose_formats(["json,cvs"])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "parquet" not in choose_formats([])
    with pytest.raises(InputError, match=r"pip install .*labd\[parquet\]"):
        choose_formats(["parquet"])


def test_frames_keep_clashing_parameters_and_leave_the_unknown_unknown(tmp_path):
    matrix = {"trial": ["1.10"], "param_trial": ["b"]}
    document = store_run(tmp_path / "labd.db", metered=False, matrix=matrix).document
    for frame in (spans_frame(document), trials_frame(document)):
        assert frame.loc[0, ["trial", "param_param_trial", "param_trial"]].tolist() == [1, "1.10", "b"]
    assert summary_frame(document)[["net_energy_j", "duration_s_ci95", "meter"]].isna().all(axis=None)


def test_a_run_with_no_finished_trial_exports_empty_tables(tmp_path):
    run = store_run(tmp_path / "labd.db", lambda _: Work(error="-bash: no\r=1"))
    export(run, tmp_path / "out", choose_formats([]))
    assert "energy_per_op_j" in (summary := pd.read_csv(tmp_path / "out/summary.csv")) and summary.empty
    assert [row["error"] for row in rows_of(tmp_path / "out/trials.csv")] == ["'-bash: no\r=1"]


def test_a_csv_is_what_pandas_writes(tmp_path):
    frame = pd.DataFrame(
        {
            'a "name", quoted': pd.Series(["a,b", 'say "x"', "two\rlines", None, "", "é\n"], dtype="str"),
            "real": [0.1, -0.0, 1e16, float("nan"), float("inf"), 1.5e-5],
            "whole": [-1, 0, 2**62, 3, 3, 4],
            "truth": [True, False] * 3,
        }
    )
    write_csv([frame[:0], frame[:2], frame[2:]], tmp_path / "ours.csv")
    assert (tmp_path / "ours.csv").read_bytes() == frame.to_csv(index=False, lineterminator="\r\n").encode()
