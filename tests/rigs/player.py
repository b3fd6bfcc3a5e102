"""A device that draws a given shape of power between its markers, for emulated meters to read."""

import os
import threading
import time
from contextlib import contextmanager

import numpy as np

from labd.model import clock


class Player:
    """`shapes` are watts above idle, evenly spaced from the start of a span to its end."""

    def __init__(self, folder, idle_w, shapes):
        self.idle_w, self._shapes = idle_w, shapes
        self._asked, self._done = folder / "play", folder / "played"
        self._played = []
        self.joules = []

    def command(self, shape, seconds):
        work = f"echo {shape} {seconds} > {self._asked}; read _ < {self._done}"
        return f"echo '@labd start work'; {work}; echo '@labd stop work'"

    def power(self, at):
        for start, end, watts, _ in self._played[-2:]:
            if start <= at < end:
                return self.idle_w + float(watts[(at - start) * len(watts) // (end - start)])
        return self.idle_w

    def energy(self, start, end):
        joules = self.idle_w * (end - start) / clock.SECOND
        for began, ended, _, drawn in self._played[-2:]:
            shares = (np.array([start, end]) - began) / (ended - began)
            joules += float(np.ptp(np.interp(shares, np.linspace(0, 1, len(drawn)), drawn)))
        return joules

    def temperature(self, at):
        return 25.0

    @contextmanager
    def playing(self):
        for pipe in (self._asked, self._done):
            os.mkfifo(pipe)
        with (
            os.fdopen(os.open(self._asked, os.O_RDWR)) as asked,
            os.fdopen(os.open(self._done, os.O_RDWR), "w") as done,
        ):
            thread = threading.Thread(target=self._serve, args=(asked, done))
            thread.start()
            try:
                yield self
            finally:
                self._asked.write_text("\n")
                thread.join()

    def _serve(self, asked, done):
        while words := asked.readline().split():
            watts, seconds, start = np.asarray(self._shapes[words[0]]), float(words[1]), clock.now()
            drawn = np.append(0, watts.cumsum()) * seconds / len(watts)
            self._played.append((start, start + clock.nanoseconds(seconds), watts, drawn))
            self.joules.append(float(drawn[-1]))
            time.sleep(seconds)
            print(file=done, flush=True)
