"""`srdatalog run`"""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from srdatalog import datalog
from srdatalog.datalog.job import Progress
from srdatalog.ir.core import PassDriver, VerificationFailed, VerificationReport

from .conventions import (
    FINDING,
    DisableOption,
    ModulesOption,
    ReportFormat,
    ReportFormatOption,
    finish,
    print_json,
    tell,
)
from .registry import DATALOG, load_compiler

INTERRUPTED = 130


class Target(StrEnum):
    C = "c"
    PYTHON = "python"


def _jobs(text: str) -> int | None:
    if text == "auto":
        return None
    with suppress(ValueError):
        if (count := int(text)) >= 1:
            return count
    raise typer.BadParameter(f"{text!r} is neither auto nor a number from 1 up")


def run(
    program: Annotated[Path, typer.Argument(help="The .dl file.")],
    facts: Annotated[
        str,
        typer.Option(
            "--facts", "--fact-dir", "-F", metavar="PATH", help="The folder of the .facts files."
        ),
    ] = "",
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "--output-dir",
            "-D",
            metavar="PATH",
            help="The folder for the .csv files, or - to print.",
        ),
    ] = "",
    target: Annotated[
        Target | None, typer.Option(help="By default c, if there is a C compiler that works.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            parser=_jobs,
            metavar="N|auto",
            help="Threads. By default, or with auto, all cores.",
        ),
    ] = None,
    disable: DisableOption = None,
    modules: ModulesOption = None,
    output_format: ReportFormatOption = ReportFormat.TEXT,
) -> None:
    """Run a Datalog program on fact files."""
    driver = PassDriver(load_compiler(modules, DATALOG))
    try:
        with _progress() as progress, _warnings_as_lines():
            result = datalog.run_file(
                program,
                facts=facts,
                output=None if output == "-" else output,
                target=target.value if target else None,
                jobs=jobs,
                disable=disable or (),
                driver=driver,
                progress=progress,
            )
    except (VerificationFailed, datalog.EvaluationError) as error:
        _fail(error.report, output_format)
    except KeyboardInterrupt:
        tell("error: interrupted; no output was changed")
        raise typer.Exit(INTERRUPTED) from None
    if output_format is ReportFormat.SARIF:
        print_json(VerificationReport().to_sarif())
    elif output_format is ReportFormat.JSON:
        report = VerificationReport().model_dump(mode="json")
        print_json({**report, "sizes": result.sizes, "printed": result.printed})
    else:
        sys.stdout.buffer.write(result.text)


def _fail(report: VerificationReport, output_format: ReportFormat) -> NoReturn:
    if output_format is not ReportFormat.TEXT:
        finish(report, output_format)
    print(datalog.render_report(report), file=sys.stderr)
    raise typer.Exit(FINDING)


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = lambda message, *_, **__: tell(f"note: {message}")
        yield


@contextmanager
def _progress() -> Iterator[Progress | None]:
    """On a terminal, show what a run is at. It is erased at the end."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars  # Slow to import, and most runs are in scripts.
    from rich.console import Console

    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), bars.TimeElapsedColumn(), text
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task, shown_at = display.add_task("running"), 0.0

        def show(relation: str, rows: int) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > 0.1:
                shown_at = time.monotonic()
                display.update(task, description=f"{relation}: {rows:,} rows")

        yield show
