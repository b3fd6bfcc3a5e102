import pytest

from tests.rigs.wine import WindowsUser, wine_server


@pytest.fixture(scope="session")
def wine():
    with wine_server():
        yield


@pytest.fixture
def user(wine, tmp_path):
    someone = WindowsUser(tmp_path)
    yield someone
    for process in someone.started:
        process.kill()
