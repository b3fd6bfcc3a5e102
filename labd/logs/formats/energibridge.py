from labd.logs.log_format import RowKind
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn


class EnergiBridge(TableLog):
    """Reads EnergiBridge's CSV, which holds RAPL's counters, or on macOS the power."""

    title = "EnergiBridge"
    reads = "Its CSV: the first of `CPU_POWER`, `SYSTEM_POWER`, `CPU_ENERGY` and `PACKAGE_ENERGY`, as its summary does."
    was_tried_on_real_files = True
    signature = ("Delta", "Time", r"\w+_(ENERGY \(J\)|POWER \(m?Watts\))|CPU_USAGE_0|TOTAL_MEMORY")
    time = "Time:ms"
    units = (
        (r"\w+_ENERGY \(J\)", "J"),
        (r"\w+_POWER \(Watts\)", "W"),
        (r"\w+_POWER \(mWatts\)|GPU[0-9]+_POWER", "mW"),  # early versions give NVML's milliwatts with no unit
    )
    whole = ("CPU_POWER .*", "SYSTEM_POWER .*", "CPU_ENERGY .*", "PACKAGE_ENERGY .*")
    outside = "(GPU[0-9]*|DRAM|SYSTEM)_.*"
    footer = "Energy consumption in joules|Received Ctrl"

    def kind_of(self, rail: LogColumn) -> RowKind:
        return "counter" if rail.role == "counter" else "instant"
