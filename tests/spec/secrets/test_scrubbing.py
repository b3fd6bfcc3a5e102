"""A secret is taken out however a program quotes it, and what only resembles one stays."""

import json
import os
import subprocess
from urllib.parse import quote

import pytest

from labd.model.secrets import Secrets
from labd.spec.secrets import secrets_of
from tests.rigs.needs import program
from tests.spec.secrets.planting import Planter


@pytest.mark.parametrize("shell", [["dash"], ["bash"], ["busybox", "sh"]], ids=lambda shell: shell[0])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_no_shell_shows_a_secret_in_its_trace_or_its_exports(shell, locale):
    for seed in range(5):
        planter = Planter(seed)
        values = {f"v{number}": planter.secret(number) for number in range(8)}
        script = "set -x; export -p; set" + "".join(f'; echo "<${name}>"; copy=${name}' for name in values)
        printed = subprocess.check_output(
            [program(shell[0]), *shell[1:], "-c", script.replace("echo", "printf '%s\\n'")],
            env={"PATH": os.environ["PATH"], "LC_ALL": locale, **values},
            stderr=subprocess.STDOUT,
        )
        assert planter.found_in(printed) == set(range(8))
        scrubbed = Secrets(dict.fromkeys(values.values(), "")).console(printed)
        assert planter.found_in(scrubbed) == set()
        assert scrubbed.count(b"\n<***>\n") == 8


@pytest.mark.parametrize("spelt", [repr, json.dumps, quote, lambda text: f"{text[:5]}\x1b[1m{text[5:]}"])
def test_nor_does_a_program_that_escapes_it(spelt):
    for seed in range(40):
        planter = Planter(seed)
        secret = planter.secret("it")
        scrubbed = Secrets({secret: ""}).console(f"<{spelt(secret)}>".encode())
        assert b"***" in scrubbed
        assert not planter.found_in(scrubbed)


def test_a_quotation_that_is_cut_within_a_secret_shows_none_of_it():
    secret = "".join(f"part{number}." for number in range(50))
    secrets = Secrets({secret: ""})
    assert secrets.console(f"{secret} failed".encode(), last=40) == b"*** failed"
    assert secrets.message(f"after printing {secret[:120]!r}.") == "after printing '***'."
    assert secrets.message(f"after printing {secret[-120:]!r}.") == "after printing '***'."


def test_each_line_of_a_secret_goes_and_so_do_secrets_that_overlap():
    secrets = Secrets({"first line\nsecond line\n": "", "abcdef": "", "defghi": ""})
    assert secrets.console(b"first line\r\nsecond line\r\n<abcdefghi>") == b"***\r\n***\r\n<***>"


@pytest.mark.parametrize(
    "line", ["91234 12345 0.1234 1234.5", "@labd stop a ops=1234 t=1234", "@labd value size 1234 B", "stable"]
)
def test_a_short_secret_alters_no_other_number_or_word(line):
    assert Secrets({"1234": "", "ab": "", '"': ""}).console(line.encode()) == line.encode()


@pytest.mark.parametrize(
    ("name", "typed", "is_scrubbed"),
    [
        ("wifi_psk", "x", True),
        ("db_auth", "abc", True),
        ("door", "${PIN}", True),
        ("arch", "${PIN}", True),
        ("anything", "sunshine", True),
        ("anything", "it's", True),
        ("threads", "4", False),
        ("key_size", "256", False),
        ("board", "zedboard", False),
        ("listed", "chacha20-poly1305", False),
        ("listed", "${PIN}", False),
    ],
)
def test_which_variables_are_scrubbed(name, typed, is_scrubbed):
    value = typed.replace("${PIN}", "7")
    secrets = secrets_of({"vars": {name: typed}, "public_vars": ["listed"]}, {"PIN": "7"})
    assert secrets.console(f"<{value}>".encode()).decode() == ("<***>" if is_scrubbed else f"<{value}>")


def test_a_message_keeps_what_it_needs_of_a_command_and_none_of_its_logins():
    command = "curl --fail -u me:pw -H 'Authorization: Bearer abc' --password=x1 -o /dev/null ${METER}/power"
    secrets = secrets_of({"instruments": {"wall": {"run": command}}}, {"METER": "http://meter.example.org"})
    assert secrets.message("+ curl --fail -u me:pw -H Authorization: Bearer abc --password=x1 -o /dev/null") == (
        "+ curl --fail -u *** -H Authorization: *** *** --password=*** -o /dev/null"
    )
    snmp = secrets_of({"instruments": {"wall": {"run": "query -pOpensesame -c privatecommunity"}}}, {})
    assert snmp.message("bad: -pOpensesame -c privatecommunity") == "bad: -p*** -c ***"
    assert secrets.message("http://meter.example.org is away") == "${METER} is away"
