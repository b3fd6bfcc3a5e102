from collections.abc import Sequence
from shlex import quote
from statistics import fmean

from pydantic import Field, field_validator

from labd.model.cpu import format_cpus, parse_cpus
from labd.model.errors import BenchError
from labd.model.instrument import Description
from labd.model.samples import Block, Channel
from labd_drivers._sysfs_sampler import SampledLine, SysfsDriver, SysfsSettings, first_lines

# A line of /proc/stat has the ticks spent as user, nice, system, idle, iowait, irq, softirq and steal.
_TICKS = "read -r n u l s i w h q x _"
_ADD = "b=$((b+u+l+s+h+q)) a=$((a+u+l+s+i+w+h+q+x))"


class Cpu(SysfsDriver):
    """Reads the frequency and utilisation of the device's cores, on the device itself."""

    class Settings(SysfsSettings):
        """Holds the lab file's keys for this driver."""

        cpus: str | None = Field(None, coerce_numbers_to_str=True)

        @field_validator("cpus")
        @classmethod
        def _lists_cores(cls, typed: str | None) -> str | None:
            return None if typed is None else format_cpus(parse_cpus(typed))

        def may_measure_power(self) -> bool:
            return False

    _GIVES = "the CPU's frequency and time"
    _settings: Settings

    def open(self) -> Description:
        self._cpus = parse_cpus(self._settings.cpus) if self._settings.cpus else None
        self._last: SampledLine | None = None
        beside = quote(f"{self._device.sysfs}/../proc/stat")
        self._stat = self._device.output(f"[ -r {beside} ] && echo {beside} || echo /proc/stat").strip()
        listed = self._device.output(f"sed -n 's/^cpu\\([0-9][0-9]*\\) .*/\\1/p' {quote(self._stat)}")
        online = frozenset(map(int, listed.split()))
        cpus = self._cpus or online
        if not cpus <= online:
            raise BenchError(f"the device has no core {min(cpus - online)}. Choose cpus from {format_cpus(online)}")
        cores = self._cores_by_file(cpus)
        self._weights = list(cores.values())
        self._start(list(cores))
        channels = [Channel("frequency", "frequency", "instant", self._interval)] if cores else []
        channels.append(Channel("utilisation", "utilisation", "mean", self._interval))
        return Description(channels, {"cpus": format_cpus(cpus)})

    def _cores_by_file(self, cpus: frozenset[int]) -> dict[str, int]:
        """How many of the cores each policy's frequency stands for."""
        folder = f"{self._device.sysfs}/devices/system/cpu/cpufreq"
        files = first_lines(self._device, folder, "policy*/affected_cpus policy*/scaling_cur_freq")
        cores = {}
        for path, kilohertz in files.items():
            policy, _, name = path.partition("/")
            own = parse_cpus(files.get(f"{policy}/affected_cpus") or policy.removeprefix("policy")) & cpus
            if name == "scaling_cur_freq" and kilohertz.isdigit() and own:
                cores[f"{folder}/{path}"] = len(own)
        return cores

    def _more(self) -> tuple[str, Sequence[str]]:
        if self._cpus:
            names = "|".join(f"cpu{cpu}" for cpu in self._cpus)
            last = max(self._cpus)
            count = f"while {_TICKS}; do case $n in {names}) {_ADD};; esac; [ $n != cpu{last} ] || break; done"
        else:
            count = f"{_TICKS} && {_ADD}"
        return f"a=0 b=0; {{ {count}; }} <{quote(self._stat)}; ", ("$b", "$a")

    def _convert(self, reading: SampledLine) -> list[Block]:
        *kilohertz, busy, total = reading.values
        blocks = [Block.of("frequency", reading.stamp, 1000 * fmean(kilohertz, self._weights))] if kilohertz else []
        last, self._last = self._last, reading
        # The sums fall when a core goes offline.
        if last and 0 <= (worked := busy - last.values[-2]) <= (passed := total - last.values[-1]) and passed:
            blocks.append(Block.of("utilisation", reading.stamp, worked / passed))
        return blocks
