"""What the released commit stored, printed and promised over HTTP still holds.

The folder `6c9402e` has a store that it wrote, its JSON, its exports' columns and its OpenAPI schema. The runs are
simulated or made up, and the facts about the host were taken out.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.command import upgrade
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, select

import labd
from labd.model.records import METHOD
from labd.service.app import create_app
from labd.store.database import parse_address
from labd.store.schema import VERSION_TABLE, metadata
from tests.rigs.daemon import daemon
from tests.rigs.needs import ROOT

FROZEN = Path(__file__).with_name("6c9402e")
PRINTED = json.loads((FROZEN / "printed.json").read_text())


@pytest.fixture
def owner(user):
    """Of that store, and of the files that it was made from."""
    shutil.copytree(FROZEN, user.folder, dirs_exist_ok=True)
    user.store.write_bytes(gzip.decompress((FROZEN / "labd.db.gz").read_bytes()))
    return user


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*path, key))
    else:
        yield path, value


@pytest.mark.parametrize("command", ["list", "show 1", "show 2", "show 3", "show 4", "check experiment.yaml"])
def test_every_key_keeps_its_value_and_its_type(owner, command):
    now = dict(leaves(owner.json(*command.split())))
    for path, then in leaves(PRINTED[command]):
        assert type(now[path]) is type(then), path
        assert now[path] == (pytest.approx(then, rel=1e-12) if isinstance(then, float) else then), path


@pytest.mark.parametrize("command", [each for each in PRINTED if each.startswith(("compare", "energy", "report"))])
def test_what_is_worked_out_anew_keeps_its_keys(owner, command):
    def keys(printed):
        return {path[:end] for path, _ in leaves(printed) for end in range(len(path) + 1) if "advice" not in path}

    named = {path for path in keys(PRINTED[command]) if path and isinstance(path[-1], str)}
    assert named - keys(owner.json(*command.split())) == set()


def test_an_export_keeps_its_columns(owner):
    owner.labd("export", "1", "-o", "out", "--format=csv")
    for name, header in json.loads((FROZEN / "columns.json").read_text()).items():
        now = (owner.folder / "out" / name).read_text().splitlines()[0]
        assert set(header.split(",")) <= set(now.split(",")), name


def typed_keys(api, schema, path):
    schema = api["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    inner = [(each, path) for each in schema.get("anyOf", ())]
    inner += [(each, (*path, key)) for key, each in schema.get("properties", {}).items()]
    inner += [(schema.get(key), (*path, "*")) for key in ("items", "additionalProperties")]
    if "type" in schema:
        yield (*path, schema["type"])
    for each, place in inner:
        if isinstance(each, dict):
            yield from typed_keys(api, each, place)


def promises(api):
    """Each route's parameters, and each key of its request and its replies, with the types that it may have."""
    for route, methods in api["paths"].items():
        for method, operation in methods.items():
            yield from ((route, method, "?", each["name"]) for each in operation.get("parameters", ()))
            for status, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
                for kind, content in body.get("content", {}).items():
                    yield from typed_keys(api, content.get("schema", {}), (route, method, status, kind))


def test_the_openapi_schema_promises_what_it_did():
    then = set(promises(json.loads((FROZEN / "openapi.json").read_text())))
    assert len(then) > 1000
    now = set(promises(create_app(None, None).openapi()))
    # An object whose keys were left open may name them.
    assert then - now - {(*path[:-2], "*", path[-1]) for path in now} == set()


# Run 3 is six spans of 90 J that rise and fall, on a meter that averages and does not say so. It was stored as 113.5 J.
def net_energy(run):
    return run["summary"][0]["net_energy_j"]["mean"]


def test_an_older_run_stays_as_it_is_until_it_is_saved_anew(owner):
    assert '"labd analyze 3 --save" corrects them' in owner.labd("show", "3").stdout
    again = owner.json("analyze", "3")
    assert (net_energy(again), again["method"]) == (pytest.approx(90, rel=0.01), METHOD)
    stored = owner.json("show", "3")
    assert (net_energy(stored), stored["method"]) == (pytest.approx(113.5, abs=0.1), 1)
    assert "own baseline" in owner.labd("analyze", "3", "--save", "--baseline=none", status=2).stderr

    saved = owner.json("analyze", "3", "--save")
    assert (saved["spans"], saved["method"]) == (again["spans"], METHOD)
    assert owner.json("show", "3") == saved
    assert "method has changed" not in owner.labd("show", "3").stdout


def test_a_comparison_works_an_older_run_out_again(owner):
    with daemon(owner) as server:
        for source in (f"--db=sqlite:///{owner.store}", f"--url={server.url}"):
            found = owner.json("compare", "4", "3", "--fail-above=2%", source)
            assert found["comparisons"][0]["ratio"] == pytest.approx(1, abs=0.01)
            assert sum("worked out again" in warning for warning in found["warnings"]) == 2
        assert owner.json("show", "3")["method"] == 1
        assert owner.json("analyze", "3", "--save", f"--url={server.url}") == owner.json("show", "3")
    assert labd.load(4, db=owner.env["LABD_DB"]).analyze(save=True).document == owner.json("show", "4")
    assert [run["method"] for run in owner.json("list")] == [METHOD, METHOD, 1, 1]


def test_an_older_run_has_a_history_that_follows_its_analysis(owner):
    def history():
        return labd.history("power", metric="net_energy_j", db=owner.env["LABD_DB"])

    assert [*history().points["mean"]] == [pytest.approx(net_energy(PRINTED["show 3"]))]
    assert "labd analyze 3 --save" in history().warnings[0]
    labd.load(3, db=owner.env["LABD_DB"]).analyze(save=True)
    assert [*history().points["mean"]] == [pytest.approx(90, rel=0.01)]
    assert not any("--save" in warning for warning in history().warnings)


def test_an_older_run_that_is_resumed_has_one_method(owner):
    resumed = owner.json("resume", "2", status=1)
    assert resumed["method"] == METHOD
    assert resumed["spans"] == owner.json("analyze", "2")["spans"]
    assert any("worked out again" in warning for warning in resumed["warnings"])


def test_the_same_rows_in_postgresql_are_migrated_whole(owner, postgresql_server):
    address = postgresql_server.new_database()
    source, target, tables = create_engine(owner.env["LABD_DB"]), create_engine(parse_address(address)), MetaData()
    with source.connect() as reading, target.begin() as writing:
        config = Config(attributes={"connection": writing, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(ROOT / "migrations"))
        upgrade(config, "0001")
        tables.reflect(writing, only=lambda name, _: name != VERSION_TABLE)
        for table in tables.sorted_tables:
            columns = (metadata.tables[table.name].c[column.name] for column in table.c)
            if rows := reading.execute(select(*columns)).mappings().all():
                writing.execute(table.insert(), [dict(row) for row in rows])
        writing.exec_driver_sql("SELECT setval('events_id_seq', 1000)")
    target.dispose()
    for run in "1234":
        assert owner.json("show", run, "--db", address) == owner.json("show", run)
    assert labd.history("parts", db=address).document == labd.history("parts", db=owner.env["LABD_DB"]).document
    assert owner.json("analyze", "1", "--save", "--db", address)["spans"] == owner.json("analyze", "1")["spans"]
    discarded = owner.json(
        "discard", "1", "--trial", PRINTED["show 1"]["spans"][0]["trial"], "--reason=odd", "--db", address
    )
    assert (discarded["discarded_trials"], len(discarded["sittings"])) == (1, 1)


def test_an_older_export_opens_whole_and_is_not_changed(owner):
    with closing(sqlite3.connect(owner.store)) as store, closing(sqlite3.connect(owner.folder / "run.db")) as export:
        store.backup(export)
        export.executescript("PRAGMA journal_mode=DELETE; PRAGMA foreign_keys=ON; DELETE FROM runs WHERE id != 1")
    before = (owner.folder / "run.db").read_bytes()
    now = owner.json("show", "run.db")
    assert now == owner.json("show", "1")
    assert {(each["sitting"], each["discarded"]) for each in now["trials"]} == {(1, None)}
    assert (owner.folder / "run.db").read_bytes() == before
