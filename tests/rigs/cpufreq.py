"""Linux's cpufreq as sysfs shows it, written from drivers/cpufreq/ and the Raspberry Pi's voltage driver.

It shares nothing with labd. Frequencies are in kHz.
"""

import errno
import time
from dataclasses import dataclass, field

CPUFREQ = "devices/system/cpu/cpufreq"
NO_LIMIT = 2**31 - 1
DEFAULT_TUNABLES = {
    "ondemand": {"up_threshold": 80, "sampling_rate": 10000, "sampling_down_factor": 1},
    "conservative": {"up_threshold": 80, "down_threshold": 20},
    "schedutil": {"rate_limit_us": 2000},
}
GOVERNORS = ("performance", "powersave", "userspace", *DEFAULT_TUNABLES)
PREFERENCES = ("performance", "balance_performance", "balance_power", "power")
SELF_GOVERNING = ("amd-pstate-epp", "intel_pstate")
_WORK_QUEUE_S, _PI_POLL_S = 0.01, 2.0


@dataclass
class Policy:
    cpus: tuple
    steps: tuple
    """With a driver that governs itself, only the two ends."""
    governor: str = "schedutil"
    preference: str | None = None
    user_min: int = 0
    user_max: int = NO_LIMIT
    thermal_max: int = NO_LIMIT
    firmware_max: int = NO_LIMIT
    """A request with no cooling device behind it."""
    silicon_max: int = NO_LIMIT
    """What the hardware holds to, whatever the limits read."""
    asleep: bool = False
    speed: int = 0
    limits: tuple = (0, 0)
    """In force. They follow the requests a moment later, from a work queue."""
    due: float = 0.0
    preference_before: str | None = field(default=None, repr=False)


class Cpufreq:
    def __init__(self, *policies, driver="cpufreq-dt", modules=(), tunables_per_policy=False, pi=None):
        """`modules` are governors that are not loaded yet. `pi` is the folder of a Pi's firmware device."""
        self.policies = {f"policy{policy.cpus[0]}": policy for policy in policies}
        self.driver, self.pi, self.boost = driver, pi, 1
        self.loaded = [name for name in GOVERNORS if name not in modules]
        self.tunables = {}
        self._per_policy = tunables_per_policy
        self._flags_now = self._flags_since = self._flags_shown = 0
        self._polled = time.monotonic()
        self._keep_tunables()

    def state(self):
        """All that a user can have set. A request beyond the hardware's range is as good as none."""
        return {
            "boost": self.boost,
            "tunables": {folder: dict(own) for folder, own in self.tunables.items()},
            **{
                name: (
                    each.governor,
                    each.preference,
                    max(each.user_min, each.steps[0]),
                    min(each.user_max, each.steps[-1]),
                    each.speed if each.governor == "userspace" else None,
                )
                for name, each in self.policies.items()
            },
        }

    def raise_flags(self, flags):
        """What a Pi's firmware is doing now."""
        self._poll()
        self._flags_now = flags
        self._flags_since |= flags

    def files(self):
        files = {f"{CPUFREQ}/boost": self.boost}
        for number, (name, policy) in enumerate(self.policies.items()):
            files |= {f"{CPUFREQ}/{name}/{file}": value for file, value in self._show(policy).items()}
            state = sum(step > policy.thermal_max for step in policy.steps)
            files[f"class/thermal/cooling_device{number}/type"] = f"cpufreq-cpu{policy.cpus[0]}"
            files[f"class/thermal/cooling_device{number}/cur_state"] = state
        for folder, own in self.tunables.items():
            files |= {f"{CPUFREQ}/{folder}/{file}": value for file, value in own.items()}
        if self.pi:
            self._poll()
            files[f"{self.pi}/get_throttled"] = f"{self._flags_shown:x}"
            files["class/hwmon/hwmon1/name"] = "rpi_volt"
            files["class/hwmon/hwmon1/in0_lcrit_alarm"] = self._flags_shown >> 16 & 1
        return files

    def store(self, path, text):
        """Gives 0 or an errno."""
        folder, _, file = path.removeprefix(f"{CPUFREQ}/").rpartition("/")
        policy = self.policies.get(folder)
        if file == "scaling_governor":
            return self._switch(policy, text)
        if file == "energy_performance_preference":
            return self._prefer(policy, text)
        if not text.isdigit():
            return errno.EINVAL
        if file == "boost":
            self.boost = int(text)
        elif folder in self.tunables:
            tuned = self.tunables[folder] | {file: int(text)}
            if tuned.get("down_threshold", 0) >= tuned.get("up_threshold", 100):
                return errno.EINVAL
            self.tunables[folder] = tuned
        elif file in ("scaling_min_freq", "scaling_max_freq"):
            self._limits(policy)
            setattr(policy, "user_min" if "min" in file else "user_max", int(text))
            policy.due = time.monotonic() + _WORK_QUEUE_S
        elif file == "scaling_setspeed" and policy.governor == "userspace":
            policy.speed = int(text)
        else:
            return errno.EINVAL
        return 0

    def _prefer(self, policy, preference):
        if preference not in PREFERENCES:
            return errno.EINVAL
        if policy.governor == "performance" and preference != "performance":
            return errno.EBUSY
        policy.preference = preference
        return 0

    def _switch(self, policy, governor):
        if governor not in (GOVERNORS[:2] if self.driver in SELF_GOVERNING else GOVERNORS):
            return errno.EINVAL
        if governor not in self.loaded:
            self.loaded.append(governor)
        if governor == policy.governor:
            return 0
        if self.driver in SELF_GOVERNING and governor == "performance":
            policy.preference_before, policy.preference = policy.preference, "performance"
        elif self.driver == "intel_pstate":
            policy.preference = policy.preference_before or "balance_performance"
        policy.speed, policy.governor = self._target(policy), governor
        self._keep_tunables()
        return 0

    def _keep_tunables(self):
        """They are freed with their last user, and start from the defaults."""
        used = {
            f"{name}/{policy.governor}" if self._per_policy else policy.governor: DEFAULT_TUNABLES[policy.governor]
            for name, policy in self.policies.items()
            if policy.governor in DEFAULT_TUNABLES
        }
        self.tunables = {folder: self.tunables.get(folder, dict(defaults)) for folder, defaults in used.items()}

    def _limits(self, policy):
        if time.monotonic() >= policy.due:
            steps = policy.steps
            highest = max(min(policy.user_max, policy.thermal_max, policy.firmware_max, steps[-1]), steps[0])
            lowest = min(max(policy.user_min, steps[0]), highest)
            if self.driver not in SELF_GOVERNING:
                highest = max(step for step in steps if step <= highest)
                lowest = min(highest, *(step for step in steps if step >= lowest))
            policy.limits = lowest, highest
        return policy.limits

    def _target(self, policy):
        lowest, highest = self._limits(policy)
        wish = {"powersave": lowest, "userspace": policy.speed}.get(policy.governor, highest)
        return min(max(wish, lowest), highest)

    def _show(self, policy):
        lowest, highest = self._limits(policy)
        governs_itself = self.driver in SELF_GOVERNING
        running = min(self._target(policy), policy.silicon_max)
        files = {
            "affected_cpus": " ".join(map(str, policy.cpus)),
            "cpuinfo_min_freq": policy.steps[0],
            "cpuinfo_max_freq": policy.steps[-1],
            "scaling_driver": self.driver,
            "scaling_governor": policy.governor,
            "scaling_available_governors": "performance powersave" if governs_itself else " ".join([*self.loaded, ""]),
            "scaling_min_freq": lowest,
            "scaling_max_freq": highest,
            "scaling_setspeed": self._target(policy) if policy.governor == "userspace" else "<unsupported>",
            # x86 works it out from two counters, so it is never exact.
            "scaling_cur_freq": policy.steps[0] if policy.asleep else running - 1371 * governs_itself,
        }
        if governs_itself:
            return files | {"energy_performance_preference": policy.preference}
        return files | {"scaling_available_frequencies": "".join(f"{step} " for step in policy.steps)}

    def _poll(self):
        """The voltage driver fetches the flags, and has the firmware forget what is over."""
        while time.monotonic() - self._polled >= _PI_POLL_S:
            self._polled += _PI_POLL_S
            self._flags_shown, self._flags_since = self._flags_now | self._flags_since << 16, self._flags_now
