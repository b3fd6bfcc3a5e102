import re

from labd.logs.log_format import LogFile
from labd.logs.programs.table_log import TableLog


class PowerSpyCli(TableLog):
    """Reads the CSV that powerspycli writes for a PowerSpy2, which gives watts and does not say so."""

    title = "powerspycli"
    reads = "Its CSV for a PowerSpy2: `Power`, in W."
    was_tried_on_real_files = True
    signature = ("Timestamp", "Power")
    units = (("Power", "W"),)

    def recognises(self, file: LogFile) -> bool:
        # Its header is anyone's, so the very spelling of its rows counts too.
        return bool(re.match(r"Timestamp;Power\n(?:[0-9]{10};[0-9]+\.[0-9]{3}\n){2}", file.head))
