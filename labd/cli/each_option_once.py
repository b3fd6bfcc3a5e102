"""A command that refuses an option given twice, where its parser would keep the last in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from labd.model.errors import InputError


class EachOptionOnce(TyperCommand):
    # The context's class is click's or Typer's own, by Typer's version.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                flag = max(option.opts, key=len)
                raise InputError(f"{flag} is given {count} times, but takes one value. Run labd once for each.")
        return super().parse_args(ctx, args)
