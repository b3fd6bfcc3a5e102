"""A client asks again when a reply is lost, after the daemon has done the work."""

import requests

import labd
from labd.api.runs.remote import RemoteRuns
from tests.rigs.daemon import TOKEN


def test_a_note_whose_reply_is_lost_is_stored_once(served, tmp_path, monkeypatch):
    monkeypatch.setenv("LABD_TOKEN", TOKEN)
    (log := tmp_path / "power.csv").write_text("time (s),power (W)\n0,2\n1,2\n2,2\n")
    run, sent, request = labd.import_log(log, url=served.url), [], requests.Session.request

    def losing_the_first_note_s_reply(session, method, url, **options):
        reply = request(session, method, url, **options)
        if url.endswith("/notes"):
            sent.append(url)
            if len(sent) == 1:
                raise requests.ReadTimeout
        return reply

    monkeypatch.setattr(requests.Session, "request", losing_the_first_note_s_reply)
    for text in "The fan was on.", "The fan was off.", "The fan was on.":
        RemoteRuns(served.url).note("last", text)
    assert len(sent) == 4
    notes = served.json(f"/api/runs/{run.id}")["notes"]
    assert [note["text"] for note in notes] == ["The fan was on.", "The fan was off.", "The fan was on."]
