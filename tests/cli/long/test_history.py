import requests
from junitparser import JUnitXml

from tests.rigs.daemon import READ_TOKEN, daemon
from tests.store.test_history import Lab


def test_the_command_and_the_daemon_agree(user):
    lab = Lab(user.folder)
    for commit, joules in zip(["a", "b", "c", "$d^ <&"], [2, 2, 2, 1], strict=True):
        lab.run(commit, joules, matrix={"size": [1, 2]}, is_real=False)
    command = "history", "made-up", "--by=commit", "--cell=size=2", "--tag=branch=main", "--fail-below=5%"
    printed = user.labd(*command, "--plot=out/h.svg", "--junit=h.xml", "--markdown=h.md", status=3).stdout
    assert "step -50." in printed or "step -49." in printed
    assert "Simulated" in printed
    assert "Steps at $d^ &lt;&amp;." in (user.folder / "out/h.svg").read_text()
    assert JUnitXml.fromfile(str(user.folder / "h.xml")).failures == 1
    assert "shows a fall of over 5" in (user.folder / "h.md").read_text()

    found = user.json(*command, status=3)
    with daemon(user) as served:
        assert user.json(*command, f"--url={served.url}", status=3) == found
        query = {"name": "made-up", "by": "commit", "cell.size": 2, "tag.branch": "main", "fail_below": "5%"}
        reader = {"Authorization": f"Bearer {READ_TOKEN}"}
        assert requests.get(f"{served.url}/api/history", query, headers=reader, timeout=60).json() == found
        assert served.json("/api/history")["choices"]["names"] == ["made-up"]
        assert served.get("/api/history?fail_abov=5%25").status_code == 422
        assert served.get("/api/history?name=other").status_code == 404
