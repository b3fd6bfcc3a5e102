import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labd.model.errors import InputError
from labd.spec.lab import load_lab
from tests.rigs.needs import ROOT
from tests.spec.test_experiment import PIECES

LAB = """\
benches:
  pi3:  # the old password was swordfish
    device:
      ssh: {host: pi3.example.org, port: "${PORT}", key: ~/.ssh/lab, passphrase: &typed hunter2}
      serial: {port: "socket://me:p%40ss@console.example.org:7000", password: "${CONSOLE}"}
      sudo: true
    instruments:
      wall: {driver: powerspy2, port: /dev/rfcomm0, interval: "${INTERVAL}", calibration: {gain: 1.02}}
    meter: wall
    vars: {arch: arm64, api_token: t0ken, key_bits: 2048, licence: "id-${LICENCE}", copy: *typed}
  here:
    device: {local: true, workdir: "${OTHER}"}
"""
ENVIRON = {"PORT": "2222", "CONSOLE": "a${PORT}: #b", "INTERVAL": "200ms", "LICENCE": "L1C3NC3"}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "lab.yaml"

    def load(text):
        path.write_text(text, encoding="utf-8")
        return load_lab(path)

    return load


def test_only_the_opened_bench_reads_the_environment(load):
    lab = load(LAB)
    assert lab.environment_names == {*ENVIRON, "OTHER"}
    assert (lab.benches["pi3"].local, lab.benches["here"].local) == (False, True)
    assert lab.benches["pi3"].vars["licence"] == "id-${LICENCE}"
    bench, secrets = lab.benches["pi3"].resolve(ENVIRON)
    assert (bench.device.links["ssh"].port, bench.device.sudo.password) == (2222, None)
    assert bench.device.links["serial"].password.get_secret_value() == "a${PORT}: #b"
    wall = bench.instruments["wall"].settings
    assert (wall.interval, wall.calibration.gain) == (0.2, 1.02)
    assert bench.vars["licence"] == "id-L1C3NC3"
    assert set(secrets.variables) == {"hunter2", "t0ken", "L1C3NC3", "id-L1C3NC3"}
    assert set(secrets.settings) == {"p%40ss", "p@ss"}


def test_the_redacted_text_is_a_lab_file_with_one_bench_and_no_secret(load):
    text = load(LAB).benches["pi3"].redacted_text
    for secret in ("swordfish", "hunter2", "p%40ss", "t0ken", "2048", "example.org", "~/.ssh/lab", "id-"):
        assert secret not in text
    for kept in ("${CONSOLE}", "${INTERVAL}", "arm64", "powerspy2", "1.02"):
        assert kept in text
    assert list(load(text).benches) == ["pi3"]


def test_unset_and_wrong_variables_come_together_and_are_not_quoted(load):
    with pytest.raises(InputError) as caught:
        load(LAB).benches["pi3"].resolve({"PORT": "0", "INTERVAL": "5 hunter", "LICENCE": ""})
    port, console, interval = str(caught.value).splitlines()
    assert port.endswith("lab.yaml:4: ssh.port: must be at least 1.")
    assert "lab.yaml:5: serial.password: the environment variable CONSOLE is not set" in console
    assert 'lab.yaml:8: wall.interval: "${INTERVAL}" has the wrong unit' in interval


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "benches:\n  # pi3:\n", "---\n"])
def test_a_lab_may_have_no_benches(load, text):
    assert load(text).benches == {}


LOCAL = "device: {local: true}, "


@pytest.mark.parametrize(
    ("bench", "cause"),
    [
        ("", 'the key "device" is missing'),
        ("device: {sudo: true}", "no link"),
        ("device: {local: false}", "no link"),
        ("device: {local: true, serial: {port: x}}", 'cannot also have "serial"'),
        ("device: {local: '${LOCAL}'}", "true or false"),
        ("device: {shh: {host: x}}", 'Did you mean "ssh"?'),
        ("device: {ssh: pi3}", "key: value"),
        ("device: {serial: {baud: 9600}}", 'device.serial: the key "port" is missing'),
        ("device: {serial: {port: x}, reset: x}", "only firmware takes it"),
        ("device: {qemu: q, serial: {port: x}}", "labd chooses it for QEMU"),
        ("device: {qemu: q, ssh: {user: root}}", "hostfwd=tcp:127.0.0.1:$ssh_port-:22"),
        ("device: {qemu: q -kernel $file}", "$file is the upload of firmware"),
        ("device: {qemu: q 'a}", "a quote is not closed"),
        ("device: {local: true, profile: rpi3}", 'Did you mean "rpi3b"?'),
        ("device: {local: true, sudo: hunter2}", "true, false or"),
        ("device: {local: true, sudo: {pasword: hunter2}}", 'Did you mean "password"?'),
        ("device: {ssh: {host: x, pasword: '${P}'}}", 'Did you mean "password"?'),
        ("device: {ssh: {host: x, password: ${P}}}", 'Write "${NAME}"'),
        ("device: {ssh: {host: x, password: '${P:-hunter2}'}}", "plain ${NAME}"),
        ("device: {ssh: {host: x, password: a,hunter2}}", "comma"),
        ("device: {ssh: {host: x, password:hunter2}}", "space after the colon"),
        ("device: {ssh: {host: x, password: *hunter2}}", "single quotes"),
        ("device: {ssh: {host: x, password: !hunter2 }}", "single quotes"),
        ("device: {ssh: {host: x, password: &hunter2 }}", "single quotes"),
        ("device: {ssh: {host: x, password: @hunter2}}", "single quotes"),
        ("device: {ssh: {host: x, password: [hunter2]}}", "single quotes"),
        ("device: {ssh: {host: x, password: 'hunter2}}", "never closed"),
        (LOCAL + "switch: pdu", 'there is no instrument "pdu"'),
        (LOCAL + "meter: wall", 'there is no instrument "wall"'),
        (LOCAL + "vars: {PS1: '${P}'}", "the shell needs"),
        (LOCAL + "vars: {size: 1}, public_vars: [sise]", 'no variable "sise". Did you mean "size"?'),
        (LOCAL + "instruments: [a]", "key: value"),
        (LOCAL + "instruments: {a.b: {driver: thermal-zone}}", "cannot name an instrument"),
        (LOCAL + "instruments: {a: {port: x}}", '"driver" is missing'),
        (LOCAL + "instruments: {a: {drivr: lm35}}", 'Did you mean "driver"?'),
        (LOCAL + "instruments: {a: {driver: powerspy}}", 'Did you mean "powerspy2"?'),
        (LOCAL + "instruments: {a: {driver: lm35, prot: x}}", 'unknown key "prot". Did you mean "port"?'),
        (LOCAL + "instruments: {a: {driver: lm35, port: x, calibration: {gian: 2}}}", 'Did you mean "gain"?'),
        (LOCAL + "instruments: {a: {driver: lm35, port: x, lag: 'http://a:hunter2@b'}}", "a.lag: "),
    ],
)
def test_one_mistake_gives_one_line_and_no_secret(load, bench, cause):
    with pytest.raises(InputError) as caught:
        load(f"benches:\n  pi3: {{{bench}}}\n")
    [message] = str(caught.value).splitlines()
    assert "lab.yaml:2: " in message
    assert cause in message
    assert "hunter2" not in message


def test_problems_of_several_benches_come_together(load):
    with pytest.raises(InputError) as caught:
        load("benches:\n  virtual: {device: {local: true}}\n  b: {device: {}}\nmachines: {m: {}}\n")
    reserved, unlinked, unreachable = str(caught.value).splitlines()
    assert ':2: the name "virtual" is reserved' in reserved
    assert ":3: b.device: the device has no link" in unlinked
    assert ':4: machines.m: the key "ssh" is missing' in unreachable


@settings(max_examples=200)
@given(st.integers(0, len(LAB)), st.integers(0, 20), st.lists(PIECES, max_size=3))
def test_a_damaged_file_is_read_or_refused_in_plain_lines(load, at, cut, pieces):
    try:
        for entry in load(LAB[:at] + "".join(pieces) + LAB[at + cut :]).benches.values():
            assert entry.redacted_text.startswith("benches:")
            entry.resolve(ENVIRON)
    except InputError as error:
        assert all("lab.yaml:" in line and "should" not in line for line in str(error).split("\n"))


def test_a_profile_gives_defaults_and_the_file_wins(load):
    text = "benches:\n  a: {device: {profile: rpi3b, ssh: {host: x}}}\n"
    text += "  b: {device: {profile: rpi3b, local: true, cycle_rate: 1 GHz}}"
    plain, own = (entry.resolve({})[0] for entry in load(text).benches.values())
    assert (plain.device.cycle_rate, plain.device.console_link, own.device.cycle_rate) == (19.2e6, None, 1e9)


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "devices/profiles").glob("*.yaml")))
def test_every_profile_makes_a_bench(load, name):
    lab = load(f"benches:\n  a: {{device: {{profile: {name}, serial: {{port: x}}}}}}")
    assert lab.benches["a"].resolve({})[0].vars["arch"]
