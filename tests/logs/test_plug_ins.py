"""Formats in outside packages: the manual's example, and broken ones."""

import sys
import tomllib

import pytest
from pytest import approx

from tests.docs.manual import examples
from tests.logs.made_up import JOULES, RAMP, plain, table
from tests.rigs.needs import ROOT

FILES = {each.file_name: each.text for each in examples(pages=[ROOT / "docs/formats.md"])}
SOURCE = FILES["acme_format.py"]
LOG = table("ACME logger 2.1", lambda t, w: f"[{t * 1000:.0f}] draw={w * 1000:.0f}")


def install(site, source=SOURCE, **more):
    """As pip would leave the package."""
    entries = tomllib.loads(FILES["pyproject.toml"])["project"]["entry-points"]
    (about := site / "acme_format-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-format\nVersion: 1.0\n")
    ((group, own),) = entries.items()
    (about / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{a} = {b}\n" for a, b in (own | more).items()))
    (site / "acme_format.py").write_text(source)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site"
    sys.modules.pop("acme_format", None)


def test_the_manuals_format_serves_both_commands(user):
    install(user.folder / "site")
    user.env["PYTHONPATH"] = str(user.folder / "site")
    (user.folder / "meter.log").write_text(FILES["meter.log"])
    (user.folder / "ramp.log").write_text(LOG)
    spans = user.json("energy", "meter.log", "ramp.log")
    assert [(each["format"], each["gross_energy_j"], each["warnings"]) for each in spans] == [
        ("ACME logger", approx(3), []),
        ("ACME logger", approx(JOULES), []),
    ]
    (span,) = user.json("import", "ramp.log")["spans"]
    assert (span["gross_energy_j"], span["flags"]) == (approx(JOULES), ["no-baseline"])


def test_damaged_rows_are_flagged_and_unused_options_named(site, folder):
    install(site)
    assert folder.joules(LOG.replace("draw=4000", "draw=4?00"), flags=["gap"]) == approx(JOULES)
    assert folder.joules(LOG + "[40500] draw=6", flags=["cut-off"]) == approx(JOULES)
    assert folder.joules(LOG.replace("\n", "\r\n").encode("utf-8-sig")) == approx(JOULES)
    assert folder.span(LOG, power="2")["warnings"] == ["--power is not used, since this format does not take it."]
    assert folder.span(plain())["format"] == "table"


@pytest.mark.parametrize(
    "source",
    [
        "import absent",
        "def (",
        "raise SystemExit('no licence')",
        "",
        "AcmeLog = 3",
        SOURCE.replace("def read", "def raed"),
        SOURCE.replace("file.head", "file.haed"),
    ],
    ids=["import", "syntax", "exit", "no class", "not a class", "no read", "recognises"],
)
def test_a_broken_format_is_named_and_other_logs_are_still_read(site, folder, source):
    install(site, source)
    span, words = folder.span(plain()), 'The format "acme" is broken'
    assert span["gross_energy_j"] == approx(JOULES)
    assert words in span["warnings"][0]
    assert words in folder.refusal(LOG)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("return LogContents", "LogContents"),
        ('"instant"', '"average"'),
        ("file.rows(parse)", "[(0, 1), (1, 1)]"),
        ("/ 1000\n", "/ 1000 if int(found[1]) < 9000 else {}[0]\n"),
    ],
)
def test_a_format_that_fails_on_its_file_is_blamed(site, folder, good, bad):
    install(site, SOURCE.replace(good, bad))
    assert 'log.csv: the format "ACME logger" (acme_format) failed on it' in folder.refusal(LOG)


def test_a_format_refuses_a_file_in_its_own_words(site, folder):
    install(site, SOURCE.replace("used = [", "raise ValueError('Log with -v.')\n        used = ["))
    assert folder.refusal(LOG).endswith("log.csv: Log with -v.")


def test_of_several_that_recognise_a_file_the_first_outside_one_reads_it(site, folder):
    install(site, SOURCE + "\nclass Zeta(AcmeLog):\n    title = 'Zeta'\n", zeta="acme_format:Zeta")
    span = folder.span(LOG + "#d,-,18,125,1203" + ",0" * 16 + ";\n")
    assert (span["format"], span["samples"]) == ("ACME logger", len(RAMP))
    assert span["warnings"] == [
        f'It is read as "ACME logger", though the format "{other}" recognises it too.'
        for other in ("Zeta", "Watts Up?")
    ]
