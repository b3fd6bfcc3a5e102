"""What the released commit stored, printed and promised over HTTP still holds.

The folder `6c9402e` has a store that it wrote, its JSON, its exports' columns and its OpenAPI schema. The runs are
simulated or made up, and the facts about the host were taken out.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from labd.service.app import create_app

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
