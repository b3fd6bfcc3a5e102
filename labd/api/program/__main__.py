"""The courier's process, which `labd.api.program.line` starts."""

import json
import sys

from labd.host.garbage_collection import loading_for_good
from labd.runner.process.start import runner_loading

if __name__ == "__main__":
    # Unbuffered, so that the lines which follow stay for the courier.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as line:
        order = json.loads(line.readline())
    with runner_loading(wanted=not order["url"]):
        with loading_for_good():
            from labd.api.program.courier import main

        main(order)
