"""Whether a marker waited, from how the bytes around it arrived. A UART carries a byte in 10 bits."""

import pytest

from labd.markers.arrivals import Arrivals

START, STOP = b"@labd start a\n", b"@labd stop a\n"
LINE = b"x" * 49 + b"\n"


def waits(chunks, baud=None):
    arrivals = Arrivals(0, baud)
    for seconds, data in chunks:
        arrivals.note(round(seconds * 1e9), data, has_marker=b"@labd" in data)
    return [(each.cause, round(each.since / 1e9, 1)) for each in arrivals.holdups()]


def paced(text, began, baud, size):
    return [(began + (at + size) * 10 / baud, text[at : at + size]) for at in range(0, len(text), size)]


@pytest.mark.parametrize("size", [16, 62, 512])
def test_a_marker_behind_a_full_line_may_be_as_old_as_its_queue(size):
    chunks = paced(LINE * 240, 5, 115200, size)
    assert waits([*chunks, (chunks[-1][0] + 0.002, START), (12, STOP)], 115200) == [("full-line", 5)]


def test_a_line_that_is_a_third_full_holds_nothing_up():
    chunks = [(at * 0.013, LINE) for at in range(1, 500)]
    assert waits([*chunks, (6.5, START)], 115200) == []


@pytest.mark.parametrize("block", [1024, 4096, 8150])
def test_markers_in_a_buffers_blocks_may_be_as_old_as_the_block_before(block):
    text = START + LINE * (block // 20) + STOP
    chunks = [(2 * (1 + at // block), text[at : at + block]) for at in range(0, len(text), block)]
    assert waits(chunks) == [("buffer", 0), ("buffer", 4)]


@pytest.mark.parametrize(
    "chunks",
    [
        [(1, LINE * 300 + START), (3, STOP)],
        [(1, START), (3, STOP), (3.01, LINE * 300)],
        [(1, START), (2, STOP + LINE * 100 + START), (3, STOP + LINE * 100 + START), (4, STOP)],
        [(1, START), (2, LINE * 96), (3, LINE * 96), (4, LINE * 96 + STOP)],
    ],
    ids=["a log before", "a report after", "a table between", "equal tables"],
)
def test_much_output_beside_a_prompt_marker_is_no_block(chunks):
    assert waits(chunks) == []


def test_a_marker_that_comes_at_once_with_a_later_line_may_have_waited_for_it():
    assert waits([(1, LINE), (3, START), (3.0002, LINE), (5, STOP)]) == [("late-flush", 1)]
