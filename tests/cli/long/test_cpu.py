"""Runs on an emulated kernel whose cpufreq files act as Linux's do."""

import os
from contextlib import ExitStack

import pytest

from tests.rigs.cpufreq import CPUFREQ, NO_LIMIT, Cpufreq, Policy
from tests.rigs.kernel import kernel
from tests.rigs.needs import missing
from tests.rigs.terminal import terminal
from tests.runner.long.test_resume import kill_all_of
from tests.runner.support import hanging, hangs

LITTLE, BIG = (408_000, 600_000, 1_008_000, 1_416_000), (408_000, 600_000, 1_200_000, 1_608_000, 1_800_000)
# As Raspberry Pi OS sets them at boot.
PI_OS = {"up_threshold": 50, "sampling_rate": 100_000, "sampling_down_factor": 50}
PI_5 = "devices/platform/soc@107c000000/soc@107c000000:firmware"


@pytest.fixture
def boot(user):
    with ExitStack() as stack:

        def boot(model, shell="dash", *, serial=False):
            served = stack.enter_context(kernel(model, shell))
            if serial:
                link = {"serial": {"port": stack.enter_context(terminal(shell, env={"PATH": served.path}))}}
            else:
                link, user.env["PATH"] = {"local": True}, served.path
            user.write_lab({**link, "sysfs": served.sysfs, "workdir": user.folder})
            return served

        yield boot


def ryzen(governor="powersave", preference="balance_power", driver="amd-pstate-epp"):
    policies = (Policy((cpu,), (400_000, 4_800_000), governor, preference) for cpu in range(2))
    return Cpufreq(*policies, driver=driver)


def two_clusters(**keys):
    model = Cpufreq(Policy((0,), LITTLE, "ondemand"), Policy((1,), BIG, "ondemand"), **keys)
    for own in model.tunables.values():
        own |= PI_OS
    return model


def shows(served, *files):
    """A command that adds those files to `seen`, as one line."""
    return f"echo $(cd {served.sysfs}/{CPUFREQ}; cat {' '.join(files)}) >>seen"


def seen(user):
    return (user.folder / "seen").read_text().splitlines()


def flags(run):
    return [span["flags"] for span in run["spans"]]


@pytest.mark.parametrize(
    ("model", "saving"),
    [
        (ryzen(), "balance_power"),
        (ryzen("performance", "performance"), "balance_performance"),
        (ryzen(driver="intel_pstate"), "balance_power"),
    ],
    ids=["amd", "amd-booted-for-performance", "intel"],
)
def test_powersave_does_not_inherit_the_preference_of_performance(user, boot, model, saving):
    served, before = boot(model), model.state()
    cases = {name: {"governor": name.rstrip("2")} for name in ("performance", "powersave", "performance2")}
    run = user.run(matrix={"case": cases}, order="listed", run=shows(served, "policy1/energy_performance_preference"))
    assert seen(user) == ["performance", saving, "performance"]
    recorded = [[(each["cpus"], each["energy_performance_preference"]) for each in own["cpu"]] for own in run["trials"]]
    assert recorded == [[("0-1", preference)] for preference in seen(user)]
    assert (model.state(), flags(run)) == (before, [[]] * 3)


@pytest.mark.parametrize(("shell", "folder"), [("dash", "ondemand"), ("busybox", "policy1/ondemand")])
def test_a_governor_has_its_tunables_again_after_each_switch(user, boot, shell, folder):
    model = two_clusters(tunables_per_policy="/" in folder)
    served, before = boot(model, shell), model.state()
    run = user.run(
        matrix={"governor": ["performance", "ondemand"]},
        repeat=2,
        run=f"[ $governor = performance ] || {shows(served, *(f'{folder}/{name}' for name in PI_OS))}",
    )
    assert seen(user) == ["50 100000 50"] * 2
    for trial in run["trials"]:
        expected = PI_OS if trial["params"]["governor"] == "ondemand" else {}
        assert [each["tunables"] for each in trial["cpu"]] == [{name: str(own) for name, own in expected.items()}] * 2
    assert model.state() == before


def test_what_a_trial_changes_is_recorded_and_does_not_reach_the_next(user, boot):
    model = Cpufreq(Policy((0, 1), BIG, "conservative"))
    # In alphabetical order, the kernel would refuse the first.
    model.tunables["conservative"] |= {"down_threshold": 85, "up_threshold": 95}
    served, before = boot(model), model.state()
    meddle = f"cd {served.sysfs}/{CPUFREQ}; echo 0 >boost; echo 33 >ondemand/up_threshold"
    run = user.run(
        governor="ondemand",
        matrix={"meddles": ["true", "false"]},
        order="listed",
        setup=f"if $meddles; then {meddle}; fi",
        run=shows(served, "boost", "ondemand/up_threshold"),
    )
    assert seen(user) == ["0 33", "1 80"]
    recorded = [(each["boost"], each["tunables"]["up_threshold"]) for own in run["trials"] for each in own["cpu"]]
    assert (recorded, model.state()) == ([(False, "33"), (True, "80")], before)


def test_a_governor_that_is_a_module_is_loaded_by_the_write(user, boot):
    served = boot(Cpufreq(Policy((0, 1), BIG), modules=("powersave", "ondemand", "userspace")))
    cases = {"slow": {"governor": "powersave"}, "free": {"governor": "userspace"}}
    user.run(
        matrix={"case": cases}, order="listed", run=shows(served, "policy0/scaling_governor policy0/scaling_cur_freq")
    )
    assert seen(user) == ["powersave 408000", "userspace 1800000"]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ({"governor": ["powersave", "turbo"]}, 'policy0 has no governor "turbo". Use one of: performance,'),
        ({"cpu_frequency": ["600 MHz", "1800 MHz"]}, "1416 MHz. The clusters differ: write max or min"),
        ({"pin_cpus": ["0", "0,1000"]}, "cannot run a command on all of 0,1000. Choose from 0"),
    ],
    ids=["governor", "frequency", "cores"],
)
def test_every_value_is_tried_before_any_trial(user, boot, matrix, cause):
    model = two_clusters(modules=("powersave",))
    before = boot(model).model.state()
    run = user.run(matrix=matrix, order="listed", run="true", status=1)
    assert cause in run["error"]
    assert ([trial["attempts"] for trial in run["trials"]], model.state()) == ([0, 0], before)
    assert cause in user.labd("check", "experiment.yaml", "--connect", status=1).stderr
    assert model.state() == before


@pytest.mark.parametrize("holder", ["thermal_max", "firmware_max"])
def test_a_cap_that_was_not_the_users_is_not_written_back(user, boot, holder):
    model = two_clusters()
    little, big = model.policies.values()
    little.user_min, little.user_max = 600_000, 1_008_000
    served, before = boot(model), model.state()
    setattr(big, holder, 1_200_000)
    run = user.run(cpu_frequency="600 MHz", run=served.event(lambda: setattr(big, holder, NO_LIMIT)))
    assert model.state() == before
    assert ["held policy1 at 1200 MHz" in warning for warning in run["warnings"]] == [True]


def test_a_passing_thermal_cap_does_not_cost_the_user_the_cap_that_it_hid(user, boot):
    policy = Policy((0, 1), BIG, user_max=1_608_000, thermal_max=1_200_000)
    served, before = boot(model := Cpufreq(policy)), model.state()

    def cool_down(_):
        if served.reads["class/thermal/cooling_device0/cur_state"] > 3:
            policy.thermal_max = NO_LIMIT

    served.on_read = cool_down
    # The cap is back when the run ends, and at the very frequency that is to be restored.
    heat = served.event(lambda: setattr(served, "on_read", lambda _: setattr(policy, "thermal_max", 600_000)))
    run = user.run(cpu_frequency="max", run=f"{shows(served, 'policy0/scaling_cur_freq')}; {heat}")
    assert (seen(user), run["warnings"], flags(run)) == (["1800000"], [], [["throttled"]])
    assert model.state() == before


@pytest.mark.parametrize(("shell", "serial"), [("dash", False), ("busybox", True)])
def test_a_cpu_that_runs_elsewhere_than_its_limits_read_is_flagged(user, boot, shell, serial):
    served = boot(model := ryzen(), shell, serial=serial)
    busy, sleeping = model.policies.values()
    sleeping.asleep = True
    sag, recover = (served.event(lambda to=to: setattr(busy, "silicon_max", to)) for to in (3_900_000, NO_LIMIT))
    wait = served.after_reads(f"{CPUFREQ}/policy0/scaling_cur_freq", 2)
    run = user.run(matrix={"cpu_frequency": ["3 GHz", "max"]}, order="listed", run=f"{sag}; {wait}; {recover}")
    assert flags(run) == [[], ["throttled"]]
    assert "not at 4800 MHz: pin a frequency below the turbo range" in run["spans"][1]["advice"]["throttled"]
    recorded = [(each["max_frequency_hz"], each["lowest_frequency_hz"]) for own in run["trials"] for each in own["cpu"]]
    assert recorded == [(3e9, pytest.approx(3e9, rel=1e-3)), (4.8e9, pytest.approx(3.9e9, rel=1e-3))]


def test_a_command_shorter_than_a_sample_is_flagged_too_as_is_another_governor(user, boot):
    served = boot(Cpufreq(Policy((0, 1), BIG, silicon_max=1_200_000)))
    cases = {
        "slow": {"cpu_frequency": "1608 MHz"},
        "sound": {"cpu_frequency": "min"},
        "other": {"governor": "ondemand"},
    }
    meddle = f"echo powersave >{served.sysfs}/{CPUFREQ}/policy0/scaling_governor"
    run = user.run(matrix={"case": cases}, order="listed", run=f"[ $case != other ] || {meddle}")
    assert flags(run) == [["throttled"], [], ["cpu-differs"]]


@pytest.mark.parametrize(("folder", "shell"), [(PI_5, "dash"), ("devices/platform/soc/soc:firmware", "busybox")])
def test_a_pis_flags_are_seen_though_they_are_cleared_every_two_seconds(user, boot, folder, shell):
    served = boot(model := Cpufreq(Policy((0, 1, 2, 3), BIG), pi=folder), shell)
    dip = served.event(lambda: model.raise_flags(0b101) or model.raise_flags(0))
    # On one, the flags are gone when the command ends. On the other, they have yet to be fetched.
    strike = f"{dip}; sleep 4.2" if folder == PI_5 else dip
    run = user.run(matrix={"struck": ["true", "false"]}, order="listed", run=f"if $struck; then {strike}; fi")
    assert flags(run) == [["throttled"], []]
    assert "reported under-voltage and throttling" in run["spans"][0]["advice"]["throttled"]


def test_with_no_driver_to_clear_them_only_a_pis_new_flags_count(user):
    (file := user.folder / f"sys/{PI_5}/get_throttled").parent.mkdir(parents=True)
    file.write_text("50000\n")
    user.write_lab({"local": True, "sysfs": user.folder / "sys"})
    run = user.run(matrix={"bits": ["50000", "d0000"]}, order="listed", run=f"echo $bits >draft; mv draft {file}")
    assert flags(run) == [[], ["throttled"]]
    assert "reported its soft temperature limit" in run["spans"][1]["advice"]["throttled"]


@pytest.mark.parametrize("shell", ["dash", "busybox"])
def test_each_cluster_has_its_own_limits_and_only_the_pinned_one_is_set(user, boot, shell):
    if not {0, 1} <= os.sched_getaffinity(0):
        missing("a second core")
    served, before = boot(model := two_clusters(), shell), model.state()
    files = [f"policy{cpu}/scaling_{file}" for cpu in (0, 1) for file in ("governor", "min_freq", "max_freq")]
    cores = "sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status >>seen"
    cases = {
        "both": {"cpu_frequency": "max", "pin_cpus": "0-1"},
        "big": {"cpu_frequency": "1800 MHz"},
        "little": {"cpu_frequency": "min", "pin_cpus": "0"},
    }
    run = user.run(
        pin_cpus=1,
        vars={"governor": "performance"},
        matrix={"case": cases},
        order="listed",
        run=f"{cores}; {shows(served, *files)}",
    )
    assert seen(user) == [
        *("0-1", "performance 1416000 1416000 performance 1800000 1800000"),
        *("1", "ondemand 408000 1416000 performance 1800000 1800000"),
        *("0", "performance 408000 408000 ondemand 408000 1800000"),
    ]
    assert (model.state(), flags(run)) == (before, [[]] * 3)


@pytest.mark.parametrize(
    ("model", "shell", "next_use"),
    [(two_clusters(), "busybox", ["run"]), (ryzen(), "dash", ["check", "--connect"])],
    ids=["arm", "amd"],
)
def test_after_a_kill_the_next_use_of_the_bench_restores_all(user, boot, model, shell, next_use):
    model.policies["policy1"].user_max = 1_200_000
    before = boot(model, shell).model.state()
    user.write_experiment(
        matrix={"governor": ["performance", "powersave"]}, order="listed", cpu_frequency="max", run=hangs(user.folder)
    )
    process = user.start("run", "experiment.yaml")
    hanging(user.folder)
    kill_all_of(process)
    assert model.state() != before
    user.write_experiment(run="true")
    user.labd(*next_use, "experiment.yaml")
    assert model.state() == before
