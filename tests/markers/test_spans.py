import pytest

from labd.analysis.op_counts import count_ops
from labd.markers.pairing import clear_stretches, find_spans
from labd.model.errors import TrialError
from labd.model.markers import Marker


def spans_of(script):
    """One marker a tick, from `start:a stop:a:1000 value:v:3`."""
    words = [word.split(":") for word in script.split()]
    return find_spans([Marker(at, kind, name, *map(float, n)) for at, (kind, name, *n) in enumerate(words, 1)], 0, 99)


def outline(script):
    return [(span.name, span.start, span.stop, span.ops) for span in spans_of(script)]


def test_with_no_marker_the_whole_command_is_the_span():
    assert outline("value:v:1") == [("command", 0, 99, 1)]


def test_spans_nest_and_repeat():
    script = "start:all start:a stop:a:5 start:a stop:a stop:all"
    assert outline(script) == [("all", 1, 6, 1), ("a", 2, 3, 5), ("a", 4, 5, 1)]


def test_parallel_instances_are_one_span_with_their_ops_added():
    assert outline("start:a start:a stop:a:10 start:a stop:a:20 stop:a") == [("a", 1, 6, 31)]


def test_one_pattern_of_a_pair_is_enough_to_name_a_span():
    assert outline("start:a stop: start: stop:b start: stop:") == [("a", 1, 2, 1), ("b", 3, 4, 1), ("work", 5, 6, 1)]


def test_a_value_goes_to_the_innermost_open_span_else_to_the_last():
    script = "value:v:0 start:a value:v:1 start:b value:v:2 stop:b stop:a value:v:3 start:c stop:c value:v:4"
    assert [[value.number for value in span.values] for span in spans_of(script)] == [[1, 3], [2], [0, 4]]


@pytest.mark.parametrize(
    ("script", "cause"),
    [("stop:a", "not started"), ("start:a stop:b", "not started"), ("start:a start:a stop:a", "never stopped")],
)
def test_markers_that_do_not_pair_fail(script, cause):
    with pytest.raises(TrialError, match=cause):
        spans_of(script)


def test_a_span_is_clear_only_up_to_its_neighbours_and_not_at_all_inside_another():
    spans = spans_of("start:a stop:a value:v:0 start:outer start:inner stop:inner stop:outer")
    assert clear_stretches(spans, -10, 50) == [(-10, 4), (2, 50), (5, 6)]


def test_a_count_at_both_ends_is_one_count():
    assert outline("start:a:100 stop:a:100 start:b:7 stop:b") == [("a", 1, 2, 100), ("b", 3, 4, 7)]


def test_until_closes_what_is_open_and_drops_a_loops_unfinished_turn():
    kinds = [("start", "all"), ("start", "turn"), ("stop", "turn"), ("start", "turn")]
    spans = find_spans([Marker(at, *each) for at, each in enumerate(kinds, 1)], 0, 9, cut_short=True)
    assert [(span.name, span.start, span.stop) for span in spans] == [("all", 1, 9), ("turn", 2, 3)]


@pytest.mark.parametrize(
    ("script", "is_doubtful"),
    [
        ("value:n:5 start:a stop:a", False),
        ("start:a stop:a value:n:5 start:a value:n:6 stop:a", False),
        ("value:n:5 start:a stop:a value:n:6 start:a stop:a", True),
        ("start:a start:a stop:a value:n:5 stop:a value:n:5", True),
        ("start:a stop:a start:a stop:a value:n:10", True),
    ],
)
def test_ops_from_a_value_is_flagged_unless_each_span_has_exactly_one(script, is_doubtful):
    spans = spans_of(script)
    markers = sorted((marker for span in spans for marker in span.values), key=lambda marker: marker.time)
    assert {doubt is not None for _, doubt in count_ops(spans, "n", {}, markers)} == {is_doubtful}
