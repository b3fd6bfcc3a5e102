import base64
from contextlib import nullcontext

from tests.rigs.daemon import READ_TOKEN, daemon


def test_a_run_is_extended_annotated_and_rerun_through_a_daemon(user):
    user.write_lab()
    for name in "ab":
        (user.folder / f"{name}.txt").write_text(f"text of {name}\n")
    user.write_experiment(matrix={"input": ["a"]}, upload=["$input.txt"], run="cat $input.txt", repeat=2, warmup=1)
    with daemon(user, "--local") as served:
        url = f"--url={served.url}"
        user.labd("run", "experiment.yaml", url)
        extended = user.json("extend", "1", "--set=input=b", "--repeat=1", url)
        assert [(each["params"]["input"], each["n"]) for each in extended["summary"]] == [("a", 3), ("b", 3)]
        retried = served.post("/api/runs/1/extend", json={"set": {"input": ["b"]}, "repeat": 1, "sitting": 2})
        edited = served.post(
            "/api/runs/1/extend", json={"repeat": 1, "files": {"a.txt": base64.b64encode(b"?").decode()}}
        )
        assert (retried.status_code, edited.status_code) == (202, 409)
        assert served.json("/api/runs/1") == extended

        for route in ("extend", "rerun", "discard", "notes", "tags"):
            reply = served.post(f"/api/runs/1/{route}", json={}, headers={"Authorization": f"Bearer {READ_TOKEN}"})
            assert reply.status_code == 403
        assert user.json("discard", "1", "--trial=2", "--reason=<b>odd</b>", url)["summary"][0]["n"] == 2
        assert served.post("/api/runs/1/notes", json={"text": "warm room"}).ok
        assert served.post("/api/runs/1/tags", json={"tags": {"paper": "v2"}}).json()["tags"] == {"paper": "v2"}
        notes = " ".join(served.json("/api/runs/1/table")["notes"])
        assert '1 trial discarded, and not counted: trial 2, "<b>odd</b>"' in notes
        assert "warm room" in notes

        (user.folder / "b.txt").write_text("edited\n")
        again = served.finished(served.post("/api/runs/1/rerun").json()["id"])
        assert ([each["n"] for each in again["summary"]], again["tags"]) == ([3, 3], {"rerun_of": "1"})
        assert "text of b" in served.get("/api/runs/2/console").text


def test_a_sitting_that_cannot_be_finished_is_withdrawn_and_the_run_is_as_it_was(user, address):
    user.env["LABD_DB"], is_served = address, address.startswith("postgresql")
    user.write_lab()
    for name in "a", "b", "typo":
        (user.folder / f"{name}.txt").write_text(f"text of {name}\n")
    command = "cat $input.txt; test $input != typo"
    user.write_experiment(matrix={"input": ["a"]}, upload=["$input.txt"], run=command, repeat=2, warmup=1, retries=0)
    with daemon(user, "--local") if is_served else nullcontext() as served:
        url = [f"--url={served.url}"] if served else []
        before = user.json("run", "experiment.yaml", *url)
        assert "no later sitting" in user.labd("extend", "1", "--undo", *url, status=2).stderr
        assert (
            "labd extend 1 --undo" in user.labd("extend", "1", "--set=input=typo", "--repeat=1", *url, status=1).stderr
        )
        assert "labd extend 1 --undo" in user.labd("extend", "1", "--repeat=1", *url, status=2).stderr
        assert "Give it alone" in user.labd("extend", "1", "--undo", "--repeat=1", *url, status=2).stderr

        after = user.json("extend", "1", "--undo", *url)
        (note,) = after["notes"]
        assert note["text"].startswith("An unfinished sitting that added input=typo and 1 repetition was withdrawn")
        assert {key for key in before if before[key] != after[key]} <= {"notes", "ended_at", "took_s"}
        assert 0 < after["took_s"] <= before["took_s"]

        extended = user.json("extend", "1", "--set=input=b", *url)
        assert [(each["params"]["input"], each["n"]) for each in extended["summary"]] == [("a", 2), ("b", 2)]
        assert [each["added"] for each in extended["sittings"]] == [{}, {"input": ["b"]}]
        assert "no later sitting" in user.labd("extend", "1", "--undo", *url, status=2).stderr
        assert [each["n"] for each in user.json("rerun", "1", *url)["summary"]] == [2, 2]
