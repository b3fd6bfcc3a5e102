"""A comparison and its files through a daemon."""

from xml.etree import ElementTree

import pytest
from junitparser import JUnitXml

import labd
from tests.rigs.daemon import READ_TOKEN, TOKEN


def test_the_routes_give_what_the_command_prints(served, owner, monkeypatch):
    monkeypatch.setenv("LABD_TOKEN", TOKEN)
    keys = {"name": "rates", "bench": owner.bench, "matrix": {"n": range(1, 3)}, "repeat": 2}
    keys["run"] = "echo @labd value rate $((n * speed))"
    first = labd.run(keys | {"vars": {"speed": 100}}, tags={"build": "old"}, url=served.url)
    assert [entry["values"]["rate"]["mean"] for entry in first.document["summary"]] == [100, 200]
    owner.write("rates.yaml", keys | {"matrix": {"n": [1, 2]}, "vars": {"speed": 50}, "budgets": {"values.rate": 75}})
    url = f"--url={served.url}"
    owner.labd("submit", "rates.yaml", "--follow", "--tag=build=new", "--junit=rates.xml", url, status=3)
    written = JUnitXml.fromfile(str(owner.folder / "rates.xml"))
    assert (written.tests, written.failures, written.errors) == (3, 1, 0)

    def get(path="", **changes):
        query = {"runs": "last:name=rates,build=old,last", "by": "build", "metric": "values.rate", "fail_below": "5%"}
        headers = {"Authorization": f"Bearer {READ_TOKEN}"}
        return served.get(f"/api/compare{path}", params=query | changes, headers=headers)

    words = "compare", first.id, "last", "--by=build", "--metric=values.rate", "--fail-below=5%", url
    found = get().json()
    assert found == owner.json(*words, status=3)
    assert (found["gate"], [each["ratio"] for each in found["comparisons"]]) == ("regression", pytest.approx([0.5] * 2))
    rounded, printed = get("/table").json(), owner.labd(*words, status=3).stdout
    cells = [cell for column in rounded["tables"][0]["columns"] for cell in column["cells"]]
    assert all(text in printed for text in (rounded["title"], *cells, *rounded["notes"]))
    assert rounded["verdict"] == "Failed: a fall of over 5 % in 2 of 2 cells."
    assert "rate, as a ratio to old" in "".join(ElementTree.fromstring(get("/figure").content).itertext())

    bad = [{"runs": "999999"}, {"runs": "/tmp/run.db"}, {"runs": ""}, {"fail_below": "5"}, {"by": "nothing"}]
    assert [get(**each).status_code for each in bad] == [404, 422, 422, 422, 422]
    assert get("/figure", part=2).status_code == 404
