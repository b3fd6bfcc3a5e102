from labd.logs.programs.table_log import TableLog


class Jtop(TableLog):
    """Reads the CSV of jetson-stats' logger, which gives milliwatts and does not say so."""

    title = "jtop"
    reads = "The CSV of jetson-stats' `jtop_logger.py`: `Power TOT`, in mW."
    signature, time, kind = ("uptime", "time", "Power .+"), "time", "instant"
    units = (("Power (?!avg$).+", "mW"),)
    whole = ("Power (TOT|cur)",)
