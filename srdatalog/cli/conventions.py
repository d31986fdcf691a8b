"""What all commands share: options, exit statuses, and how results and errors are printed."""

import io
import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from srdatalog.ir.core import SrdatalogError, VerificationReport
from srdatalog.ir.core._base import printable

FINDING = 1  # An invalid program, or a check that failed.
BAD_CALL = 2  # A wrong call, or input that cannot be read.
_REFUSING = ("strict", "surrogateescape")  # Python's defaults; the second is that of the C locale.


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


ReportFormatOption = Annotated[
    ReportFormat,
    typer.Option("--format", help="Print text, one JSON document, or the findings as SARIF."),
]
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
    typer.Option(
        "--disable", metavar="RULE", help="Leave out a phase, or a rule by name or id. Repeatable."
    ),
]


class UsageError(SrdatalogError):
    """The command was called wrongly, or its input cannot be read."""


@contextmanager
def guarded() -> Iterator[None]:
    """Turn the package's own exceptions into a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in _REFUSING:
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may be in any script.
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, which needs no word.
        sys.exit(FINDING)
    except (SrdatalogError, OSError) as error:
        with suppress(OSError):  # The status still tells, if stderr is on a full disk too.
            tell(f"error: {error}")
        sys.exit(BAD_CALL)


def tell(message: str) -> None:
    """Print to stderr, without the terminal controls that a name from a file may hold."""
    print(printable(message, keep="\n\t"), file=sys.stderr)


def tell_replay(reproducer: Path, modules: Sequence[str]) -> None:
    loads = [word for module in modules for word in ("-m", module)]
    file = f"./{reproducer}" if str(reproducer).startswith("-") else str(reproducer)
    tell(f"replay with: {shlex.join(['srdatalog', 'opt', *loads, file])}")


def print_document(text: str) -> None:
    """Print what a program may read back: the bytes of its file, whatever the platform and locale.

    That is UTF-8 with LF. Only a terminal gets its own encoding.
    """
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    else:
        sys.stdout.write(text)


def print_json(document: str | dict[str, object]) -> None:
    """Print JSON text, or a dict as JSON."""
    print_document(document if isinstance(document, str) else json.dumps(document, indent=2) + "\n")


def finish(
    report: VerificationReport,
    output: Format | ReportFormat,
    text: str | None = None,
    file: Path | None = None,
) -> None:
    """Print a report, or `text` in its place, as the command's result. Errors make it exit 1.

    In SARIF, a finding with no place of its own is put in `file`.
    """
    if output != Format.TEXT:
        print_json(
            report.to_sarif(file or ".") if output is ReportFormat.SARIF else report.to_json()
        )
    else:
        print(printable(text or str(report), keep="\n\t"))
    if not report.ok:
        raise typer.Exit(FINDING)
