"""How long the device is left idle, and what is ended first, through `labd run` on emulated meters."""

import threading

import numpy as np
import pytest

from tests.rigs.stage import Stage


def lengths(run, key):
    return [end - start for start, end in (trial[key] for trial in run["trials"])]


@pytest.mark.parametrize("tail", [[], [0.6, 0.36, 0.2, 0.1, 0.04], [0.3] * 5], ids=["none", "decaying", "level"])
def test_ten_trials_by_default_share_short_rests(user, tail):
    stage = Stage(user, "fast")
    steps = ", ".join(f"later({at / 10}, on, {share})" for at, share in enumerate([*tail, 0]))
    with stage.set_up():
        run = stage.run(
            f"{stage.cue('on(1)')}; echo @labd start a; sleep 2; echo @labd stop a; {stage.cue(steps)}", repeat=10
        )
    truths = [stage.load_w * span["duration_s"] for span in run["spans"]]
    assert [span["net_energy_j"] for span in run["spans"]] == pytest.approx(truths, rel=0.015)
    trials = run["trials"]
    assert [each["baseline_s"] for each in trials[1:]] == [each["rest_after_s"] for each in trials[:-1]]
    assert np.median(lengths(run, "rest_after_s")) < 1
    assert [span["idle_power_w"] for span in run["spans"]] == pytest.approx([stage.idle_w] * 10, abs=0.015)


def test_a_long_tail_is_waited_for_and_is_no_drift(user):
    stage = Stage(user, "fast")
    steps = ", ".join(f"later({at / 4}, on, {0.4 * 0.7**at * (at < 12):.4f})" for at in range(13))
    with stage.set_up():
        run = stage.run(f"{stage.marked(2)}; {stage.cue(steps)}", repeat=2)
    assert [trial["attempts"] for trial in run["trials"]] == [1, 1]
    assert [span["idle_power_w"] for span in run["spans"]] == pytest.approx([stage.idle_w] * 2, abs=0.015)


def test_a_noisy_meter_rests_longer_and_set_up_gets_a_rest_of_its_own(user):
    stage = Stage(user, "fast")
    with stage.set_up(noise_w=0.1):
        run = stage.run(stage.marked(2), setup="true", repeat=2)
    assert min(np.add(lengths(run, "baseline_s"), lengths(run, "rest_after_s"))) > 3
    assert run["trials"][1]["baseline_s"][0] > run["trials"][0]["rest_after_s"][1]


def test_a_stated_baseline_idles_that_long_and_is_checked_afterwards(user):
    stage = Stage(user, "fast")
    with stage.set_up():
        run = stage.run(stage.marked(2, stage.once("fan(0.4)")), baseline="3s", repeat=2)
    assert lengths(run, "baseline_s") == pytest.approx([3, 3], abs=0.2)
    assert [trial["attempts"] for trial in run["trials"]] == [2, 1]
    longer = user.json("analyze", "last", "--baseline=5s")
    assert longer["spans"] == run["spans"]
    assert "so what there is was used, and not 5 s" in longer["warnings"][0]


def test_only_what_run_left_is_ended_and_teardown_still_finds_it(user):
    user.write_lab()
    run = user.run(
        repeat=2,
        setup="sleep 601 & echo $! >> set-up",
        run="(setsid sleep 602 & echo $! >> left); while :; do sleep 1; done & echo $! > own; echo $! >> left",
        teardown="kill -0 $(cat set-up); kill $(cat own); for pid in $(cat left); do [ ! -e /proc/$pid ] || "
        "echo $pid $(cut -d' ' -f3 /proc/$pid/stat); done > seen; sleep 603 & echo $! >> set-up",
    )
    first_daemon = int((user.folder / "left").read_text().split()[0])
    assert f"{first_daemon} S" not in (user.folder / "seen").read_text()
    assert " S" in (user.folder / "seen").read_text()
    assert "Start what must live on in `setup` or `services`." in run["warnings"][0]


@pytest.mark.parametrize(("every_s", "lasting_s"), [(5, 0.5), (2.5, 0.3)])
def test_what_the_idle_device_does_now_and_then_is_not_charged_to_the_work(user, every_s, lasting_s):
    stage, over = Stage(user, "fast"), threading.Event()

    def spike():
        while not over.wait(every_s - lasting_s):
            stage.on(0.5, "spike")
            over.wait(lasting_s)
            stage.on(0, "spike")

    stage.later(0, spike)
    with stage.set_up():
        run = stage.run(stage.marked(5), repeat=5)
    over.set()
    for span in run["spans"]:
        truth = stage.load_w * span["duration_s"]
        print(span["net_energy_j"], span["uncertainty_j"], truth, span["flags"])
        assert abs(span["net_energy_j"] - truth) <= max(0.03 * truth, 1.5 * span["uncertainty_j"])
    energy = run["summary"][0]["net_energy_j"]
    assert abs(energy["mean"] - truth) <= energy["ci95"]


def test_a_teardown_that_finds_its_process_ended_fails_no_trial(user):
    stage = Stage(user, "fast")
    left = f"sleep 600 & echo $! > pid; {stage.cue('draw_while_alive($!, 0.4)')}"
    with stage.set_up():
        run = stage.run(f"{stage.marked(2)}; {left}", teardown="grep -q sleeping /proc/$(cat pid)/status")
    assert "teardown: it failed after labd had ended" in run["warnings"][0]
