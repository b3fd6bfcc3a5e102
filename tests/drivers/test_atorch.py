import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.model.errors import BenchError
from labd.virtual.emulators.atorch import AtorchEmulator
from labd.virtual.emulators.source import Steady
from labd_drivers.atorch import Atorch, ReportSplitter, checksum_holds, decode
from tests.drivers.support import collect, cut_up, opened, refusal
from tests.drivers.usb_meters import ADDRESS, captured

# 5 V, and 653.65 A, whose bytes are those of a header.
REPORT = bytes.fromhex("ff5501030001f400ff55").ljust(36, b"\0")


def split(chunks):
    splitter = ReportSplitter()
    return [report for chunk in [*chunks, b""] for _, report in splitter.feed(chunk, 0)]


@pytest.mark.parametrize(("name", "count"), [("ud18", 56), ("other-models", 13)])
def test_every_real_report_gives_the_recorded_values(name, count):
    rows = captured(f"atorch/{name}")
    stream = b"".join(bytes.fromhex(row["frame"]) for row in rows)
    reports = split(stream[at : at + 20] for at in range(0, len(stream), 20))
    assert len(reports) == count
    for row, report in zip(rows, reports, strict=True):
        volts, amps = row["expect"]["voltage_v"], row["expect"]["current_a"]
        assert decode(report)[:3] == (volts * amps, volts, amps)
        assert checksum_holds(report) == row["expect"]["checksum_ok"]


@pytest.mark.parametrize("pause", [[], [b""]], ids=["backlog", "live"])
def test_with_no_checksum_a_real_report_that_lost_any_byte_is_left_out(pause):
    first, second, *rest = (bytes.fromhex(row["frame"]) for row in captured("atorch/other-models")[-4:])
    for at in range(36):
        short = second[:at] + second[at + 1 :]
        chunks = [piece for report in (first, short, *rest) for piece in (report[:1], report[1:], *pause)]
        assert split(chunks) in ([first, *rest], rest)


@given(cut_up([REPORT, REPORT[:20], b"\xff\x55"]))
def test_how_a_stream_is_cut_changes_nothing(chunks):
    assert split(filter(None, chunks)) == split(filter(None, [b"".join(chunks)]))


@given(st.binary(min_size=33, max_size=33))
def test_any_report_is_survived(body):
    reading = decode(REPORT[:3] + body)
    assert reading is None or (body[0] in (1, 2, 3) and reading.power >= 0)


def test_a_report_is_stamped_with_its_last_byte():
    splitter = ReportSplitter()
    fed = [(REPORT[:20], 1), (b"", 2), (REPORT[20:], 3), (b"", 4), (REPORT, 5), (REPORT, 6), (b"", 7)]
    assert [time for data, now in fed for time, _ in splitter.feed(data, now)] == [3, 5, 6]


@pytest.mark.parametrize(("kind", "step"), [("usb", 0.05), ("dc", 0.0125), ("mains", 0.1)])
def test_each_kind_of_meter_has_its_own_scales(kind, step):
    meter = AtorchEmulator(Steady(12.5), kind=kind, interval_s=0.2)
    with meter, opened(Atorch, port=meter.port) as (driver, description):
        assert collect(driver, 1)[1] == pytest.approx(12.5)
    assert description.channels[0].resolution == step
    # 0.1 V of 12.5 V.
    assert description.channels[0].accuracy == (0.008 if kind == "dc" else None)


def test_a_model_whose_checksum_always_fails_names_the_setting():
    with AtorchEmulator(Steady(1), checksum=False, interval_s=0.2) as meter:
        settings = Atorch.Settings(port=meter.port).model_copy(update={"interval": 0.01})
        with pytest.raises(BenchError, match="add checksum: false"):
            Atorch(settings, None).open()


def test_bad_settings():
    assert "once a second" in refusal(Atorch, address=ADDRESS, interval="100ms")
