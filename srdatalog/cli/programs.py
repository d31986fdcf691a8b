"""Reading a program from a file: Datalog, IR as text or JSON, or a user's own language."""

import importlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import ModuleType

from srdatalog.ir.core import (
    Compiler,
    FormatError,
    Location,
    Op,
    SrdatalogError,
    VerificationError,
    VerificationFailed,
    VerificationReport,
    parse_ir,
    walk,
)
from srdatalog.ir.core._base import brief, decode, read_bytes, with_hint
from srdatalog.ir.core._driver import collection_paused
from srdatalog.ir.core._formats import MAX_TEXT_BYTES, Reproducer

from .conventions import UsageError
from .registry import load_function
from .user_code import user_traceback


class Form(Enum):
    DATALOG = "read as Datalog"
    TEXT = "read as IR text"
    JSON = "read as JSON"


class Unreadable(FormatError):
    """The input cannot be read. `report` says so as a finding, for a document on stdout."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(cause)
        problem, _, hint = cause.partition("\n  hint: ")
        code, place = "unreadable-input", Location(file, 1, 1)
        if at := re.match(rf"{re.escape(file)}:(\d+):(\d+): ", problem):
            code, place = "syntax", Location(file, int(at[1]), int(at[2]))
            problem = problem[at.end() :]
        found = VerificationError(code=code, message=problem, hint=hint or None, location=place)
        self.report = VerificationReport(diagnostics=(found,))


def form_of(path: Path) -> Form:
    return {".dl": Form.DATALOG, ".ir": Form.TEXT}.get(path.suffix.lower(), Form.JSON)


def is_datalog(path: Path, reader: str | None) -> bool:
    return reader is None and form_of(path) is Form.DATALOG


def read_program(path: Path, reader: str | None, compiler: Compiler) -> Reproducer:
    """A syntax error in source text raises `VerificationFailed`, and a bad file `Unreadable`."""
    file = str(path)
    function = None if reader is None else load_function("--reader", reader)
    if is_datalog(path, reader):
        _require_front_end(compiler)
    try:
        if function:
            return Reproducer(_parsed(function, source_text(path, reader), file))
        if is_datalog(path, reader):
            return Reproducer(datalog().parse_file(path))
        if form_of(path) is Form.JSON:
            return Reproducer.load(file, compiler)
        with collection_paused():
            return Reproducer(parse_ir(read_bytes(file, MAX_TEXT_BYTES), compiler, file=file))
    except VerificationFailed:
        raise
    except SrdatalogError as error:
        hint = None if reader else _hint_at_the_name(path)
        raise Unreadable(file, with_hint(str(error), hint) if hint else str(error)) from None


def _hint_at_the_name(path: Path) -> str | None:
    """A file's name decides how it is read, and the shell may have given it a misleading one."""
    with suppress(OSError):
        if path.is_file() and form_of(path) is not Form.DATALOG:
            with path.open("rb") as stream:
                start = stream.read(200)
            if form_of(path) is Form.TEXT and start.startswith(b"{"):
                return "if this is JSON, as a reproducer is, end its name with .json"
            if form_of(path) is Form.JSON and re.match(rb"(%\w+ = )?\w+\.\w", start):
                return "if this is IR as text, end its name with .ir"
    return None


def source_text(path: Path, reader: str | None) -> str:
    """Return the text that the parser of a source file is given, with `\\n` for its line ends."""
    if is_datalog(path, reader):
        return str(importlib.import_module("srdatalog.datalog.text").read_program(path))
    return re.sub(r"\r\n?", "\n", decode(read_bytes(path), str(path)))


def dialects_of(program: Op, compiler: Compiler) -> list[str]:
    classes = set(map(type, walk(program)))
    return [d.name for d in compiler.dialects if not classes.isdisjoint(d.ops)]


def _parsed(reader: Callable[..., object], text: str, file: str) -> Op:
    """Call a user's parser with the text, and with the file's name if it takes one."""
    parameters = list(inspect.signature(reader).parameters.values())[1:]
    named = {p.name: file for p in parameters if p.name in ("file", "filename", "path")}
    more = (
        [file] if parameters and not named and parameters[0].default is parameters[0].empty else []
    )
    try:
        program = reader(text, *more, **named)
    except VerificationFailed:
        raise
    except SyntaxError as error:
        place = Location(file, error.lineno, error.offset or 1) if error.lineno else None
        found = VerificationError(code="syntax", message=str(error.msg), location=place)
        raise VerificationFailed(VerificationReport(diagnostics=(found,))) from None
    except Exception as error:
        raise UsageError(f"--reader cannot read {file}\n{user_traceback(error)}") from None
    if not isinstance(program, Op):
        raise UsageError(f"--reader returned {brief(program)}, which is no op")
    return program


def datalog() -> ModuleType:
    """Import the front end only for its own files: it brings a parser generator with it."""
    return importlib.import_module("srdatalog.datalog")


def _require_front_end(compiler: Compiler) -> None:
    if missing := set(datalog().SOURCE) - {dialect.name for dialect in compiler.dialects}:
        problem = f'a .dl file needs the dialect "{max(missing)}", which -m did not load'
        raise UsageError(
            with_hint(problem, "leave out -m, or load every dialect on the way with it")
        )
