"""Each fault of the virtual bench, through the real command."""

import time

import pytest

from tests.rigs.daemon import daemon
from tests.rigs.needs import ROOT

REHEARSAL = ROOT / "experiments/rehearsal.yaml"
NET_WATTS = 3.32 - 0.86  # of the model, under the governor that a reboot resets
TOLD = {
    "cut": ["was lost", "Reconnected"],
    "silence": ["The trial is repeated", "Reconnected"],
    "reboot": ["The trial is repeated"],
    "panic": ["power is cycled", "restarted"],
    "hang": ["power is cycled", "restarted"],
    "meter": ["wall (powerspy2)", "is back"],
    "garble": ["cannot read the line"],
    "hole": [],
    "stall": ["labd was held up"],
    "lag": ["the link held a marker up"],
    "freeze": ["The reading froze", "is back"],
    "fan": ["higher after the command"],
    "drift": [],
}


@pytest.mark.timeout(600)
def test_the_example_survives_every_fault(user):
    run = user.json("run", REHEARSAL)
    assert [(trial["params"]["fault"], trial["status"], trial["attempts"]) for trial in run["trials"]] == [
        (fault, "done", 2 if told else 1) for fault, told in TOLD.items()
    ]
    for span, (fault, told) in zip(run["spans"], TOLD.items(), strict=True):
        # A busy host lengthens a span on either side of its load, and the board idles meanwhile.
        assert span["net_energy_j"] == pytest.approx(NET_WATTS, rel=0.1), fault
        assert ("gap" in span["flags"]) or fault != "hole"
        events = " ".join(event["message"] for event in run["events"] if event["trial"] == span["trial"])
        assert [words for words in told if words not in events] == [], events
        assert ("power is cycled" in events) == ("power is cycled" in told), events


GUARDED = """
bench: virtual
baseline: none
order: listed
matrix: {fault: {garble: {work: 0}, %s: {work: 50}}}
run: labd-fault $fault; echo @labd start work; labd-load 4 $work; echo @labd stop work
"""


def test_a_daemons_board_fails_again_in_each_run_and_its_guard_stops_them(user):
    with daemon(user, "--local", "--bench=virtual") as served:
        for fault, words, pause_s in ("overheat 1", "past its limit of 85", 1), ("sensor", "went silent", 0):
            run = served.finished(served.submit(GUARDED % fault))
            assert (run["status"], run["trials"][0]["status"], run["trials"][0]["attempts"]) == ("failed", "done", 2)
            assert "chip" in run["error"]
            assert any(words in event["message"] for event in run["events"])
            time.sleep(pause_s)  # for the chip to cool
