"""Writes options.md."""

from typer.main import get_command

from docs.generate.docstrings import prose
from docs.generate.markdown import page, table
from labd.cli.main import app


def _option_row(option):
    if option.param_type_name == "argument":
        return f"`{option.metavar}`", prose(option.help)
    typed = " ".join(filter(None, [", ".join(sorted(option.opts, key=len)), option.metavar]))
    notes = ["Required."] * option.required
    if option.default is not None and not option.is_flag:
        notes.append(f"Default: `{option.default}`.")
    if option.envvar:
        notes.append(f"`{option.envvar}` sets it too.")
    return f"`{typed}`", " ".join([prose(option.help), *notes])


def options_page():
    commands = get_command(app).commands
    rows = {name: [_option_row(option) for option in command.params] for name, command in commands.items()}
    every = [row for own in rows.values() for row in own if row[0].startswith("`-")]
    shared = [row for row in dict.fromkeys(every) if every.count(row) > 2]
    blocks = []
    for name, command in commands.items():
        arguments = [
            each.metavar + "..." * (each.nargs < 0) for each in command.params if each.param_type_name == "argument"
        ]
        own = [row for row in rows[name] if row not in shared]
        also = ", ".join(f"`{row[0].strip('`').split()[0]}`" for row in rows[name] if row in shared)
        blocks += [
            f"## labd {name}",
            f"`{' '.join(['labd', name, *arguments])}`: {prose(command.help)}",
            own and table(["Argument or option", "Meaning"], own),
            also and f"It takes these [shared options](#shared-options): {also}.",
        ]
    return page(
        "Command options",
        """
        This page lists every command's arguments and options, as `--help` does.
        [Commands](../commands.md) has the exit statuses, and explains how runs are named and stored.
        """,
        ", ".join(f"[{name}](#labd-{name})" for name in commands),
        "## Shared options",
        table(["Option", "Meaning"], shared),
        *blocks,
    )
