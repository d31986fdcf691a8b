"""From a program's text to `hir`, and to the report of all that is wrong with it."""

import os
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


def parse(text: str, *, file: str = "<program>") -> hir.Program:
    """Parse a program, or raise `VerificationFailed` with all its errors if it does not parse."""
    parsed = _parse(text, file)
    if parsed.errors:
        raise VerificationFailed(_report(parsed))
    return parsed.program


def parse_file(path: str | os.PathLike[str]) -> hir.Program:
    return parse(read_program(Path(path)), file=os.fspath(path))


def check(text: str, *, file: str = "<program>") -> VerificationReport:
    """Report every error in a program, in the order of the text."""
    return _report(_parse(text, file))


def checked(text: str, file: str) -> Parsed:
    """Return a valid program, or raise `VerificationFailed`."""
    parsed = _parse(text, file)
    if not (report := _report(parsed)).ok:
        raise VerificationFailed(report)
    return parsed


def _parse(text: str, file: str) -> Parsed:
    return parse_statements(text.removeprefix("\ufeff"), _base.printable(file, keep="\t"))


def _report(parsed: Parsed) -> VerificationReport:
    compiler = Compiler()
    compiler.register_dialect(expr.DIALECT)
    compiler.register_dialect(hir.DIALECT)
    # A type whose declaration did not parse is taken to exist, with nothing known about it.
    lost_types = [hir.TypeDeclaration(name, ()) for name in parsed.lost_names]
    found = PassDriver(compiler).verify(hir.Program((*parsed.items, *lost_types))).diagnostics
    errors = parsed.errors + [x for x in found if not _is_consequence(x, parsed)]
    errors.sort(key=lambda e: (e.location.line, e.location.column) if e.location else (0, 0))
    return VerificationReport(diagnostics=tuple(errors))


def _is_consequence(error: VerificationError, parsed: Parsed) -> bool:
    """Tell whether an error is there only because a declaration did not parse."""
    match error.op:
        case hir.Atom(name) | hir.Directive(name):
            return error.code == "undeclared-relation" and name in parsed.lost_names
        case hir.TypeDeclaration(members=()):
            return True
    return False


def render_report(report: VerificationReport, text: str | None = None) -> str:
    """Show each diagnostic with its line and a caret. The lines come from `text`, or the files."""
    return report.render(_read if text is None else text)


def _read(file: str) -> str | None:
    return read_program(Path(file)) if Path(file).is_file() else None
