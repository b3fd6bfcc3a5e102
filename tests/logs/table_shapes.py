"""The known load, in the shapes of the programs that write tables. Each shape gives JOULES in 40 s."""

from datetime import UTC, datetime
from itertools import pairwise

from tests.logs.made_up import JOULES, RAMP, UNIX, counted, date, table

# The joules of each half second, under the time at which it ends.
PARTS = [(end, counted(end) - counted(start)) for (start, _), (end, _) in pairwise(RAMP)]
FROM_ZERO = [(0.0, 1.0), *PARTS]
NIGHT = datetime(2025, 3, 31, 23, 59, 45, tzinfo=UTC)
RUN = "00000000-0000-4000-8000-00000000000"


def smi(t):
    return date(t, "%Y/%m/%d %H:%M:%S.%L")


def cards(header, row, shares=(0.8, 0.2), apart=0.003):
    return table(header, lambda t, w: "\n".join(row(smi(t + at * apart), at, w * k) for at, k in enumerate(shares)))


def gadget(sockets=1, total=JOULES, samples=PARTS):
    names = "Processor Power_{0}(Watt),Cumulative Processor Energy_{0}(Joules),Cumulative IA Energy_{0}(Joules)"
    shares = [[1], [0.75, 0.25]][sockets - 1]
    rows = table(
        "System Time,RDTSC,Elapsed Time (sec)," + ",".join(map(names.format, range(sockets))),
        lambda t, j: (
            f"{date(t, '%H:%M:%S:%L')}, {9e12 + t * 2e9:.0f},{t:9.3f},"
            + ",".join(f"{2 * j * k:9.4f},{counted(t) * k:9.4f},{counted(t) * k / 2:9.4f}" for k in shares)
        ),
        samples,
    )
    footer = "".join(f"Cumulative Processor Energy_{at} (Joules) = {total * k:f}\n" for at, k in enumerate(shares))
    return f"{rows}\nTotal Elapsed Time (sec) = 40.000000\n\n{footer}"


def bridge(names, cells):
    return table(f"Delta,Time,CPU_USAGE_0,{names}", lambda t, w: f"500,{(UNIX + t) * 1000:.0f},12.5,{cells(t, w)}")


def carbon(rows, first=""):
    """Each row is its stamp, run, duration and joules."""
    header = f"{first and 'task_name,'}timestamp,run_id,duration,emissions,cpu_power,ram_energy,energy_consumed,os"
    lines = [
        f"{first}{date(t, '%Y-%m-%dT%H:%M:%S')},{RUN}{run},{s},1e-06,32.5,{j / 36e6},{j / 3.6e6},Linux"
        for t, run, s, j in rows
    ]
    return "\n".join([header, *lines, ""])


def joules(names, cells, samples=PARTS):
    return table(f"timestamp;tag;duration;{names}", lambda t, j: f"{UNIX + 3 * t};fit;0.5;{cells(j)}", samples)


def joular(space):
    def row(t, j):
        *parts, ms = (f"{space}{int(each)}" for each in date(t + 0.05, "%Y %m %d %H %M %S %L").split())
        return "{}-{}-{} {}:{}:{}".format(*parts) + f".{ms},0.25,{2 * j:.6f},{j:.6f},{j:.6f}"

    return table("Date,CPU Utilization,Total Power,CPU Power,GPU Power", row, FROM_ZERO)


def hwinfo(names, cells):
    header = 'Date,Time,"Core 0 Ratio [x]","Throttling [Yes/No]",' + "".join(f'"{name}",' for name in names)

    def row(t, w):
        day, month, year, hour, minute, second = map(int, date(t, "%d %m %Y %H %M %S", NIGHT).split())
        stamp = f"{day}.{month}.{year},{hour}:{minute}:{second}.{t % 1 * 1000:03.0f}"
        return f"{stamp},{40 + t % 1 * 8},No," + "".join(f"{cell:.4f}," for cell in cells(w))

    return f"{table(header, row)}{header}\n,," + "CPU [#0]: Some CPU," * (len(names) + 2) + "\n"


PACKAGE, SYSTEM = "CPU Package Power [W]", "Total System Power [W]"
SHAPES = {
    "nvidia-smi: one card": cards("timestamp, power.draw [W]", lambda t, at, w: f"{t}, {w:.2f} W", [1]),
    "nvidia-smi: an index": cards("timestamp, index, power.draw [W]", lambda t, at, w: f"{t}, {at}, {w:.2f} W"),
    "nvidia-smi: no key": cards("timestamp, power.draw [W]", lambda t, at, w: f"{t}, {w:.2f}"),
    "nvidia-smi: no serial": cards("timestamp, serial, power.draw [W]", lambda t, at, w: f"{t}, [N/A], {w:.2f} W"),
    "nvidia-smi: one name": cards(
        "timestamp, name, power.draw [W]", lambda t, at, w: f"{t}, Card X, {w:.2f} W", [0.2] * 5
    ),
    "nvidia-smi: two names, evenly timed": cards(
        "timestamp, name, power.draw [W]", lambda t, at, w: f"{t}, Card {'XY'[at]}, {w:.2f} W", apart=0.25
    ),
    "nvidia-smi: a card with no sensor": cards(
        "timestamp, index, power.draw [W]", lambda t, at, w: f"{t}, {at}, {f'{w:.2f} W' if w else '[N/A]'}", [1, 0]
    ),
    "nvidia-smi: no header": cards("", lambda t, at, w: f"{t}, {at}, 9 %, {w:.2f} W, {250 + 50 * at}.00 W"),
    "nvidia-smi: no header or units": cards("", lambda t, at, w: f"{t}, 566.26, 45, {w:.2f}, 250.00"),
    "nvidia-smi: a header at each poll": table(
        "", lambda t, w: f"timestamp, index, power.draw [W]\n{smi(t)}, 0, {w - 1:.2f} W\n{smi(t)}, 1, 1.00 W"
    ),
    "jtop: 4": table(
        "time,uptime,CPU1,GPU,Power VDD_SOC,Power TOT,nvp model",
        lambda t, w: f"{date(t, '%F %T.%f')},1:23:{t:09.6f},{t % 1 * 8:.0f},0.0,500,{w * 1000:.0f},15W",
    ),
    "jtop: 3": table(
        "time,uptime,jetson_clocks,nvp model,power cur,power avg",
        lambda t, w: f'{date(t, "%F %T.%f")},"1 day, 1:23:{t:09.6f}",OFF,MAXN,{w * 1000:.0f},2500',
    ),
    "Intel Power Gadget: one socket": gadget(),
    "Intel Power Gadget: two sockets": gadget(2),
    "Intel Power Gadget: a late first row and a stall": gadget(samples=PARTS[3:20] + PARTS[30:]),
    "Intel Power Gadget: Linux": table(
        "System Time,RDTSC,Elapsed Time (sec),Cumulative GT Energy_0(mWh)Cumulative Processor Energy_0 (Joules),",
        lambda t, j: f"{date(t, '%H:%M:%S:%L')},{9e12 + t * 2e9:.0f},{t:.4f},0.0000,{counted(t):.4f},",
        PARTS,
    )
    + "\nTotal Elapsed Time(sec)=40.0000\n\nTotal Processor Energy_0(Joules)=160.0000\nTSC=9080000000000\n",
    "Intel PCM: the system": table(
        "System,System,System,System,System Pack C-States,System Pack C-States,Proc Energy (Joules),\n"
        "Date,Time,EXEC,IPC,C2res%,Proc Energy (Joules),SKT0,",
        lambda t, j: f"{date(t, '%F,%T.%L')},0.1,1.2,3.5,{j:.4f},{j:.4f},",
        FROM_ZERO,
    ),
    "Intel PCM: old, with sockets only": table(
        "System;;Socket0;;Proc Energy (Joules);;DRAM Energy (Joules);;\nDate;Time;EXEC;IPC;SKT0;SKT1;SKT0;SKT1;",
        lambda t, j: f"{date(t, '%F;%T.%L')};0.1;1.2;{j - 0.25:.4f};0.25;0.1;0.1;",
        FROM_ZERO,
    ),
    "EnergiBridge: Intel": bridge(
        "GPU0_POWER,PACKAGE_ENERGY (J),PP0_ENERGY (J)", lambda t, w: f"8000,{900 + counted(t):.4f},{t:.4f}"
    ),
    "EnergiBridge: macOS": bridge("SYSTEM_POWER (Watts),TOTAL_MEMORY", lambda t, w: f"{w:.4f},17179869184"),
    "CodeCarbon: flushed runs": carbon([(10, 1, 10, 25), (20, 1, 20, 60), (500, 2, 5, 30), (515, 2, 20, 100)]),
    "CodeCarbon: one row": carbon([(40, 1, 40, 160)]),
    "CodeCarbon: tasks": carbon([(10, 1, 10, 25), (22, 1, 12, 35), (40, 1, 18, 100)], "fit,"),
    "CodeCarbon: started again": carbon([(10, 1, 10, 25), (100, 1, 25, 125), (200, 1, 5, 160)]),
    "CodeCarbon: 1": table(
        "timestamp,experiment_id,duration,emissions,energy_consumed",
        lambda t, j: f"{date(t * 9, '%FT%T')},{RUN}1,0.5,1e-06,{j / 3.6e6:.8e}",
        PARTS,
    ),
    "pyJoules: two packages": joules("package_0;package_1;core_0", lambda j: f"{j * 6e5:.1f};{j * 4e5:.1f};100.0"),
    "pyJoules: a card": joules("nvidia_gpu_0", lambda j: f"{j * 1000:.1f}"),
    "pyJoules: one row": f"timestamp;tag;duration;package_0\n{UNIX};fit;40.0;160000000.0\n",
    "PowerJoular: spaces": joular(" "),
    "PowerJoular: no spaces": joular(""),
    "PowerJoular: a process": table(
        "Date,CPU Utilization,CPU Power", lambda t, w: f"{date(t, '%F %T')},0.25,{w - 0.05:.4f}", RAMP[::2]
    ),
    "HWiNFO: the system": hwinfo([PACKAGE, SYSTEM, "PL1 Power Limit [W]"], lambda w: (w / 2, w, 45)),
    "HWiNFO: no sensor for the system": hwinfo([PACKAGE, SYSTEM, "GPU Power [W]"], lambda w: (w, 0, 2 * w)),
    "HWiNFO: a system's figure that is too small": hwinfo([PACKAGE, SYSTEM], lambda w: (w, 0.3)),
    "HWiNFO: AMD": hwinfo([PACKAGE, "CPU Package Power (SMU) [W]"], lambda w: (w, w)),
    "HWiNFO: two sockets": hwinfo(["Bus Clock [MHz]", PACKAGE] * 2, lambda w: (100, w - 1, 100, 1)),
    "Shelly: 3EM": table(
        "Date/time UTC,Active energy Wh (A),Returned energy Wh (A),Min V,Max V",
        lambda t, j: f"{date(t, '%F %T.%L')},{j / 3600:.9f},0.00,229.5,231.0",
        PARTS,
    ),
    "Shelly: Pro 3EM": table(
        "timestamp,a_total_act_energy,a_fund_act_energy,a_max_act_power,b_total_act_energy",
        lambda t, j: f"{UNIX + t},{j / 4800:.9f},0.001,9.5,{j / 14400:.9f}",
        PARTS,
    ),
    "powerspycli: whole seconds": table("Timestamp;Power", lambda t, w: f"{UNIX + t:.0f};{w:.3f}", RAMP[::2]),
}
