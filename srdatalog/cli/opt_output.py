"""What `opt` writes. No file replaces an input or another output, and IR can be read back."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from srdatalog.ir.core import Compiler, FormatError, Op, dump_ir, format_ir, load_ir, parse_ir, walk
from srdatalog.ir.core._base import (
    STDOUT,
    Role,
    display_name,
    identity,
    refuse_overwriting,
    with_hint,
    write_atomically,
)
from srdatalog.ir.core._ops import layout_of

from .conventions import ReportFormat, UsageError, print_document, tell
from .opt_input import Request
from .programs import Form, form_of
from .user_code import running, user_traceback

_DASH = Path("-")


@dataclass(frozen=True)
class Outputs:
    request: Request
    result: Path | None
    emit: bool
    page: Path | None
    reproducer: Path | None
    format: ReportFormat

    @property
    def prints_document(self) -> bool:
        return self.format is not ReportFormat.TEXT

    @property
    def result_file(self) -> Path | None:
        return None if self.result == _DASH else self.result

    @property
    def whole_run(self) -> Path | None:
        """Return the file beside the reproducer, unless that is a stream or it is the input."""
        path = self.reproducer
        if path is None or (path.exists() and not path.is_file()):
            return None
        beside = path.with_name(f"{path.stem}.full{path.suffix}")
        return None if identity(beside) == identity(self.request.file) else beside

    def check(self, *, is_replay: bool = False) -> None:
        """Refuse the call if a file would be lost. Ask again once more modules are imported."""
        self.check_page()
        result: Role = ("--output", self.result_file)
        printed = [STDOUT] if self.prints_document else []
        refuse_overwriting([result, *self._reproducers(), *printed])
        refuse_overwriting(self._reproducers(), self._inputs())
        # A reproducer holds more than a result does.
        may_update = self._is_in_the_inputs_form() and not is_replay
        refuse_overwriting([result], self._inputs()[1:] if may_update else self._inputs())
        if self._prints():
            refuse_overwriting([STDOUT], self._inputs())
        if self.result_file and not self.emit:
            _require_form("--output", self.result_file, Form.JSON, Form.TEXT)
        if self.reproducer:
            _require_form("--reproducer", self.reproducer, Form.JSON)

    def check_page(self) -> None:
        if self.page is None:
            return
        page: Role = ("--html", self.page)
        refuse_overwriting([page], self._inputs())
        printed = [STDOUT] if self._prints() else []
        for role, file in (("--output", self.result_file), *self._reproducers(), *printed):
            if file is not None and identity(file) == identity(self.page):
                refuse_overwriting([page, (role, file)])

    def deliver(self, program: Op, emitted: str | None, compiler: Compiler) -> None:
        """Write the result to its file, or else print it if no document takes its place."""
        if self.result_file:
            is_text = form_of(self.result_file) is Form.TEXT
            text = _stored(program, compiler, as_text=is_text) if emitted is None else emitted
            if _is_stdout(self.result_file):
                print_document(text)
            else:
                write_atomically(self.result_file, text.encode(errors="surrogateescape"))
        elif self.prints_document:
            return
        elif emitted is not None:
            print_document(emitted.removesuffix("\n") + "\n")
        elif self.result:
            print_document(_stored(program, compiler, as_text=False))
        elif sys.stdout.isatty():
            print(format_ir(program, short=True))
        else:
            print_document(format_ir(program) + "\n")
            if field := _opaque_field(program):
                tell(f"warning: this text cannot be read back, since {field} is Opaque")

    def _prints(self) -> bool:
        return self.prints_document or self.result_file is None

    def _inputs(self) -> list[Role]:
        return [("the input", self.request.file), ("--pipeline", self.request.pipeline)]

    def _reproducers(self) -> list[Role]:
        return [("--reproducer", self.reproducer), ("the whole run", self.whole_run)]

    def _is_in_the_inputs_form(self) -> bool:
        """An IR file may be replaced with its result, in the same form."""
        if self.result_file is None or self.emit or self.request.reader:
            return False
        return form_of(self.request.file) is form_of(self.result_file) is not Form.DATALOG


def _is_stdout(path: Path) -> bool:
    """Replacing that file would lose what `>>` is to keep."""
    return identity(path) is not None and identity(path) == identity(STDOUT[1])


def _opaque_field(program: Op) -> str | None:
    ops = list(walk(program))
    for cls in dict.fromkeys(map(type, ops)):
        for field in (each for each in layout_of(cls).fields if each.opaque):
            if any(type(op) is cls and getattr(op, field.name) is not None for op in ops):
                return f"{display_name(cls)}.{field.name}"
    return None


def _require_form(option: str, path: Path, *forms: Form) -> None:
    if (form := form_of(path)) not in forms:
        problem = f"{option} {path} could not be read back: a {path.suffix} file is {form.value}"
        suffixes = ".json or .ir" if Form.TEXT in forms else ".json"
        raise UsageError(with_hint(problem, f"end the name with {suffixes}"))


def _stored(program: Op, compiler: Compiler, *, as_text: bool) -> str:
    """Return the text of an IR file, once it has been read back."""
    text = dump_ir(program)  # Its refusals name the field.
    read: Callable[..., Op] = parse_ir if as_text else load_ir
    text = format_ir(program, locations=True) + "\n" if as_text else text
    try:
        with running("an op's own check"):
            read(text, compiler, file="the result")
    except FormatError as error:
        problem = f"--output: nothing is written, since it could not be read back: {error}"
        raise UsageError(with_hint(problem, "leave out --output to see the result")) from None
    return text


def source_of(program: Op) -> str:
    """Return the text that `--emit` gives."""
    name, source = display_name(type(program)), getattr(program, "source", None)
    if not callable(source):
        problem = f"--emit: the result, {name}, has no source() method to give its text"
        raise UsageError(
            with_hint(problem, "run the pipeline to a target that has, or drop --emit")
        )
    with running(f"{name}.source()"):
        try:
            text = source()
            str(text).encode(errors="surrogateescape")
        except Exception as error:
            raise UsageError(f"--emit: {name}.source() failed\n{user_traceback(error)}") from None
    if text is None or isinstance(text, bytes):
        raise UsageError(f"--emit: {name}.source() returned {type(text).__name__}, not text")
    return str(text)
