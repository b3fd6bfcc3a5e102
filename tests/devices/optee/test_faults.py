"""Failures of real OP-TEE and of a real kernel."""

import pytest


def steps(user, **commands):
    """An experiment with a trial for each command, in order."""
    script = "".join(f"{name}) {command} ;;\n" for name, command in commands.items())
    keys = {"matrix": {"step": list(commands)}, "order": "listed", "retries": 0}
    user.write("steps.yaml", keys | {"run": f"case $step in\n{script}esac"})
    return user.folder / "steps.yaml"


def test_a_benchmark_that_fails_names_its_cause_and_spares_the_next(guest, user):
    experiment = steps(
        user,
        panic="teebench panic",
        number="teebench primes --count 1e3",
        option="teebench primes --cuont 5",
        choice="teebench load --ta huge",
        sound="teebench primes --count 100",
    )
    run = guest(experiment, "serial", status=1)
    panic, number, option, choice, sound = run["trials"]
    assert panic["status"] == "failed"
    assert "the trusted application panicked (0xffff3024)" in panic["error"]
    assert "--count takes a whole number from 1 to 30000" in number["error"]
    assert "no option --cuont" in option["error"]
    assert "--ta takes small|large" in choice["error"]
    assert [span["trial"] for span in run["spans"]] == [sound["trial"]]


@pytest.mark.parametrize("link", ["serial", "ssh"])
def test_a_kernel_panic_is_recovered_by_a_reset(guest, user, link):
    experiment = steps(
        user,
        panic="touch /run/first-boot; echo c >/proc/sysrq-trigger",
        after="test ! -e /run/first-boot; teebench primes --count 100",
    )
    run = guest(experiment, link, status=1)
    panic, after = run["trials"]
    assert (panic["status"], after["status"]) == ("failed", "done")
    assert "The console showed a kernel panic" in panic["error"]
    assert any("QEMU is reset" in event["message"] for event in run["events"])
    assert run["summary"][0]["values"]["last-prime"]["mean"] == 541
