import json
import re
from collections.abc import Iterator

from labd.logs import text_blocks
from labd.logs.log_format import LogFile
from labd.logs.programs.line_log import LineLog
from labd.logs.programs.line_scan import Piece
from labd.logs.programs.polls import LineFigures

_HOST = re.compile(r'"host"\s*:\s*(?=\{|[0-9.]+,\s*"consumers")')
_CONSUMERS = re.compile(r'"consumers"\s*:')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LONGEST_HOST = 2**16


class Scaphandre(LineLog):
    """Reads scaphandre's JSON: a list of reports, or one after another. The consumers are shares of the host."""

    keeps_printing = None
    title = "scaphandre"
    reads = "`scaphandre json`: `host.consumption`."
    was_tried_on_real_files = True
    signature = (
        r'"host"+\s*:\s*\{\s*"+(?:consumption"|components\W+disks"|timestamp[^{}]{0,60}"consumption")'
        r'|"host"\s*:\s*[0-9.]+,\s*"consumers"'
    )
    no_stamps = "Early versions of scaphandre wrote none."
    unit, kind, stamp_unit = "µW", "mean", "s"
    no_power = "Give the JSON as scaphandre wrote it, and not through a spreadsheet."

    @property
    def has_header(self) -> bool:
        return True  # `pieces` leaves out any title

    def pieces(self, file: LogFile) -> Iterator[Piece]:
        """What follows each "host" key, since the whole file may be one line."""
        line, rest, has_begun = 1, "", False
        with text_blocks.open_text(file) as text:
            while block := text.read(text_blocks.BLOCK):
                *reports, rest = _HOST.split(rest + block)
                for report in reports:
                    yield from [(line, report, False)] * has_begun
                    yield from _hostless(line, report, has_begun or self._is_sorted(file))
                    line, has_begun = line + report.count("\n"), True
                # Only a report's start is needed, and its end, where the next may begin.
                rest = rest if len(rest) < 2 * _LONGEST_HOST else rest[:_LONGEST_HOST] + rest[-_LONGEST_HOST:]
        yield from _hostless(line, rest, has_begun)
        yield line, rest, True

    def parse(self, line: str) -> LineFigures:
        try:
            host = json.JSONDecoder().raw_decode(line)[0]
            if isinstance(host, float):
                return LineFigures({"host": host}, begins=True)
            return LineFigures({"host": float(host["consumption"])}, repr(float(host["timestamp"])), begins=True)
        except (KeyError, TypeError, RecursionError, OverflowError) as error:
            raise ValueError(f"the report is damaged: {error}") from None

    def is_whole(self, last_line: str) -> bool:
        # The report's own opening brace came before the key.
        marks = _STRING.sub("", last_line)
        return marks.count("}") > marks.count("{")

    def _is_sorted(self, file: LogFile) -> bool:
        """Whether the consumers come before the host, as after `jq -S`."""
        return bool(re.search(r'\{\s*"consumers"', file.head))


def _hostless(line: int, text: str, has_one: bool) -> list[Piece]:
    """Each report has one list of consumers, so a further one shows a report whose key "host" is damaged."""
    return [(line, "consumers", False)] * (len(_CONSUMERS.findall(text)) > has_one)
