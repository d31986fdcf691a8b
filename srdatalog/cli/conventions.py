"""What all commands share: options, exit statuses, and how results and errors are printed."""

import io
import json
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
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in any script.
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except SrdatalogError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_CALL)
    except BrokenPipeError:
        _drop_output()
        sys.exit(FINDING)
    except OSError as error:  # Such as a full disk behind stdout.
        print(f"error: {error}", file=sys.stderr)
        _drop_output()
        sys.exit(BAD_CALL)


def _drop_output() -> None:
    """Keep the interpreter from failing once more, as it flushes stdout on its way out."""
    if sys.__stdout__ and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())


def print_json(document: str | dict[str, object]) -> None:
    """Print JSON text, or a dict as JSON, in UTF-8 with LF whatever the platform and locale."""
    text = document if isinstance(document, str) else json.dumps(document, indent=2) + "\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
    else:
        sys.stdout.write(text)


def finish(report: VerificationReport, output: Format, text: str | None = None) -> None:
    """Print a report, or `text` in its place, as the command's result. Errors make it exit 1."""
    if output is Format.JSON:
        print_json(report.to_json())
    else:
        print(text or report)
    if not report.ok:
        raise typer.Exit(FINDING)
