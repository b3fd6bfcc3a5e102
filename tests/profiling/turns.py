"""Does what turns.c does, between markers, beside a thread that only waits and one that has ended."""

import os
import random
import sys
import threading
import time


def draw(watts):
    os.write(log, b"%d %d %d\n" % (time.clock_gettime_ns(time.CLOCK_BOOTTIME), watts, time.thread_time_ns()))


def hot(end):
    draw(4)
    while time.monotonic() < end:
        pass


def cool(end):
    draw(1)
    while time.monotonic() < end:
        pass


def only_waits():
    time.sleep(1000)


def ends_early():
    end = time.monotonic() + 0.05
    while time.monotonic() < end:
        pass


def main(end):
    while time.monotonic() < end:
        for function in (hot, cool):
            function(time.monotonic() + random.uniform(0.005, 0.045))
    draw(0)


if __name__ == "__main__":
    random.seed(1)
    log = os.open("turns.log", os.O_WRONLY | os.O_APPEND)
    threading.Thread(target=only_waits, daemon=True).start()
    time.sleep(0.3)
    threading.Thread(target=ends_early).start()
    time.sleep(0.3)
    print("@labd start work", flush=True)
    main(time.monotonic() + float(sys.argv[1]))
    print("@labd stop work", flush=True)
