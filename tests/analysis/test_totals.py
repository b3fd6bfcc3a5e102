"""The total of a client and its server."""

import pytest

from labd.analysis.totals import with_totals
from labd.analysis.weighed_span import WeighedSpan
from labd.model.spans import SpanResult, Uncertainty


def span(meter, name, start_s, stop_s, joules, **advice):
    doubt = joules and Uncertainty(noise_j=joules / 100, baseline_j=0, edges_j=0, gaps_j=0)
    plain = {"trial": 1, "params": {}, "ops": 5, "window": None, "cut_short": False, "samples": 9, "values": {}}
    times = {"start_s": start_s, "duration_s": stop_s - start_s}
    return SpanResult(meter=meter, name=name, net_energy_j=joules, uncertainty=doubt, advice=advice, **times, **plain)


def total(*spans):
    return with_totals([WeighedSpan(each, 0, is_in_total=each.meter != "spare") for each in spans], [*spans])[-1]


def test_repeats_count_but_nested_spans_and_second_meters_do_not():
    client = span("wall", "send", 0, 2, 4), span("wall", "inner", 0, 1, 3), span("wall", "send", 3, 4, 2)
    found = total(*client, span("spare", "send", 0, 2, 50), span("srv.wall", "serve", 1, 6, 10))
    assert (found.meter, found.duration_s, found.ops) == ("wall+srv.wall", 6, 10)
    assert (found.net_energy_j, found.energy_per_op_j, found.uncertainty_j) == pytest.approx((16, 1.6, 0.16))


@pytest.mark.parametrize(
    ("other", "flag"),
    [(span("srv.wall", "b", 1, 3, 1), "overlap"), (span("srv.wall", "b", 3, 4, None, gap="."), "gap")],
)
def test_a_total_that_cannot_be_known_has_a_flag_and_no_energy(other, flag):
    found = total(span("wall", "send", 0, 2, 4), span("srv.wall", "a", 0, 2, 1), other)
    assert (found.net_energy_j, found.flags) == (None, [flag])
