import pytest

from tests.rigs.browser import Tab, chromium
from tests.rigs.daemon import daemon
from tests.rigs.user import User


# By module: while playwright runs, its thread cannot start another event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with daemon(User(tmp_path_factory.mktemp("dashboard"))) as client:
        yield client


@pytest.fixture
def tab(browser, served):
    with Tab(browser, served.url) as opened:
        yield opened
        assert opened.outside_requests() == []
