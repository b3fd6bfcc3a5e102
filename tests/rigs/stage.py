"""A bench whose workload can cue faults, on a slow or a fast emulated meter. Its true energies are known."""

import os
import threading
import time
from contextlib import ExitStack, contextmanager

import psutil

from labd.model import clock
from labd.virtual.emulators.lindy import LindyEmulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.timeline import PowerTimeline

WATTS = {"slow": (100.0, 200.0), "fast": (0.78, 2.3)}
"""At idle, and for a load of 1."""


class Stage:
    """A cue is Python that runs here. `stage.cue("on(1)")` is the shell code that gives it, and waits for it."""

    def __init__(self, user, speed):
        self.user, self.speed = user, speed
        self.idle_w, self.load_w = WATTS[speed]
        self.process = self.meter = None
        self.drift_w_per_s, self.refresh_s, self.refreshed_at = 0.0, None, 0
        self._loads, self._struck, self._began = {}, set(), clock.now()
        self._timeline = PowerTimeline(self.idle_w)
        self._asked, self._done = user.folder / "cue", user.folder / "cued"

    def cue(self, code):
        return f'echo "{code}" > {self._asked}; read _ < {self._done}'

    def once(self, code):
        return self.cue(f"once('{code}')")

    def work(self, seconds, midway=":"):
        half = f"sleep {seconds / 2}"
        return f"{self.cue('on(1)')}; {half}; {midway}; {half}; {self.cue('on(0)')}"

    def marked(self, seconds, midway=":"):
        return f"echo @labd start work; {self.work(seconds, midway)}; echo @labd stop work"

    def on(self, share, what="work"):
        self._loads[what] = share
        self._timeline.step(self.idle_w + self.load_w * sum(self._loads.values()))

    def later(self, seconds, action, *arguments):
        timer = threading.Timer(seconds, action, arguments)
        timer.daemon = True
        timer.start()

    def fan(self, share):
        self.on(self._loads.get("fan", 0) + share, "fan")

    def freeze(self, seconds):
        self.meter.frozen = True
        self.later(seconds, setattr, self.meter, "frozen", False)

    def refresh_seldom(self, seconds):
        """From now on the meter shows the mean of the last whole period, and one has just ended."""
        self.refreshed_at = self.refreshed_at or clock.now()
        self.refresh_s = seconds

    def stall(self, seconds):
        """Stops labd's own two processes, and not a local device's."""
        labd = psutil.Process(self.process.pid)
        for process in (labd, *labd.children()):
            process.suspend()
            self.later(seconds, process.resume)

    def draw_while_alive(self, pid, share):
        def watch():
            while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
            self.on(0, pid)

        self.on(share, pid)
        self.later(0, watch)

    def power(self, at):
        if self.refresh_s:
            return self.energy(at - clock.SECOND, at)
        return self._timeline.power(at) + self._drifted_w(at)

    def energy(self, start, end):
        seconds = (end - start) / clock.SECOND
        if self.refresh_s:
            period = clock.nanoseconds(self.refresh_s)
            last = end - (end - self.refreshed_at) % period
            return self._timeline.energy(last - period, last) / self.refresh_s * seconds
        return self._timeline.energy(start, end) + self._drifted_w((start + end) / 2) * seconds

    def _drifted_w(self, at):
        return self.drift_w_per_s * (at - self._began) / clock.SECOND

    @contextmanager
    def set_up(self, device=None, *, noise_w=0.005, **bench):
        with ExitStack() as stack:
            if self.speed == "slow":
                self.meter = stack.enter_context(LindyEmulator(self))
                entry = {"driver": "lindy", "url": self.meter.url, "outlet": 1}
            else:
                meter = PowerSpyEmulator(self, periods_per_second=48.3, jitter_s=0.002, noise_w=noise_w)
                self.meter = stack.enter_context(meter)
                entry = {"driver": "powerspy2", "port": meter.port, "interval": "100ms"}
            self.user.write_lab(device, {"wall": entry}, **bench)
            for pipe in (self._asked, self._done):
                os.mkfifo(pipe)
            asked = stack.enter_context(os.fdopen(os.open(self._asked, os.O_RDWR)))
            done = stack.enter_context(os.fdopen(os.open(self._done, os.O_RDWR), "w"))
            thread = threading.Thread(target=self._serve, args=(asked, done))
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._asked.write_text, "\n")
            yield self

    def run(self, command, status=0, **keys):
        self.user.write_experiment(run=command, **keys)
        self.process = self.user.start("run", "experiment.yaml")
        out, err = self.process.communicate()
        print(out, err)
        assert self.process.returncode == status
        return err if status else self.user.json("show", "last")

    def _serve(self, asked, done):
        def once(code):
            if code not in self._struck:
                self._struck.add(code)
                eval(code, names)

        names = {name: getattr(self, name) for name in dir(self)} | {"once": once}
        while code := asked.readline().strip():
            eval(code, names)
            print(file=done, flush=True)
