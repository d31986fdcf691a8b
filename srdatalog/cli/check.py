"""`srdatalog check`"""

from pathlib import Path
from typing import Annotated

import typer

from srdatalog import datalog
from srdatalog.datalog.text import read_program
from srdatalog.ir.core import Manifest

from .conventions import ModulesOption, ReportFormat, ReportFormatOption, UsageError, finish
from .registry import load_compiler


def check(
    program: Annotated[
        Path | None, typer.Argument(help="A .dl file. Without one, the registry.")
    ] = None,
    modules: ModulesOption = None,
    output_format: ReportFormatOption = ReportFormat.TEXT,
) -> None:
    """Report every error in a Datalog program, or in the registered dialects."""
    if program is None:
        finish(
            Manifest.from_compiler(load_compiler(modules, keep_faulty=True)).check(), output_format
        )
    elif modules:
        raise UsageError("check takes a program or -m, not both")
    else:
        text = read_program(program)
        report = datalog.check(text, file=str(program))
        finish(report, output_format, report.render(text))
