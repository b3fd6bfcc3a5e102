from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.markers.pairing import find_spans
from labd.markers.scanner import MarkerScanner
from labd.model.errors import LabdError, SpoiledError, TrialError
from labd.model.secrets import Secrets
from labd.spec.experiment import parse_experiment
from tests.rigs.needs import outside_data


def scanner(keys=""):
    return MarkerScanner(parse_experiment(f"run: x\n{keys}", "experiment.yaml"))


def scan(*reads, keys="", source="serial"):
    reader = scanner(keys)
    for time, data in enumerate(reads):
        reader.feed(source, time, data)
    reader.conclude()
    return [(marker.kind, marker.name, marker.number, marker.unit) for marker in reader.markers]


START, STOP = ("start", "a", None, None), ("stop", "a", 1000, None)


def test_the_three_markers_with_anything_before_them():
    text = b"[ 1.5] boot @labd start a\r\n50%\r@labd value lap -47.5e0 us\nM/TA: @labd stop a ops=1e3"
    assert scan(text) == [START, ("value", "lap", -47.5, "us"), STOP]


def test_a_checksum_is_the_xor_up_to_the_space_before_the_star():
    # "@labd" is 4B; the two spaces cancel, as do the two t; s ^ a ^ r ^ a is 01.
    assert scan(b"@labd start a *4A\n", b"@labd start a *4a\n") == [START, START]
    with pytest.raises(SpoiledError, match="checksum"):
        scan(b"@labd start b *4A\n")


@pytest.mark.parametrize(
    "line",
    [
        "@labd",
        "@labd start",
        "@labd strat a",
        "@labd start a b",
        "@labd stop ops=3",
        "@labd stop a ops=0",
        "@labd stop a ops=-1",
        "@labd stop a ops=1,000",
        "@labd stop a ops=1_0",
        "@labd stop a ops=1e999",
        "@labd stop a ops=10 ops=10",
        "@labd stop a ops=10 *4",
        "@labd value lap nan",
        "@labd value lap 3 *4",
        "@labd start a@labd start a",
        "@labd start a\x07",
        "@labd start a t=1.5",
        "@labd start a t=1 t=2",
        "@labd start a t=9223372036854775808",
        "@labd clock",
        "@labd sample soc 61",
        "@labd sample soc 61 ms",
    ],
)
def test_a_marker_off_the_grammar_is_never_guessed_at(line):
    # Off a serial line, noise cannot be the cause.
    with pytest.raises(TrialError, match="cannot read the line"):
        scan(line.encode() + b"\n", source="ssh")


def test_escapes_have_no_effect_even_when_split_across_reads():
    reads = b"\x1b[?2004l\r@labd sta\x1b[", b"0Krt a\x1b]0;title\x07\r\n\x1b[1;32m@labd stop a ops=10\x1b[6n00\x1b[0m\n"
    assert scan(*reads) == [START, STOP]


def test_markers_hold_around_noise_and_floods():
    noise = [b"\xff\x00\xc3\n", b"line\n" * 100_000, *[b"x" * 4096] * 256]
    assert scan(b"\xff\x00@labd start a\n", *noise, b"\xe2\x82@labd stop a ops=1000\n") == [START, STOP]


def test_a_shell_trace_a_prompt_and_an_address_are_not_markers():
    text = b"+ echo @labd stop a ops=1000\n++ printf '@labd start a\\n'\n[pi@labd ~]$ \nme@labd.example.org\n"
    assert scan(text) == []


def test_a_marker_is_stamped_when_its_line_ends():
    reader = scanner()
    reader.feed("ssh", 5, b"@labd sta")
    reader.feed("serial", 6, b"other console\n")
    reader.feed("ssh", 7, b"rt a\r")
    assert [marker.time for marker in reader.markers] == [7]


@pytest.mark.parametrize(
    "name",
    [
        "cyclictest-histogram.log",
        "eembc-m-lap-us.log",
        "iperf3-tcp-parallel.log",
        "iperf3-tcp.json",
        "lava-signals-dragonboard.log",
        "rpi3b-optee-boot-ta-panic.log",
        "uboot-kernel-panic.log",
        "xtest-benchmark-imx6.log",
    ],
)
def test_real_consoles_yield_no_false_marker(name):
    log = outside_data(f"consoles/{name}").read_bytes()
    assert scan(b"@labd start a\n", log, b"\n@labd stop a ops=1000\n") == [START, STOP]


def test_a_value_pattern_reads_a_real_benchmark():
    log = outside_data("consoles/xtest-benchmark-imx6.log").read_bytes()
    assert ("value", "mean", 316.77, "us") in scan(log, keys=r"values: {mean: {pattern: 'mean=(\S+)us', unit: us}}")


def test_patterns_give_names_and_ops_and_may_be_alike():
    named = r"markers: {start: '^Case (?P<name>\w+)', stop: '^(?P<ops>\d+) done'}"
    assert scan(b"Case a\n1000 done\n", keys=named) == [START, ("stop", "", 1000, None)]
    alike = scan(b"lap\nlap\nlap\nlap\n", keys="markers: {start: lap, stop: lap}")
    assert [kind for kind, *_ in alike] == ["start", "stop", "start", "stop"]


@pytest.mark.parametrize(
    ("keys", "text", "cause"),
    [
        ("markers: {start: go, stop: end}", b"go\n", "markers.stop .* matched no line"),
        (r"values: {rate: 'rate (\S+)'}", b"rate 1,5\n", '"1,5" is not a number'),
        (r"values: {n: '(\d+) ops'}", b"1,234,567 ops\n", '"567" from a longer number'),
        (r"values: {n: 'took (\d+)'}", b"took 2.5\n", '"2" from a longer number'),
        (r"values: {n: '([\d.]+) s'}", b"took 1.5e-03 s\n", '"03" from a longer number'),
        (r"values: {n: 'took ([\d.]+)'}", b"took 1.5e+06\n", '"1.5" from a longer number'),
        (r"values: {n: '(\d+) ops'}", b"1 234 567 ops\n", '"567" from a longer number'),
        (r"values: {n: 'did (\d+)'}", b"did 12 345\n", '"12" from a longer number'),
        (r"values: {n: '(\d+) ops'}", b"1'234 ops\n", '"234" from a longer number'),
        (r"values: {n: '(\d+) ops'}", "1\u202f234 ops\n".encode(), '"234" from a longer number'),
        (r"values: {n: '(\d+) dB'}", b"gain -3 dB\n", '"3" from a longer number'),
        (r"values: {n: '(\d+) s'}", b"took .5 s\n", '"5" from a longer number'),
        (r"values: {n: '([\d.]+)elapsed'}", b"1:05.32elapsed\n", '"05.32" from a longer number'),
        (r"values: {n: '(\d\d) s'}", b"took 123 s\n", '"23" from a longer number'),
        ("values: {slow: '^((?:a|aa)+)$'}", b"a" * 80 + b"!\n", "took over 1 s"),
    ],
)
def test_patterns_that_fail_say_why(keys, text, cause):
    with pytest.raises(TrialError, match=cause):
        scan(text, keys=keys)


@pytest.mark.parametrize(
    ("pattern", "line"),
    [(r"(\d+) ms", line) for line in ("aes-256 ms", "cpu0 256 ms", "wait...256 ms", "1.5 256 ms", "cpu0:256 ms")]
    + [(r"took (\d+)", "took 256."), (r"took (\d+)", "took 256 12"), (r" (\d+) ms", "run 1 256 ms")],
)
def test_a_number_beside_others_is_still_whole(pattern, line):
    assert scan(f"{line}\n".encode(), keys=f"values: {{n: '{pattern}'}}") == [("value", "n", 256, None)]


PIECES = [b"@labd", b" start a", b" stop a", b" ops=5", b" value v 1", b"\r", b"\n", b"\x1b[", b"0m", b" *4A"]
PIECES += [b"[  1.000000] ", b"D/TC:", b"\r\n", b"7"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)), st.integers(1, 9))
def test_any_splitting_of_any_bytes_gives_the_same_outcome(pieces, size):
    def outcome(*reads):
        try:
            return scan(*reads)
        except LabdError as error:
            return str(error)

    data = b"".join(pieces)
    assert outcome(*(data[at : at + size] for at in range(0, len(data), size))) == outcome(data)


def test_every_kind_of_marker_may_carry_the_devices_time():
    reader = scanner()
    lines = ["start a", "point p", "sample soc 140 degF", "value v 3 us", "stop a ops=2", "clock"]
    reader.feed("ssh", 0, "".join(f"@labd {line} t={at}\n" for at, line in enumerate(lines)).encode())
    assert [marker.device_time for marker in reader.markers] == [0, 1, 2, 3, 4, 5]
    assert (reader.markers[2].number, reader.markers[2].unit) == (pytest.approx(60), "°C")


def test_a_serial_lines_own_time_is_taken_off():
    reader = MarkerScanner(parse_experiment("run: x", "experiment.yaml"), baud=10_000)
    reader.feed("serial", 10**9, b"@labd start a\n")
    reader.feed("ssh", 2 * 10**9, b"@labd stop a\n")
    # 14 bytes of 10 bits.
    assert [marker.time for marker in reader.markers] == [986_000_000, 2 * 10**9]


def test_a_line_that_is_begun_before_the_work_and_ended_after_it_is_one_span():
    reader = scanner(r"markers: {start: 'Doing (?P<name>\w+)', stop: '(?P<ops>\d+) \w+ in'}")
    for time, data in enumerate([b"Doing md5: ", b"60 md5 in 1s\n", b"Doing sha: ", b"130 sha in 1s\n"], 1):
        reader.feed("ssh", time, data)
    spans = find_spans(reader.markers, 0, 9)
    assert [(span.name, span.start, span.stop, span.ops) for span in spans] == [("md5", 1, 2, 60), ("sha", 3, 4, 130)]


def test_a_real_test_runners_closing_summary_stops_nothing_again():
    reader = scanner(r"markers: {start: '^\* (?P<name>benchmark_\d+)', stop: '^ *(?P<name>benchmark_\d+) OK'}")
    # The log lacks its first two characters.
    log = b"* " + outside_data("consoles/xtest-benchmark-imx6.log").read_bytes()
    reader.feed("ssh", 0, log)
    assert len(find_spans(reader.markers, 0, 9)) == log.count(b"* benchmark_") > 1


def test_a_value_may_bring_its_unit():
    keys = r"values: {rate: '(?P<value>[\d.]+) (?P<unit>\w+)/sec'}"
    assert scan(b"1.2 Gbits/sec\n", keys=keys) == [("value", "rate", 1.2, "Gbits")]


def test_a_secret_is_masked_before_a_long_line_is_cut_for_a_message():
    reader = MarkerScanner(parse_experiment("run: x", "experiment.yaml"), Secrets({"s3cretTOKEN": "${token}"}))
    reader.feed("ssh", 0, b"s3cretTOKEN" + b"." * 185 + b"@labd oops\n")
    with pytest.raises(TrialError) as failure:
        reader.conclude()
    assert "TOKEN" not in str(failure.value)


KERNEL, OPTEE = b"[   12.345678] usb 1-1: reset\r\n", b"D/TC:? 0 tee_ta_invoke_command:625 Error: ffff0000 of 4\r\n"


@pytest.mark.parametrize("intruder", [KERNEL, OPTEE, KERNEL + OPTEE, b"<6>" + KERNEL[:-2] + b"\n"])
@pytest.mark.parametrize(
    "line", [b"@labd stop a ops=1000", b"M/TA: @labd stop a ops=1000 t=55", b"@labd stop a ops=1000 *42"]
)
def test_a_log_line_at_any_offset_of_a_marker_is_taken_out(intruder, line):
    marker = line + b"\r\n"
    for at in range(len(marker) + 1):
        torn = marker[:at] + intruder + marker[at:] + b"next\r\n"
        assert scan(torn) == scan(*(bytes([byte]) for byte in torn)) == [STOP], torn


@pytest.mark.parametrize("intruder", [b"usb 1-1: reset\r\n", b"\r\n" + KERNEL, KERNEL[:-2]])
def test_what_cannot_be_taken_out_never_gives_another_ops(intruder):
    marker = b"@labd stop a ops=1000\r\n"
    for at in range(len(marker) + 1):
        with suppress(SpoiledError):
            found = scan(marker[:at] + intruder + marker[at:])
            # With no stop, or one of another name, the spans do not pair up, and the trial fails.
            assert [each for each in found if each[1] == "a"] in ([], [STOP]), at


def test_a_marker_that_the_kernel_or_a_trusted_application_prints_counts():
    assert scan(b"[    1.000000] @labd start a\r\nhalf a liM/TA: @labd stop a ops=1000\r\nne\r\n") == [START, STOP]
