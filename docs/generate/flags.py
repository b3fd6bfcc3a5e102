"""Writes flags.md."""

from docs.generate.docstrings import meaning
from docs.generate.markdown import page, table
from labd.model.flags import Flag


def flags_page():
    return page(
        "Flags",
        """
        A flag marks a result that is in doubt. This page lists them all. Each comes with advice, printed under
        the table and kept in the JSON, which says what labd saw and names a number to aim for where there is one.
        A flagged figure is still given unless its row says otherwise, and no trial is dropped because of a flag.
        [The method](../method.md#flags) names the errors that no flag can show.
        """,
        table(
            ["Flag", "What was seen, and what to do"],
            [(f"`{flag.value}`", meaning(Flag, flag.name)) for flag in Flag],
        ),
    )
