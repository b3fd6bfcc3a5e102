import numpy as np
import pytest

from labd.analysis.witnesses.offset_check import shift_to_fit_s
from labd.logs.log import TimeOrigin
from labd.logs.spans.clock_offset import Aligner
from labd.logs.spans.from_console import read_console
from labd.model.errors import InputError
from labd.spec.patterns import MarkerPatterns
from tests.logs.importing import BEGAN, SPANS, Importer, column, console, dated, power_log
from tests.rigs.needs import outside_data

LOCAL, UNIX = TimeOrigin(BEGAN, absolute=True), TimeOrigin(BEGAN, absolute=True, zoned=True)
STAMPED = {
    "ts %.s": lambda at, text: f"{BEGAN + at:.6f} {text}",
    "ts with a fraction": lambda at, text: f"{dated(at, '%b %d %H:%M:%S.%f')} {text}",
    "minicom": lambda at, text: f"[{dated(at)[:-3]}] # {text}\r",
    "Tera Term": lambda at, text: f"[{dated(at, '%a %b %d %H:%M:%S.%f %Y')}] {text}",
    "tio": lambda at, text: f"\x1b[1m[{dated(at)[11:-3]}]\x1b[0m {text}",
    "Arduino": lambda at, text: f"{dated(at)[11:-3]} -> {text}",
    "Python's logging": lambda at, text: f"{dated(at)[:-3].replace('.', ',')} INFO {text}",
    "ISO with a zone": lambda at, text: f"{dated(at + 7200, '%Y-%m-%dT%H:%M:%S.%f')}+02:00 {text}",
    "day first": lambda at, text: f"[{dated(at, '%d.%m.%Y %H:%M:%S.%f')}] {text}",
    "logcat": lambda at, text: f"{dated(at, '%m-%d %H:%M:%S.%f')[:-3]}  1234  1250 I bench   : {text}",
    "logcat -v time": lambda at, text: f"{dated(at, '%m-%d %H:%M:%S.%f')[:-3]} I/bench( 1234): {text}",
    "ESP-IDF with the system's time": lambda at, text: f"I ({dated(at)[11:-3]}) bench: {text}",
    "t= in Unix time": lambda at, text: f"{text} t={round((BEGAN + at) * 1e9)}",
}
ELAPSED = {
    "t=": lambda at, text: f"{text} t={round((at + 500) * 1e9)}",
    "ts -s": lambda at, text: f"{dated(at + 500, '%H:%M:%S.%f', 0)} {text}",
    "Tera Term": lambda at, text: f"[0 {dated(at + 500, '%H:%M:%S.%f', 0)}] {text}",
    "grabserial": lambda at, text: f"[{at + 500:.6f} 0.000120] {text}",
    "Zephyr": lambda at, text: f"[{dated(at + 500, '%H:%M:%S.%f', 0)[:-3]},000] \x1b[0m<inf> bench: {text}\x1b[0m",
    "ESP-IDF": lambda at, text: f"\x1b[0;32mI ({round((at + 500) * 1000)}) bench: {text}\x1b[0m\r",
    "the kernel": lambda at, text: f"[{at + 500:12.6f}] {text}",
}


@pytest.fixture
def starts(tmp_path):
    """In seconds from the first sample."""

    def starts(text, origin, offset_s=None, length_s=100):
        (tmp_path / "c.log").write_text(text)
        spans = read_console(tmp_path / "c.log", None, origin)
        shift = Aligner(spans, origin, length_s).align(offset_s, None).shift
        return [(each.span.start + shift) / 1e9 for each in spans.marked]

    return starts


STARTS = pytest.approx([start for start, _ in SPANS], abs=1e-5)


@pytest.mark.parametrize("form", STAMPED)
@pytest.mark.parametrize("origin", [LOCAL, UNIX], ids=["local", "unix"])
def test_stamps_with_a_date_or_a_time_of_day_need_no_offset(starts, form, origin):
    assert starts(console(STAMPED[form]), origin) == STARTS


@pytest.mark.parametrize("form", ELAPSED)
def test_a_clock_of_its_own_needs_an_offset(starts, form):
    assert starts(console(ELAPSED[form]), TimeOrigin(0), -500) == STARTS
    with pytest.raises(InputError, match="nothing ties its clock"):
        starts(console(ELAPSED[form]), TimeOrigin(0), length_s=1000)
    with pytest.raises(InputError, match=r"Give an --offset between -510\.050 and -480\.050"):
        starts(console(ELAPSED[form]), TimeOrigin(0), 500)


def test_zephyr_has_its_microseconds_after_a_comma(starts):
    text = "[00:00:01.234,567] <inf> app: @labd start a\n[00:00:09.000,000] <inf> app: @labd stop a\n"
    assert starts(text, TimeOrigin(0), 0) == pytest.approx([1.234567], abs=1e-7)


def test_midnight_and_new_year_pass(starts):
    began = 1735689600 - 30
    for form in ("%H:%M:%S.%f", "%b %d %H:%M:%S.%f"):
        assert (
            starts(console(lambda at, text, form=form: f"{dated(at, form, began)} {text}"), TimeOrigin(began, True))
            == STARTS
        )


def test_a_zone_is_never_guessed(starts):
    ahead = console(lambda at, text: f"{dated(at + 7200)} {text}")
    with pytest.raises(InputError, match="--offset=-2h fits"):
        starts(ahead, UNIX)
    with pytest.raises(InputError, match="fit the log in more than one"):
        starts(ahead, UNIX, length_s=10_000)
    assert starts(ahead, UNIX, -7200, length_s=10_000) == STARTS
    with pytest.raises(InputError, match="name no day"):
        starts(console(STAMPED["Arduino"]), LOCAL, length_s=100_000)


def test_markers_printed_afterwards(starts):
    late = console(lambda at, text: f"{BEGAN + 95:.6f} {text} t={round(at * 1e9)}")
    assert starts(f"{late}{BEGAN + 95:.6f} @labd clock t={95 * 10**9}\n", UNIX) == STARTS
    with pytest.raises(InputError, match="nothing ties its clock"):
        starts(late, UNIX)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", 'no line has "@labd start"'),
        ("hello\n@labd start a\n@labd stop a\n", "c.log:2: this line starts with no time"),
        ("1.0 @labd start a\n2.0 @labd stop a ops=x", "c.log:2: cannot read the line"),
        ("1.0 @labd start a *00\n", "c.log:1: .* checksum"),
        ("1.0 @labd start a\n", "never stopped"),
        ("5.0 @labd start a\n2.0 @labd stop a\n", "steps back by 3 s at line 2"),
        ("1.0 @labd start a\n00:00:02 @labd stop a\n", "is not a time"),
    ],
)
def test_what_cannot_be_read_is_named(starts, text, cause):
    with pytest.raises(InputError, match=cause):
        starts(text, TimeOrigin(0), 0)


def test_steps_are_held_and_not_interpolated(tmp_path):
    run = Importer(tmp_path).run(power_log(dated, step_s=1), "--idle=0:9", console=console(STAMPED["minicom"]))
    assert column(run, "energy_per_op_j") == [pytest.approx(20 / 4)] * 5
    assert (column(run, "rule"), column(run, "flags")) == (["hold"] * 5, [[]] * 5)
    assert [trial["repetition"] for trial in run["trials"]] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("wrong_s", [-1, 3, 15])
def test_a_wrong_offset_is_flagged_with_the_right_one(tmp_path, wrong_s):
    log = power_log(noise_w=0.05)
    run = Importer(tmp_path).run(log, f"--offset={wrong_s - 500}", console=console(ELAPSED["t="]))
    for advice in column(run, "advice"):
        assert float(advice["doubtful-offset"].split()[-1].rstrip(".")) == pytest.approx(10.05, abs=0.1)


def test_a_right_offset_is_not_doubted():
    random = np.random.default_rng(3)
    for _ in range(30):
        step_s, count = random.choice([0.01, 0.1, 1]), random.integers(1, 6)
        starts = 20 + np.cumsum(random.uniform(35, 60, count))
        stops = starts + random.uniform(8, 30, count)
        times = np.arange(random.uniform(0, step_s), stops[-1] + 20, step_s)
        busy = ((times > starts[:, None]) & (times < stops[:, None])).any(axis=0)
        assert shift_to_fit_s(times, 1 + busy + random.normal(0, 0.1, len(times)), starts, stops, step_s, 0) is None


def test_a_device_that_restarted_is_doubted(tmp_path):
    (tmp_path / "c.log").write_text(console(ELAPSED["t="], [(30, 40), (10, 20)]))
    for each in read_console(tmp_path / "c.log", None, TimeOrigin(0)).marked:
        assert [doubt.advice[:31] for doubt in each.doubts] == ["t= steps back by 30 s at line 4"]


def test_stamps_of_whole_seconds_are_doubted(tmp_path):
    text = console(lambda at, text: f"{dated(at, '%b %d %H:%M:%S')} {text}")
    run = Importer(tmp_path).run(power_log(dated), "--idle-power=1 W", console=text)
    assert column(run, "flags") == [["late-markers"]] * 5
    assert min(column(run, "uncertainty_j")) >= 2


def test_a_real_console_gives_its_published_rates():
    patterns = MarkerPatterns(start="^dut: m-lap-us", stop="^dut: m-lap-us")
    spans = read_console(outside_data("consoles/eembc-m-lap-us.log"), patterns, TimeOrigin(0)).marked
    rates = [120_000 / (each.span.stop - each.span.start) * 1e9 for each in spans]
    # The published ones are by the device's clock; this host's counts in steps of 16 ms.
    assert rates == pytest.approx([11702.047, 11725.328, 11705.220, 11705.740, 11694.640], rel=0.002)


@pytest.mark.parametrize("name", ["rpi3b-optee-boot-ta-panic.log", "lava-signals-dragonboard.log"])
def test_markers_among_a_real_boot(starts, name):
    lines = outside_data(f"consoles/{name}").read_text(errors="replace").split("\n")
    for at, marker in enumerate(console(ELAPSED["t="]).split("\n")[1:]):
        lines.insert(30 * at + 5, marker)
    assert starts("\n".join(lines), TimeOrigin(0), -500) == STARTS


def test_a_real_console_over_its_own_power_log(tmp_path):
    trace = outside_data("traces/energyrunner-stm32h7-kws.bin")
    flags = "--console", trace.with_suffix(".runner.log"), r"--start=m-infer-start-(?P<ops>\d+)", "--stop=m-infer-done"
    run = Importer(tmp_path).json("import", trace, *flags, "--first-span-at=2.714")
    assert run["summary"][0]["energy_per_op_j"]["median"] == pytest.approx(1375.599e-6, rel=0.005)
    assert run["summary"][0]["flags"] == ["no-baseline"]
