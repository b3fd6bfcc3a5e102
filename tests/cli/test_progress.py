"""The display that follows a run."""

import subprocess
import sys

CTRL_C_IN_A_FINALIZER = """
import signal, time
from labd.cli.progress import ProgressDisplay

class Connection:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with ProgressDisplay():
        Connection()
        for _ in range(200):
            time.sleep(0.1)
except KeyboardInterrupt:
    print("stopped")
"""


def test_a_ctrl_c_that_lands_in_a_finalizer_still_stops_the_run():
    done = subprocess.run([sys.executable, "-c", CTRL_C_IN_A_FINALIZER], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stopped\n", "")
