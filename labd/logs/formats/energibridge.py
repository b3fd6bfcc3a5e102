from labd.logs.log_format import RowKind
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn


class EnergiBridge(TableLog):
    """Reads EnergiBridge's CSV, which holds RAPL's counters, or on macOS the power."""

    title = "EnergiBridge"
    reads = "Its CSV: the first of `CPU_POWER`, `SYSTEM_POWER`, `CPU_ENERGY` and `PACKAGE_ENERGY`, as its summary does."
    signature, time = ("Delta", "Time", r"\w+_(ENERGY|POWER|USAGE_0|MEMORY)( .*)?"), "Time:ms"
    units = ((r"\w+_ENERGY \(J\)", "J"), (r"\w+_POWER \(Watts\)", "W"), (r"\w+_POWER \(mWatts\)", "mW"))
    whole = ("CPU_POWER .*", "SYSTEM_POWER .*", "CPU_ENERGY .*", "PACKAGE_ENERGY .*")

    def kind_of(self, rail: LogColumn) -> RowKind:
        return "counter" if rail.role == "counter" else "instant"
