import pytest

from labd.store import exported
from tests.logs.importing import SPANS, Importer, column, console, power_log

WINDOWS = "name,start,stop,ops\n" + "".join(f"aes,{start},{stop},10\n" for start, stop in SPANS)


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


def test_two_imports_compare_with_an_interval(importer, address):
    for busy_w in (3, 4):
        importer.run(power_log(busy_w=busy_w, noise_w=0.05), "--idle=0:9", "--db", address, windows=WINDOWS)
    found = importer.json("compare", 1, 2, "--db", address)
    (entry,) = found["comparisons"]
    assert 1.45 < entry["low"] < 1.5 < entry["high"] < 1.55
    assert (entry["different"], entry["other"]["n"]) == (True, 5)


def test_a_cells_interval_includes_the_error_of_the_one_idle_power(importer):
    """Only the idle stretch has noise, so the spans agree with each other, and are all off by the same."""
    rows = power_log(noise_w=0.2).splitlines(keepends=True)[:92] + power_log().splitlines(keepends=True)[92:]
    (cell,) = importer.run("".join(rows), "--idle=0:9", "--kind=mean", windows=WINDOWS)["summary"]
    energy = cell["net_energy_j"]
    assert energy["stdev"] < 1e-3 < 0.1 < abs(energy["mean"] - 20) < energy["ci95"] < 1


def test_analyze_and_export_give_the_run_again(importer):
    text = console(lambda at, text: f"{text} t={round(at * 1e9)}\n@labd value rate 7 Hz")
    run = importer.run(power_log(noise_w=0.05), "--offset=0", "--idle=0:9", "--name=sieve", console=text)
    assert run["summary"][0]["values"]["rate"]["mean"] == 7
    importer.json("export", "last:name=sieve", "-o", "out")
    assert importer.json("analyze", "out/run.db") == run
    assert len((importer.folder / "out/samples.csv").read_text().splitlines()) == 1 + 1001
    other = importer.json("analyze", 1, "--baseline=2W")
    assert column(other, "net_energy_j") == pytest.approx([10] * 5, rel=0.02)


def test_the_readers_doubts_stay_with_the_spans_that_they_touch(importer):
    rows = power_log().splitlines(keepends=True)
    holed = "".join(rows[:281] + rows[311:871] + rows[951:])
    importer.run(holed, "--idle-power=1", windows=WINDOWS + "lost,88,92,1\n")
    for run in (importer.json("show", 1), importer.json("analyze", 1)):
        assert ["gap" in flags for flags in column(run, "flags")] == [False, True, False, False, False, True]
        assert column(run, "net_energy_j")[-1] is None
    aside = importer.run(holed, windows="start,stop\n11,19\n")
    assert any(warning.startswith("Outside the spans: The log has 2 holes") for warning in aside["warnings"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--idle=200:210", "the log lasts 100 s"),
        ("--idle-power=860MW", "860 mW"),
        ("--offset=5", "--console or --windows"),
        ("--windows=w --offset=5MS", "5 ms"),
        ("--windows=w --console=c", "Give one"),
        ("--console=c --start=a", "Give all three"),
        ("--console=c --start=( --stop=b", "--start: not a valid regular expression"),
        ("--console=c", "c: No such file"),
        ("--tag=name=x", "kept for finding runs"),
    ],
)
def test_wrong_flags(importer, flags, cause):
    assert cause in importer.refusal(power_log(), *flags.split())


def test_a_failure_at_the_last_moment_leaves_nothing(importer, user, monkeypatch):
    insert = exported.insert

    def failing(table):
        if table.name == "trials":
            raise KeyboardInterrupt
        return insert(table)

    monkeypatch.setattr(exported, "insert", failing)
    with pytest.raises(AssertionError):
        importer.run(power_log())
    assert user.sql("select (select count(*) from runs), (select count(*) from chunks)") == [(0, 0)]
