"""What all commands share: options, exit statuses, and how results and errors are printed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from srdatalog.ir.core import SrdatalogError, VerificationReport

FINDING = 1  # An invalid program, or a check that failed.
BAD_CALL = 2  # A wrong call, or input that cannot be read.


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="Print text, or one JSON document.")]
ModulesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--module",
        "-m",
        metavar="MODULE_OR_FILE",
        help="Use the dialects found there, instead of the installed ones. Repeatable.",
    ),
]
DisableOption = Annotated[
    list[str] | None,
    typer.Option("--disable", metavar="RULE", help="Leave out a rule, by name or id. Repeatable."),
]


class UsageError(SrdatalogError):
    """The command was called wrongly, or its input cannot be read."""


@contextmanager
def guarded() -> Iterator[None]:
    """Turn the package's own exceptions into a message and an exit status."""
    try:
        yield
    except SrdatalogError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_CALL)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FINDING)


def finish(report: VerificationReport, output: Format, text: str | None = None) -> None:
    """Print a report, or `text` in its place, as the command's result. Errors make it exit 1."""
    print(report.to_json().rstrip() if output is Format.JSON else text or report)
    if not report.ok:
        raise typer.Exit(FINDING)
