"""From a program's text to `hir`, and to the report of all that is wrong with it."""

import os
import re
from functools import partial
from pathlib import Path

from srdatalog.ir.core import (
    Compiler,
    PassDriver,
    VerificationError,
    VerificationFailed,
    VerificationReport,
    _base,
)
from srdatalog.ir.dialects import expr, hir

from .parser import Parsed, parse_statements
from .text import read_program

SOURCE: tuple[str, ...] = ("expr", "hir")

printable = partial(_base.printable, keep="\t")


def parse(text: str, *, file: str = "<program>") -> hir.Program:
    """Parse a program, or raise `VerificationFailed` with all its errors if it does not parse."""
    parsed = _parse(text, file)
    if parsed.errors:
        raise VerificationFailed(_report(parsed))
    return hir.Program(tuple(parsed.items))


def parse_file(path: str | os.PathLike[str]) -> hir.Program:
    return parse(read_program(Path(path)), file=os.fspath(path))


def check(text: str, *, file: str = "<program>") -> VerificationReport:
    """Report every error in a program, in the order of the text."""
    return _report(_parse(text, file))


def checked(text: str, file: str) -> tuple[hir.Program, VerificationReport]:
    """Return a valid program and the notes on it, or raise `VerificationFailed`."""
    parsed = _parse(text, file)
    if not (report := _report(parsed)).ok:
        raise VerificationFailed(report)
    return hir.Program(tuple(parsed.items)), report


def _parse(text: str, file: str) -> Parsed:
    return parse_statements(text.removeprefix("\ufeff"), printable(file))


def _report(parsed: Parsed) -> VerificationReport:
    compiler = Compiler()
    compiler.register_dialect(expr.DIALECT)
    compiler.register_dialect(hir.DIALECT)
    found = PassDriver(compiler).verify(hir.Program(tuple(parsed.items))).diagnostics
    errors = parsed.errors + parsed.notes + [x for x in found if not _is_consequence(x, parsed)]
    errors.sort(key=lambda e: (e.location.line, e.location.column) if e.location else (0, 0))
    return VerificationReport(diagnostics=tuple(errors))


def _is_consequence(error: VerificationError, parsed: Parsed) -> bool:
    """Tell whether a name is missing only because its declaration did not parse."""
    return error.code.startswith("undeclared") and error.message.split()[1] in parsed.lost_names


def render_report(report: VerificationReport, text: str | None = None) -> str:
    """Show each diagnostic with its line and a caret. The lines come from `text`, or the files."""
    sources: dict[str, list[str]] = {}
    blocks = []
    for diagnostic in report.diagnostics:
        at = diagnostic.location
        # A path in the IR says nothing to a program's author, unless a rule is at fault.
        plain = diagnostic if diagnostic.rule else diagnostic.model_copy(update={"path": None})
        head, *rest = str(plain).split("\n")
        if at is not None:
            if at.file not in sources:
                sources[at.file] = (_read(at.file) if text is None else text).split("\n")
            rest[:0] = _excerpt(sources[at.file], at.line, at.column)
        blocks.append("\n".join(map(printable, [head, *rest])))
    return "\n".join([*blocks, str(report).rpartition("\n")[2]])


def _read(file: str) -> str:
    return read_program(Path(file)) if Path(file).is_file() else ""


def _excerpt(lines: list[str], line: int, column: int) -> list[str]:
    if not 0 < line <= len(lines) or not lines[line - 1]:
        return []
    start = max(0, column - 80) if len(lines[line - 1]) > 120 else 0
    shown = lines[line - 1].rstrip("\r")[start : start + 120]
    lead = re.sub(r"[^\t]", " ", printable(shown[: column - 1 - start]))
    return [f"{line:>5} | {shown}", f"{'':>5} | {lead}^"]
