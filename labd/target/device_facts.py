"""What a device says about itself, and where its commands start."""

from shlex import quote

from labd.target.files.transfer import Ask

_SCRIPT = r"""
fact() { [ -z "$2" ] || printf '%s=%s\n' "$1" "$2"; }
first() { for file; do [ -r "$file" ] && tr -d '\000' <"$file" && return; done; }
exec 2>/dev/null
fact uname "$(uname -a)"
[ -r /etc/os-release ] && fact os "$(. /etc/os-release; echo "$PRETTY_NAME")"
fact model "$(first "$sysfs/firmware/devicetree/base/model" "$sysfs/class/dmi/id/product_name")"
fact cpu "$(sed -n '/^model name/{s/^[^:]*: *//p;q;}' /proc/cpuinfo)"
fact cpu_count "$(getconf _NPROCESSORS_ONLN || nproc)"
fact cpufreq_driver "$(first "$sysfs"/devices/system/cpu/cpufreq/policy*/scaling_driver)"
fact boot_id "$(first "$sysfs/../proc/sys/kernel/random/boot_id" /proc/sys/kernel/random/boot_id)"
cd
if why=$(mkdir -p -- "$workdir" 2>&1 && cd -- "$workdir" 2>&1); then
cd -- "$workdir"; fact workdir "$PWD"
else fact why "${why##*: }"; fi
"""


async def read(ask: Ask, sysfs: str, workdir: str) -> dict[str, str]:
    """Makes the workdir, and gives the facts by name, with the workdir's full path or why it cannot be used."""
    folder = '"$HOME"' + quote(workdir[1:]) if workdir.partition("/")[0] == "~" else quote(workdir)
    output = await ask(f"sysfs={quote(sysfs)} workdir={folder}{_SCRIPT}")
    return {name: value for name, equals, value in (line.partition("=") for line in output.split("\n")) if equals}
