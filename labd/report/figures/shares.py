"""Where the charge of a device that sleeps goes."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.patches import Patch

from labd.report.figures.canvas import Canvas, Chart, Style, fill_style
from labd.report.figures.rows import MOST_MARKS, Mark, row_charts
from labd.report.figures.sleepers import NEGLIGIBLE, Sleeper
from labd.report.numbers import reading

_WIDE_ENOUGH = 18
_LABEL: Style = {"ha": "center", "va": "center", "size": 6, "bbox": {"facecolor": "white", "pad": 1, "linewidth": 0}}


def share_charts(cells: Sequence[Sleeper]) -> Iterator[Chart]:
    if len(cells) <= MOST_MARKS and any(cell.shares() for cell in cells):
        caption = "Where the charge goes. Each row names its average current."
        yield from row_charts("shares", caption, [(_row(cell), "", cell) for cell in cells], partial(_stacks, cells))


def _row(cell: Sleeper) -> str:
    average_a = cell.figure("average_current_a").mean
    return ": ".join(filter(None, (cell.label, "" if average_a is None else reading(average_a, "A", ".4g"))))


def _stacks(cells: Sequence[Sleeper], canvas: Canvas, marks: Sequence[Mark[Sleeper]]) -> None:
    names = list(dict.fromkeys(name for cell in cells for name, share in cell.shares().items() if share))
    titles = ["sleep" if name is None else name for name in names] + ["the rest"]
    styles = [*map(fill_style, range(len(names))), {"facecolor": "0.75", "linewidth": 0}]
    reach, legend = [0.0, 100.0], {}
    for mark in marks:
        if not (shares := mark.item.shares()):
            canvas.axes.text(2, mark.y, "no figure", va="center", color="0.35")
        rest = 1 - sum(shares.values()) if shares else 0
        ends = {True: 0.0, False: 0.0}
        for at, share in enumerate([*(shares.get(name, 0.0) for name in names), rest * (rest > NEGLIGIBLE)]):
            if percent := 100 * share:
                canvas.axes.barh(mark.y, percent, 0.8, ends[percent > 0], **styles[at])
                ends[percent > 0] += percent
                legend[at] = titles[at] + f": {percent:.3g} %" * (len(cells) == 1)
            if percent > _WIDE_ENOUGH and len(cells) > 1:
                canvas.axes.text(ends[True] - percent / 2, mark.y, f"{percent:.0f}", **_LABEL)
        reach += ends.values()
        canvas.flag(mark.item.flags, max(ends[True], 100), mark.y)
        canvas.notes += ["The rest is neither sleep nor a whole burst of any kind."] * (rest > NEGLIGIBLE)
        canvas.notes += ["Spans overlap, so the shares come to over 100 %."] * (rest < -NEGLIGIBLE)
        canvas.notes += ["A share is negative: check the meter's zero."] * (ends[False] < 0)
    canvas.legend += [(Patch(**styles[at]), legend[at]) for at in sorted(legend)]
    canvas.axes.set_xlim(min(reach), 1.08 * max(reach))
    canvas.label("x", "Share of the charge (%)", room=115)
