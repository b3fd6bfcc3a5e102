"""The plug-in with shared fixtures, late markers, and tests that end early."""

from tests.api.test_pytest_plugin import run_pytest

CONFTEST = """
import time, pytest

def pytest_collection_modifyitems(items):
    items[0].add_marker(pytest.mark.labd_budget(duration_s="1 ms"))

@pytest.fixture(scope="session")
def send(labd_bench):
    with labd_bench.span("boot"):
        time.sleep(0.1)
    yield labd_bench.span("send")(lambda: time.sleep(0.1))
    with labd_bench.span("halt"):
        time.sleep(0.1)
"""
TESTS = """
import time, pytest

def test_marked(): time.sleep(0.1)

def test_failing(send, labd_bench):
    send()
    labd_bench.baseline("1 W")
    pytest.fail("no")

def test_asking(request):
    request.getfixturevalue("send")()

def test_stopped(labd_bench): raise KeyboardInterrupt
"""


def test_each_span_has_its_own_test_and_idle_power(user):
    (user.folder / "conftest.py").write_text(CONFTEST)
    (user.folder / "test_it.py").write_text(TESTS)
    said = run_pytest(user, "--labd-bench=virtual-sensor", "--labd-baseline=9uW").stdout
    assert "2 failed, 1 passed" in said and "Budget exceeded: duration_s" in said
    assert "test_it.py::test_failing  send" in said
    run = user.json("show", "1")
    assert [(span["params"]["test"].removeprefix("test_it.py::"), span["name"]) for span in run["spans"]] == [
        ("test_marked", "test"),
        ("send", "boot"),
        ("test_failing", "send"),
        ("test_asking", "send"),
        ("send", "halt"),
    ]
    assert (run["status"], {round(span["idle_power_w"], 9) for span in run["spans"]}) == ("interrupted", {9e-6})
