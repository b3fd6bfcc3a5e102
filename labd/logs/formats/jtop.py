from labd.logs.programs.table_log import TableLog


class Jtop(TableLog):
    """Reads the CSV of jetson-stats' logger, which gives milliwatts and does not say so."""

    title = "jtop"
    reads = "The CSV of jetson-stats' `jtop_logger.py`: `Power TOT`, or before version 4 `power cur`, in mW."
    signature = (r"Power (TOT|cur|(VDD|POM)_\w+)", "uptime|nvp model|jetson_clocks|EMC")
    time = "time"
    kind = "instant"
    units = ((r"Power (?!avg$)[\w ]+", "mW"),)
    whole = ("Power TOT", "Power cur", "Power (VDD|POM_5V)_IN")
