import pytest

from tests.rigs.switched import switched_board


@pytest.fixture
def board(user):
    with switched_board() as switched:
        user.write_lab({}, {"wall": {"driver": "powerspy2", "port": switched.port, "interval": 0.1}})
        yield switched


@pytest.fixture
def here(user, board):
    """The keywords with which labd.record finds the board."""
    return {"bench": user.bench, "lab": user.folder / "lab.yaml", "db": user.env["LABD_DB"]}
