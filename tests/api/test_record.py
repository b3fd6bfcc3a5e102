"""`labd.record` on an emulated PowerSpy2, whose board knows its true energy."""

import select
import subprocess
import sys
import time
from html.parser import HTMLParser

import pytest

import labd
from tests.rigs.switched import IDLE_W


def spin_through(board, seconds):
    board.tell("work", seconds)
    while not select.select([board._process.stdout], [], [], 0)[0]:
        sum(range(20_000))
    return board.answer()


def test_three_spans_of_two_joules_are_one_cell_though_the_program_spins(user, board, here):
    spans, truths = [], []
    with labd.record(**here, name="pairing", tags={"fw": 1.4}) as bench:
        bench.baseline("1s")
        for _ in range(3):
            with bench.span("<pair>", ops=10, params={"phy": "2M"}) as span:
                truths.append(spin_through(board, 1))
            assert span.net_energy_j == pytest.approx(truths[-1], rel=0.02)
            assert span.energy_per_op_j == pytest.approx(span.net_energy_j / 10)
            spans.append(span)
    assert truths == pytest.approx([2] * 3, rel=0.05)
    (cell,) = user.json("show", "last:name=pairing,fw=1.4")["summary"]
    assert (cell["name"], cell["params"], cell["n"], cell["flags"]) == ("<pair>", {"phy": "2M"}, 3, [])
    assert cell["idle_power_w"]["mean"] == pytest.approx(IDLE_W, rel=0.01)
    assert [span.net_energy_j for span in spans] == list(bench.run.spans.net_energy_j)
    assert list(bench.run.analyze().spans.net_energy_j) == pytest.approx(list(bench.run.spans.net_energy_j), rel=1e-9)
    assert all(trial["rest_after_s"] and "clock_doubt_s" not in trial for trial in bench.run.document["trials"])

    page, tags = HTMLParser(), []
    page.handle_starttag = lambda tag, _: tags.append(tag)
    page.feed(shown := bench.run._repr_html_())
    assert {"table", "img"} <= set(tags) and "pair" not in tags and "&lt;pair&gt;" in shown
    for command in (["resume"], ["rerun"], ["extend", "--repeat=1"]):
        assert "driven by a program" in user.labd(command[0], "1", *command[1:], status=2).stderr


def test_spans_nest_decorate_and_survive_an_exception(user, board, here):
    truths = []
    with labd.record(**here) as bench:

        @bench.span("inner", params={"size": 1})
        def work(seconds, then=None):
            truths.append(board.work(seconds))
            if then:
                raise then

        began = time.monotonic()
        with bench.span("outer") as outer:
            work(1)
            time.sleep(0.6)
            work(1)
            with pytest.raises(labd.InputError, match="until its block has ended"):
                _ = outer.net_energy_j
            with pytest.raises(labd.InputError, match="a span is open"):
                bench.baseline("1s")
        lasted = time.monotonic() - began
        time.sleep(0.6)
        with pytest.raises(ZeroDivisionError):
            work(0.5, ZeroDivisionError("s3cret"))
    assert outer.duration_s == pytest.approx(lasted, abs=0.01)
    assert outer.net_energy_j == pytest.approx(sum(truths[:2]), rel=0.02)
    *inner, raised = bench.spans[1:]
    assert all(
        abs(span.net_energy_j - truth) < span.uncertainty_j for span, truth in zip(inner, truths[:2], strict=True)
    )
    assert (raised.flags, raised.net_energy_j) == (["raised"], pytest.approx(truths[2], rel=0.03))
    summary = bench.run.summary.set_index("name")
    assert (bench.run.status, summary.n.to_dict()) == ("done", {"outer": 1, "inner": 2})
    shown = user.labd("show", "1").stdout
    assert "ZeroDivisionError ended a span" in shown and "s3cret" not in shown
    with pytest.raises(AttributeError, match='Did you mean "net_energy_j"'):
        _ = outer.net_energy
    with pytest.raises(labd.LabdError, match="takes no more spans"), bench.span("late"):
        pass


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"bench": "nowhere"}, 'has no bench "nowhere"'),
        ({"baseline": "5"}, r"^labd.record: baseline: .* Write 5s or 5 W"),
    ],
)
def test_a_mistake_is_refused_with_its_mend(here, keys, said):
    with pytest.raises(labd.InputError, match=said):
        labd.record(**here | keys)


def test_the_package_and_its_record_import_no_library():
    script = "import sys; before = {*sys.modules}; import labd; labd.record; print(*{*sys.modules} - before)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"labd"}


def test_adverts_just_outside_a_span_are_not_taken_for_its_own(user):
    """The radio advertises every 100 ms for 51.75 µJ, whatever the program does."""
    with labd.record("virtual-sensor", db=user.env["LABD_DB"], baseline="3 uA") as bench:
        for _ in range(6):
            with bench.span("listen"):
                time.sleep(0.5)
            time.sleep(0.217)
    for span in bench.spans:
        # Whole periods hold as many adverts wherever they begin, and the rest at most 21 mW.
        periods, rest_s = divmod(span.duration_s, 0.1)
        least_j, most_j = 51.75e-6 * periods, 51.75e-6 * periods + min(21e-3 * rest_s, 51.75e-6)
        assert 0.99 * least_j < span.net_energy_j + span.uncertainty_j
        assert 1.01 * most_j > span.net_energy_j - span.uncertainty_j
