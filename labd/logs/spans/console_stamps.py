"""The times that a terminal program, or `ts`, puts before each line of a console."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from labd.logs.log import TimeOrigin
from labd.logs.spans.marked import Clock, clock_of, date_form
from labd.logs.times.spellings import parse_times
from labd.model import clock
from labd.model.text import KERNEL_LINE, without_escapes

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = r"[0-9]{1,3}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{3},[0-9]{3}\b|[.,][0-9]{1,9}|:[0-9]{3}\b)?(?: [AP]M\b)?"
_DATE = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
_NAMED = (
    rf"(?:[a-z]{{3}} )?(?P<month>{'|'.join(_MONTHS)}) +(?P<day>[0-9]{{1,2}}) (?P<time>{_TIME})"
    r"(?: (?P<year>20[0-9]{2})(?=\]))?"
)
_DAYS = rf"(?P<days>[0-9]{{1,3}}) (?P<rest>{_TIME})(?=\])"
_LOGCAT = rf"(?P<month_number>0[1-9]|1[0-2])-(?P<day_number>[0-3][0-9]) (?P<clock>{_TIME})"
_FORMS = (
    rf"{_DATE}(?:[T_]|,? ){_TIME}(?:Z| UTC| ?[-+][0-9]{{2}}:?[0-9]{{2}})?",
    _NAMED,
    _LOGCAT,
    _DAYS,
    _TIME,
    r"[0-9]{1,10}[.,][0-9]{1,9}|[0-9]{10}|[0-9]{13}",
)
# After it: grabserial's time since the last line, a closing bracket, the Arduino IDE's arrow.
_STAMP = re.compile(
    rf"[\r\[(<]* *(?P<stamp>{'|'.join(_FORMS)})(?: [0-9]+\.[0-9]+(?=\]))?(?:[\])>]:? ?|:?(?: ->)?\s)".encode(),
    re.IGNORECASE,
)
_ESP_IDF = re.compile(rf"\r*[EWIDV] \((?:(?P<ms>[0-9]{{1,10}})|(?P<time>{_TIME}))\) ".encode())
_FRACTION = re.compile(r"(?:^|:)[0-9]+[.,]([0-9]+)(?![0-9./])")
_LEAP_YEAR = 2000


def split_stamp(line: bytes) -> tuple[str | None, bytes]:
    """The stamp, and the line without it."""
    plain = without_escapes(line)
    if esp := _ESP_IDF.match(plain):
        return f"{int(esp['ms']) / 1000:.3f}" if esp["ms"] else esp["time"].decode(), plain[esp.end() :]
    match = _STAMP.match(plain)
    if not match:
        return None, line
    # The kernel's own stays, since it shows where its line landed in another.
    return match["stamp"].decode(), plain if KERNEL_LINE.match(plain) else plain[match.end() :]


def read_stamps(stamps: Mapping[int, str], origin: TimeOrigin) -> tuple[dict[int, int], Clock, float]:
    """By line, in nanoseconds; their clock; and the step of their last digit. Raises ValueError."""
    cells = [_spelt_out(stamp, origin) for stamp in stamps.values()]
    times, spelling = parse_times(cells, date_form(origin, cells[0]))
    kind = clock_of(spelling, cells[0], "own")
    digits = max(len(found[1]) if (found := _FRACTION.search(cell)) else 3 * (len(cell) == 13) for cell in cells)
    found_ns: dict[int, int] = {}
    last, days = -float("inf"), 0
    for line, seconds in zip(stamps, times.tolist(), strict=True):
        days += kind == "clock" and seconds + days * 86400 < last - 43200
        if (seconds := seconds + days * 86400) < last:
            cause = f"the time steps back by {last - seconds:.4g} s at line {line}"
            mend = "Import the lines before it and after it apart"
            raise ValueError(f"{cause}, as after a restart or a clock change. {mend}")
        found_ns[line], last = clock.nanoseconds(seconds), seconds
    return found_ns, kind, 10.0**-digits


def _spelt_out(stamp: str, origin: TimeOrigin) -> str:
    stamp = re.sub(r"(:[0-9]{2}):([0-9]{3})$", r"\1.\2", stamp.replace("_", " "))
    stamp = re.sub(r"(\.[0-9]{3}),([0-9]{3})$", r"\1\2", stamp)  # Zephyr's microseconds
    if logcat := re.fullmatch(_LOGCAT, stamp):
        stamp = f"{_MONTHS[int(logcat['month_number']) - 1]} {logcat['day_number']} {logcat['clock']}"
    stamp = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", stamp)
    if elapsed := re.match(_DAYS, stamp + "]"):
        hours, _, rest = elapsed["rest"].partition(":")
        return f"{24 * int(elapsed['days']) + int(hours)}:{rest}"
    if not (named := re.match(_NAMED, stamp + "]", re.IGNORECASE)):
        return stamp
    month, year = _MONTHS.index(named["month"].lower()) + 1, _LEAP_YEAR
    if origin.absolute:
        # The year that puts it nearest to the power log.
        began = datetime.fromtimestamp(origin.seconds, UTC)
        year = began.year + round((began.month - month) / 12)
    return f"{named['year'] or year}-{month:02}-{int(named['day']):02} {named['time']}"
