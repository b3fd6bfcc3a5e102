import re

from labd.logs.programs.table_log import TableLog

_SPACED = re.compile(
    r'^("?) ?([0-9]{4})- ([0-9]+)- ([0-9]+) +([0-9]+): ([0-9]+): ([0-9]+)\. ([0-9]{1,3})(?![0-9])', re.M
)


class PowerJoular(TableLog):
    """Reads PowerJoular's CSV, whose watts are means since the row before."""

    title = "PowerJoular"
    reads = "Its CSV: `Total Power`, or in one process's file `CPU Power`."
    signature, time, kind = ("CPU Utilization", "Date", "CPU Power"), "Date", "mean"
    units = (("(Total|CPU|GPU) Power", "W"),)
    whole = ("Total Power", "CPU Power")

    @staticmethod
    def respelt(text: str) -> str:
        """With milliseconds, each part of a stamp has a space before it and no zeros: "6. 50" is 6.050 s."""
        return _SPACED.sub(lambda found: "{}{}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:0>2}.{:0>3}".format(*found.groups()), text)
