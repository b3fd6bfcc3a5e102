"""Short operations through `labd run`, with markers that the host stamps as they arrive."""

import pytest

from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from tests.cli.test_energy import LIKE_A_REAL_METER
from tests.rigs.train import staged_train


def test_operations_of_5_and_12_ms_mixed_at_random_for_20_s(user):
    player, command = staged_train(user.folder, {"aes": (5, 4.0), "sha": (12, 1.0)}, 2350, 0.001, timed=False)
    with player.playing(), PowerSpyEmulator(player, **LIKE_A_REAL_METER) as wall:
        user.write_lab(None, {"wall": {"driver": "powerspy2", "port": wall.port, "interval": "100ms"}})
        run = user.run(run=command)
    print(user.labd("show", "last").stdout)
    assert {row["rule"] for row in run["summary"]} == {"pooled"}
    found = {row["name"]: row["energy_per_op_j"]["mean"] for row in run["summary"]}
    assert found == pytest.approx({"aes": 0.020, "sha": 0.012}, rel=0.03)
    assert user.json("analyze", "last") == run
