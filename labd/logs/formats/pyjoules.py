from labd.logs.log_format import LogContents
from labd.logs.programs.end_to_end import end_to_end
from labd.logs.programs.table_log import TableLog
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn


class PyJoules(TableLog):
    """Reads pyJoules' CSV. A row holds the energy of one tagged stretch, and the stretches need not touch."""

    title = "pyJoules"
    reads = "The file of its `CSVHandler`: the sum of `package_0`, `package_1` and so on."
    signature, time, kind = (
        ("tag", "timestamp", "duration", r"(package|dram|core|nvidia_gpu)_\d+"),
        "duration:s",
        "energy",
    )
    units = ((r"(package|dram|core|uncore)_\d+", "µJ"), (r"nvidia_gpu_\d+", "mJ"))
    whole = (r"package_\d+", r"nvidia_gpu_\d+")

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        return end_to_end(contents, contents.rows)
