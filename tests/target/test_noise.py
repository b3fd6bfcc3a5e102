"""Consoles that mix log lines into labd's own, and drop what it types."""

import itertools
import random
import re

import pytest

from labd.model.errors import BenchError
from labd.target.shell.frames import Frames
from tests.rigs.terminal import terminal

KERNEL = b"[   12.345678] usb 1-1: reset\r\n"
INTRUDERS = [KERNEL, b"D/TC:? 0 tee_ta_close_session:512 id 1\r\n", b"<6>[    1.000000][  T12] E/TC: two\n"]
FRAME = b"\x1e0123abcd end7 10\x1e0123abcd end7 10\n"


def scan(chunks):
    output, frames = [], []
    scanner = Frames(
        "0123abcd",
        lambda _, data: output.append(data),
        lambda _, text: frames.append(text),
        lambda: frames.append(None),
    )
    for chunk in chunks:
        scanner.feed(0, chunk)
    return b"".join(output), frames


@pytest.mark.parametrize("intruder", INTRUDERS)
def test_a_log_line_at_any_offset_of_a_frame_however_it_is_split(intruder):
    for at in range(len(FRAME) + 1):
        stream = b"a\x1e" + b"b" + FRAME[:at] + intruder + FRAME[at:]
        splits = [[stream[:cut], stream[cut:]] for cut in range(len(stream))] + [[bytes([byte]) for byte in stream]]
        for chunks in splits:
            assert scan(chunks) == (b"a\x1eb" + intruder, ["end7 10"])


def test_any_byte_of_a_frame_that_is_dropped_changed_or_added_is_noticed():
    for at in range(len(FRAME)):
        for byte, skipped in itertools.product([b"", *(bytes([n]) for n in range(256))], (0, 1)):
            _, frames = scan([FRAME[:at] + byte + FRAME[at + skipped :], b"\x1e0123abcd here\x1e0123abcd here\n"])
            assert frames[0] in (None, "end7 10")


def test_a_frame_between_the_writes_of_a_long_one():
    long = b"\x1e0123abcd =out1 1 " + b"x" * 3000 + b"\n"
    assert scan([long[:1024], FRAME, long[1024:]]) == (b"", ["end7 10", "out1 1 " + "x" * 3000])


class Intrusion:
    """Puts a log line `offset` bytes into each stretch of output that starts with `start`."""

    def __init__(self, start, offset):
        self.start, self.offset, self.count = start, offset, 0

    def __call__(self, data):
        for match in reversed(list(re.finditer(self.start, data))):
            at = min(match.start() + self.offset, len(data))
            data = data[:at] + KERNEL + data[at:]
            self.count += 1
        return data


def test_a_log_line_at_any_offset_of_a_real_shells_frames(stack, connect):
    port = stack.enter_context(terminal("dash"))
    board = connect(serial={"port": port})
    for offset in range(45):
        port.spoil_printed = intrusion = Intrusion(rb"\x1e\w+ (?:got|begin|end)[^\x1e]*\x1e", offset)
        assert board.run("exit 17") == (17, KERNEL * intrusion.count)
        assert intrusion.count
        port.spoil_printed = Intrusion(rb"\x1e\w+ out", offset)
        assert board.wait(board.device.output("echo one; echo 2")) == "one\n2\n"
        port.spoil_printed = bytes
        board.run(":")


@pytest.mark.parametrize("offset", [3, 6, 14])
def test_a_log_line_over_the_login_and_in_the_greeting(stack, connect, offset):
    port = stack.enter_context(terminal("dash", login=("pi", "berry")))
    port.spoil_printed = intrusion = Intrusion(rb"login: |Password: |labd-hello\w|sh -c", offset)
    board = connect(serial={"port": port, "user": "pi", "password": "berry"})
    assert intrusion.count >= 4
    assert board.console == KERNEL * intrusion.count
    assert board.run("exit 5") == (5, b"")


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [(rb"(out\d+ 2 )20(?=\x1e)", rb"\g<1>21"), (rb"\x1e\w+ out\d+ 2 .*\n", b""), (rb"\x1e\w+ out\d+ 3 .*\n", b"")],
)
def test_a_damaged_or_missing_line_is_never_output(stack, connect, pattern, damage):
    port = stack.enter_context(terminal("dash"))
    board = connect(serial={"port": port})
    port.spoil_printed = lambda data: re.sub(pattern, damage, data)
    with pytest.raises(BenchError, match="damaged on the way"):
        board.wait(board.device.output("echo 10; echo 20; echo 30"))


def dropping(fates):
    return lambda data: bytes(byte for byte in data if not next(fates))


def at_random():
    dice = random.Random(5)
    return dropping(dice.random() < 0.1 for _ in itertools.count())


def every_tenth():
    return dropping(itertools.cycle([False] * 9 + [True]))


def changed_bytes():
    """Each of the first few times that a figure is typed, one bit of it flips."""
    flips = iter([b"watts=3.375", b"watts=2.775", b"watts=2.374"])
    return lambda data: re.sub(rb"watts=2\.375", lambda match: next(flips, match[0]), data)


def first_byte():
    return dropping(itertools.chain([True], itertools.repeat(False)))


def short_buffer():
    column = 0

    def fits(byte):
        nonlocal column
        column = 0 if byte in b"\r\n" else column + 1
        return column < 255

    return lambda data: bytes(filter(fits, data))


@pytest.mark.parametrize(
    ("shell", "fault"),
    [("bash", at_random), ("dash", every_tenth), ("busybox", at_random), ("bash", first_byte), ("dash", short_buffer)],
)
def test_a_garbled_line_is_sent_again_and_never_run(stack, connect, shell, fault):
    port = stack.enter_context(terminal(shell, login=("pi", "") if fault is every_tenth else None))
    printed = []
    port.spoil_typed, port.spoil_printed = fault(), lambda data: printed.append(data) or data
    board = connect(serial={"port": port, "user": "pi"})
    values = [f"{n} aa  ##\\~ é" + "long " * 30 * n for n in range(6)]
    for value in values:
        assert board.run('printf "%s\\n" "$v" >>ran; exit 9', {"v": value}) == (9, b"")
    assert (board.workdir / "ran").read_text().splitlines() == values
    assert not re.search(rb"(?i)not found|syntax error|incorrect", b"".join(printed))


@pytest.mark.parametrize("shell", ["bash", "dash", "busybox"])
def test_a_typed_byte_that_is_changed_into_another_is_never_run(stack, connect, shell):
    port = stack.enter_context(terminal(shell))
    board = connect(serial={"port": port})
    port.spoil_typed = changed_bytes()
    assert board.run("echo watts=2.375") == (0, b"watts=2.375\n")
    assert port.typed.count(b"watts=2.375") > 1


def test_a_line_that_starts_to_drop_bytes_in_mid_run(stack, connect):
    port = stack.enter_context(terminal("busybox"))
    board = connect(serial={"port": port})
    for fault in first_byte, every_tenth:
        port.spoil_typed = fault()
        assert board.run("echo once >>ran") == (0, b"")
    content = random.Random(1).randbytes(3000)
    board.wait(board.device.upload("file", content, False))
    assert {path.name: path.read_bytes() for path in board.workdir.iterdir()} == {"ran": b"once\n" * 2, "file": content}
