"""How a program's spans become trials, and how its clock is related to the bench's."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from labd.api.program.open_spans import OpenSpans
from labd.model.clock import SECOND, WALL_OFFSET
from labd.model.program import ClosedSpan
from labd.model.samples import Channel
from labd.runner.driven.grouping import as_trials, rooms
from labd.runner.driven.program_clock import ProgramClock

MS = 1_000_000
METER = Channel("wall.power", "power", "mean", 0.1)


def spans(*ends, **keys):
    return [
        ClosedSpan(number=start + 1, name="a", start=start * MS, stop=stop * MS, ops=1, **{"params": {}} | keys)
        for start, stop in ends
    ]


def sizes(found, until=None):
    return [*map(len, as_trials(sorted(found, key=lambda span: span.start), METER, until))]


def test_only_an_unbroken_train_of_many_short_spans_is_one_trial():
    train = spans(*((at, at + 10) for at in range(100, 500, 20)))
    assert sizes(train) == [20]
    assert sizes(train[:7]) == [1] * 7
    assert sizes(train + spans((0, 1000))) == [1, 20]
    assert sizes(train + spans((291, 299), params={"other": "1"})) == [10, 1, 10]
    assert sizes(train + spans((291, 299), raised="OSError")) == [10, 1, 10]
    assert sizes(train, until=600 * MS) == []


def test_a_span_has_no_room_beside_a_neighbour_or_inside_an_open_span():
    first, second, inner = closed = spans((1000, 2000), (2000, 3000), (5000, 6000))
    found = rooms([[first], [second], [inner]], closed, 4000 * MS, 0, 9000 * MS)
    assert [(start // MS, stop // MS) for start, stop in found] == [(0, 2000), (2000, 4000), (5000, 6000)]


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_on_another_clock_holds_the_truth_with_drift_and_lopsided_delays(seed):
    draw, related = random.Random(seed), ProgramClock(is_this_host=seed % 2)
    offset, drift, out_s, back_s = draw.uniform(-1e5, 1e5), draw.uniform(-2e-4, 2e-4), *draw.sample([0.001, 0.03], 2)

    def on_the_bench(program_s):
        return WALL_OFFSET + round((offset + (1 + drift) * program_s) * SECOND)

    for sent in (at / 4 for at in range(2400)):
        read = sent + out_s + draw.uniform(0, 0.05)
        related.note(round(sent * SECOND), on_the_bench(read), round((read + back_s + draw.uniform(0, 0.02)) * SECOND))
    for start, stop in ((0, 1), (300, 301), (10, 590)):
        found = related.offset(start * SECOND, stop * SECOND)
        for end in (start, stop):
            assert abs(end * SECOND + found.nanoseconds - on_the_bench(end)) <= found.doubt_s * SECOND + 2
        assert found.doubt_s < 0.03 + 1e-4 * (stop - start)


def test_spans_overlap_side_by_side_and_not_where_they_nest():
    own = OpenSpans()

    async def span(number, *inner):
        own.open(number)
        found = await asyncio.gather(asyncio.sleep(0, []), *inner)
        return [own.close(number), *(each for part in found for each in part)]

    assert asyncio.run(span(1, span(2, span(3)))) == [False, False, False]
    assert asyncio.run(span(4, span(5), span(6))) == [False, True, True]
    own.open(7)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        steps = [(first, own.open, 8), (second, own.open, 9), (second, own.close, 9), (first, own.close, 8)]
        assert [thread.submit(*call).result() for thread, *call in steps] == [None, None, True, True]
    assert not own.close(7)
    own.open(10)
    own.open(11)
    assert own.close(10) and own.close(11) and not own
