"""A call of `opt` that cannot even be parsed still replaces the page of an earlier run."""

from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from .page import retire_page


class CommandWithPage(TyperCommand):
    # The class of `ctx`, like that of the errors, is click's or Typer's own by Typer's version.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:  # As after `--help`.
            raise
        except Exception as error:
            ctx.resilient_parsing = ctx.ignore_unknown_options = True
            if isinstance(path := self.make_parser(ctx).parse_args(given)[0].get("html"), str):
                problem = getattr(error, "format_message", error.__str__)()
                retire_page(Path(path), problem)
            raise
