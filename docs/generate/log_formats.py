"""Writes log-formats.md."""

from docs.generate.markdown import page, table
from labd.logs.reader import installed_formats


def formats_page():
    own = {name: each for name, each in installed_formats([]).items() if type(each).__module__.startswith("labd.")}
    rows = [
        (f"`{name}`", each.title, each.reads, "yes" if each.was_tried_on_real_files else "no")
        for name, each in own.items()
    ]
    return page(
        "Log formats",
        """
        This page lists the formats that [`labd energy`](../logs.md#formats) and `labd import` recognise.
        `--format` takes the name or the title, and the JSON's `format` is the title. A format that was not checked on
        a file which its program wrote follows that program's source or documentation, and is tested on made-up
        logs.
        """,
        table(["Name", "Title", "What it reads", "Checked on a real file, or a part of one"], rows),
    )
