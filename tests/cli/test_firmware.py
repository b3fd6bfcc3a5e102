"""Boards with no shell. The board here is a thread on a pseudo-terminal; tests/studies has real firmware in QEMU."""

import os
import select
import threading
import tty

import pytest


class Board:
    """Boots when `reset` appears in its folder, and answers a line. Its image is the number of operations."""

    def __init__(self, folder):
        self.folder, self.lines, self.works_at_boot = folder, [], False
        self._own, self._port = os.openpty()
        tty.setraw(self._port)
        self.device = {
            "serial": {"port": os.ttyname(self._port), "shell": False},
            "flash": 'cp "$file" image; cat "$file" >>flashed; touch reset',
            "reset": "touch reset",
            "cycle_rate": "2 MHz",
        }
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._live)
        self._thread.start()

    def _live(self):
        typed = b""
        while not self._stop.is_set():
            if select.select([self._own], [], [], 0.02)[0]:
                *lines, typed = (typed + os.read(self._own, 1000)).split(b"\n")
                for line in lines:
                    self.lines.append(line.decode())
                    self._work() if line != b"hang" else os.write(self._own, b"HardFault\r\n")
            if (self.folder / "reset").exists():
                (self.folder / "reset").unlink()
                os.write(self._own, b"booted\r\n")
                if self.works_at_boot:
                    self._work()

    def _work(self):
        ops = (self.folder / "image").read_text()
        os.write(self._own, f"@labd start w\r\n@labd value c 500 cycles\r\n@labd stop w ops={ops}\r\ndone\r\n".encode())

    def close(self):
        self._stop.set()
        self._thread.join()
        os.close(self._own)
        os.close(self._port)


@pytest.fixture
def board(user):
    board = Board(user.folder)
    user.write_lab(board.device)
    for image in "78":
        (user.folder / f"{image}.bin").write_text(image)
    yield board
    board.close()


def test_an_image_is_flashed_when_it_differs_and_the_line_is_filled_in(user, board):
    keys = {"matrix": {"image": [7, 8]}, "order": "listed", "repeat": 2, "upload": "$image.bin", "until": "^done"}
    run = user.run(run="go $image; $$HOME", **keys)
    assert board.lines == ["go 7; $HOME"] * 2 + ["go 8; $HOME"] * 2
    assert (user.folder / "flashed").read_text() == "78"
    assert [span["ops"] for span in run["spans"]] == [7, 7, 8, 8]
    assert run["summary"][0]["values"]["c"]["mean"] == pytest.approx(500 / 2e6)


def test_with_no_line_the_board_is_reset(user, board):
    board.works_at_boot = True
    run = user.run(upload="7.bin", until="^done", repeat=2)
    assert [span["ops"] for span in run["spans"]] == [7, 7]
    assert not board.lines


def test_a_board_that_hangs_fails_its_trial_and_the_next_goes_on(user, board):
    keys = {"matrix": {"line": ["hang", "go"]}, "order": "listed", "upload": "7.bin", "until": "^done"}
    hung, fine = user.run(run="$line", timeout="3s", status=1, **keys)["trials"]
    assert "`until` was not reached in 3 s" in hung["error"]
    assert "HardFault" in hung["error"]
    assert fine["status"] == "done"


def test_a_failed_flash_shows_what_the_tool_said(user, board):
    user.write_lab(board.device | {"flash": "echo no probe found; exit 2"})
    (trial,) = user.run(upload="7.bin", until="^done", retries=0, status=1)["trials"]
    assert "flash: the command failed with exit status 2" in trial["error"]
    assert "no probe found" in trial["error"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"run": "go"}, "until: firmware does not exit"),
        ({"until": "done", "setup": "x"}, "setup: the device has no shell"),
        ({"until": "done", "upload": ["7.bin", "8.bin"]}, "firmware takes one file"),
        ({"until": "done", "run": "go $size"}, 'needs the variable "size"'),
        ({"until": "done", "run": "go $x", "vars": {"x": "1\nerase"}}, "holds a line break"),
        ({"until": "done", "flash": "rm -r ~"}, 'unknown key "flash"'),
    ],
)
def test_what_firmware_cannot_do_is_refused(user, board, keys, cause):
    user.write_experiment(**keys)
    assert cause in user.labd("check", "experiment.yaml", status=2).stderr


def test_a_qemu_that_does_not_start_says_why(user):
    user.write_lab({"qemu": "no-such-qemu -M virt"})
    run = user.run(run="true", status=1)
    assert run["simulated"]
    assert "qemu: it ended with exit status 127" in run["error"]
    assert "no-such-qemu" in run["error"]
