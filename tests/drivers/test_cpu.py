import pytest

from labd_drivers.cpu import Cpu
from tests.drivers.support import LocalDevice, collect, failure_to_open, opened, refusal
from tests.rigs.needs import program

POLICIES = {"policy0": ("0 1 2", 600_000), "policy3": ("3", 1_800_000)}


def write_stat(folder, rounds):
    """In each round, cores 0 to 2 work for 10 ticks of 100, and core 3 for 90. Waiting for the disk is no work."""
    cores = [[4, 1, 3, 70, 20, 1, 1, 0, 2, 0]] * 3 + [[80, 0, 10, 10, 0, 0, 0, 0, 0, 0]]
    rows = {"cpu ": [*map(sum, zip(*cores, strict=True))], **{f"cpu{core}": own for core, own in enumerate(cores)}}
    lines = [f"{name} {' '.join(str(5_000_000_000 + rounds * tick) for tick in own)}" for name, own in rows.items()]
    (folder / "draft").write_text("\n".join([*lines, "intr 1 2 3", ""]))
    (folder / "draft").replace(folder / "proc/stat")


@pytest.fixture
def sysfs(tmp_path):
    for name, (cpus, kilohertz) in POLICIES.items():
        (policy := tmp_path / f"sys/devices/system/cpu/cpufreq/{name}").mkdir(parents=True)
        (policy / "affected_cpus").write_text(f"{cpus}\n")
        (policy / "scaling_cur_freq").write_text(f"{kilohertz}\n")
    (tmp_path / "proc").mkdir()
    write_stat(tmp_path, 0)
    return tmp_path / "sys"


@pytest.mark.parametrize("shell", [["dash"], ["bash"], ["busybox", "sh"]], ids=" ".join)
@pytest.mark.parametrize(("keys", "hertz", "share"), [({}, 900e6, 0.3), ({"cpus": "2-3"}, 1200e6, 0.5)])
def test_the_means_across_the_cores(sysfs, shell, keys, hertz, share):
    with opened(Cpu, LocalDevice(sysfs, [program(shell[0]), *shell[1:]]), interval="50ms", **keys) as (driver, _):
        assert set(collect(driver, 2, "frequency")[1]) == {hertz}
        write_stat(sysfs.parent, 1)
        assert list(collect(driver, 1, "utilisation")[1]) == [pytest.approx(share)]


def test_cores_that_are_not_there(sysfs):
    assert "no core 4. Choose cpus from 0-3" in failure_to_open(Cpu, device=LocalDevice(sysfs), cpus="3-4")
    assert "not a list of cores" in refusal(Cpu, cpus="big")


def test_a_span_has_the_means_of_its_own_samples(user, sysfs):
    speed = sysfs / "devices/system/cpu/cpufreq/policy3/scaling_cur_freq"
    user.write_lab({"local": True, "sysfs": sysfs}, {"big": {"driver": "cpu", "cpus": 3, "interval": "100ms"}})
    steps = "echo 1200000 >draft; mv draft $speed; sleep 0.5; echo @labd start s; sleep 1; echo @labd stop s"
    run = user.run(vars={"speed": speed}, run=steps)
    # Its counters stood still.
    assert run["spans"][0]["channels"] == {"big.frequency": 1.2e9, "big.utilisation": None}
    assert run["summary"][0]["channels"] == run["spans"][0]["channels"]
    assert user.json("analyze", "last")["spans"] == run["spans"]
    user.labd("export", "last", "-o", "out", "--format=csv")
    assert "channels.big.frequency" in (user.folder / "out/spans.csv").read_text()
    assert "big (cpu): 1.20 GHz" in user.labd("check", "experiment.yaml", "--connect").stdout


def test_a_busy_core_of_a_real_kernel_with_no_cpufreq(user):
    user.write_lab(
        {"local": True, "sysfs": user.folder / "none"}, {"cpu": {"driver": "cpu", "cpus": 0, "interval": "200ms"}}
    )
    run = user.run(run="taskset 1 sh -c 'while :; do :; done'", until="2s")
    # A host may take a part of a virtual core's time.
    assert run["spans"][0]["channels"] == {"cpu.utilisation": pytest.approx(1, abs=0.4)}
