"""`nvidia-smi -q`, run in a loop."""

import pytest
from pytest import approx

from tests.logs.made_up import JOULES, RAMP, date, table

OLD = "    Power Readings\n        Power Draw      : {:.3f} W\n        Power Limit     : 300.00 W\n"
NEW = (
    "    GPU Power Readings\n        Average Power Draw : {:.3f} W\n        Instantaneous Power Draw : 9.00 W\n"
    "    Module Power Readings\n        Average Power Draw : 70.00 W\n"
)


def report(card, shares=(0.75, 0.25)):
    def poll(t, w):
        cards = (f"GPU 00000000:0{at}:00.0\n{card.format(w * share)}" for at, share in enumerate(shares))
        return f"\n======NVSMI LOG======\n\nTimestamp    : {date(2 * t, '%a %b %d %H:%M:%S %Y')}\n{''.join(cards)}"

    return table(None, poll, RAMP[::2])


@pytest.mark.parametrize("card", [OLD, NEW], ids=["old", "new"])
def test_the_cards_are_added(folder, card):
    assert folder.joules(report(card)) == approx(2 * JOULES)


def test_one_card_is_picked_by_its_name(folder):
    assert "--power NAME" in folder.refusal(report(OLD), where={"index": "1"})
    assert folder.joules(report(OLD), power="GPU 00000000:01:00.0") == approx(JOULES / 2)


@pytest.mark.parametrize("damaged", [": 3.0", ": N/A", "3.000 W", ": 3.0x0 W"])
def test_a_draw_that_cannot_be_read_is_a_gap(folder, damaged):
    assert folder.joules(report(OLD).replace(": 3.000 W", damaged), flags=["gap"]) == approx(2 * JOULES)
