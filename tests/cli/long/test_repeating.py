"""`batch` and `ops_variable` on an emulated meter that averages over 100 ms. The board's own books are the truth."""

from statistics import fmean

import pytest

from labd.virtual.board import Board
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator


@pytest.fixture
def board(user):
    with Board(watts=(1, 11)) as board, PowerSpyEmulator(board, noise_w=0.005, jitter_s=0.002) as meter:
        user.env |= board.env
        user.write_lab(instruments={"wall": {"driver": "powerspy2", "port": meter.port, "interval": "100ms"}})
        yield board


def test_measure_batches_a_command_of_20_ms_but_not_one_that_cannot_be_repeated(user, board):
    run = user.json("measure", "labd-load 4 0.02", "mkdir x; labd-load 2 0.3", "--repeat=1", "--baseline=1W")
    batched, alone = run["summary"]
    calls, (first,) = ([load.net_joules for load in board.loads if load.cores == cores] for cores in (4, 2))
    assert batched["net_energy_j"]["mean"] == pytest.approx(fmean(calls[-batched["batch"] :]), rel=0.03)
    assert alone["net_energy_j"]["mean"] == pytest.approx(first, rel=0.05)
    assert {trial.get("not_batched") for trial in run["trials"]} == {None, "it failed when it was repeated"}
    assert user.json("analyze", "last")["summary"] == run["summary"]


def test_a_slope_leaves_start_up_out(user, board):
    command = 'labd-load 4 $(awk "BEGIN {print (2 + 0.002 * $N) / 10}")'
    (row,) = user.run(run=command, ops_variable="N", baseline="1W", timeout="2s")["summary"]
    assert row["energy_per_op_j"]["mean"] == pytest.approx(0.002, rel=0.03)
    assert row["fixed_energy_j"]["mean"] == pytest.approx(2, rel=0.1)
