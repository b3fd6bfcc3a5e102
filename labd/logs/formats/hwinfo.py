from labd.logs.programs.table_log import TableLog


class Hwinfo(TableLog):
    """Reads HWiNFO's sensor log. Its footer is the header again, and perhaps a row of devices."""

    title = "HWiNFO"
    reads = "Its sensor log: `Total System Power [W]`, or else `CPU Package Power [W]`."
    signature = ("Date", "Time", r".*\[(Yes/No|x|MHz|RPM|T|MB)\]", r".* \[W\]")
    time, kind = "Date", "instant"
    units = ((r"(?!.*\b(Limit|PL[0-9]|TDP|TGP)\b).* \[W\]", "W"),)
    whole = (r"Total System Power \[W\]", r"CPU Package Power( \(SMU\))? \[W\]", r"CPU Package Power \[W\] #[0-9]+")
    footer = r"Date\W|(?<=[,;\t]{2})"
