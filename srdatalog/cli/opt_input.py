"""What `opt` runs: the program in its input file, and the pipeline that its options ask for."""

import importlib
import inspect
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    FormatError,
    Location,
    Manifest,
    Op,
    Pipeline,
    VerificationError,
    VerificationFailed,
    VerificationReport,
    parse_ir,
    walk,
)
from srdatalog.ir.core._base import brief, decode, read_bytes, with_hint
from srdatalog.ir.core._formats import MAX_TEXT_BYTES, Reproducer
from srdatalog.ir.core._planning import part_of, spellings
from srdatalog.ir.core._registry import offered
from srdatalog.ir.core._run import Verify, collection_paused

from .conventions import UsageError
from .queries import dialect_names, listed_names, make_plan, rule_ids
from .registry import DATALOG, load_compiler, load_function, load_module
from .settings import configured, schedule_of
from .user_code import user_traceback


@dataclass(frozen=True)
class Request:
    file: Path
    reader: str | None
    source: Sequence[str] | None
    target: Sequence[str] | None
    pipeline: Path | None
    schedule: str | None
    disable: Sequence[str] | None
    stop_after: str | None
    settings: Sequence[str] | None
    verify: Verify | None

    @property
    def is_datalog(self) -> bool:
        return self.reader is None and self.file.suffix.lower() == ".dl"

    def modules(self, given: Sequence[str] | None) -> Sequence[str]:
        """A parser's module stands in for `-m` if it holds dialects."""
        home = (self.reader or "").rpartition(":")[0]
        return given or ([home] if home and any(offered(load_module(home), Dialect)) else [])

    def compiler(self, modules: Sequence[str] | None) -> Compiler:
        wanted = listed_names([*(self.source or ()), *(self.target or ())])
        return load_compiler(
            self.modules(modules), [*wanted, *(DATALOG if self.is_datalog else ())]
        )

    def render(self, report: VerificationReport) -> str:
        """Show a report on source text as its language's users would see it."""
        if self.is_datalog:
            return str(_datalog().render_report(report))
        return str(report) if self.reader is None else report.render(self.source_text)

    def source_text(self, file: str) -> str | None:
        """Return the text that locations point into. Only the input is ever read for that."""
        is_input = Path(file).name == self.file.name or (self.reader and not Path(file).is_file())
        if not is_input or not (self.reader or self.is_datalog):
            return None
        with suppress(FormatError):
            return decode(read_bytes(self.file), file)
        return None

    def prepare(self, compiler: Compiler) -> tuple[Reproducer, Pipeline]:
        """Read and plan. A syntax error or a failed plan raises `VerificationFailed`."""
        if self.pipeline and (self.source or self.target or self.schedule):
            raise UsageError("--pipeline holds its own source and target, so give neither")
        manifest = Manifest.from_compiler(compiler)
        source = dialect_names(manifest, "--source", self.source)
        target = dialect_names(manifest, "--target", self.target)
        disabled, schedule = rule_ids(manifest, self.disable), schedule_of(self.schedule)
        read = self._read(compiler, manifest)
        stored = Pipeline.load(self.pipeline) if self.pipeline else read.pipeline
        if stored and not (source or target or schedule):
            pipeline = _without(stored, disabled)
        elif self.is_datalog:
            source = source or _datalog().SOURCE
            target = target or dialect_names(manifest, "--target", ["target.python"])
            try:
                pipeline = make_plan(manifest, source, target, disabled, schedule)
            except VerificationFailed:  # Scalars stay to the end, so a target need not name them.
                pipeline = make_plan(manifest, source, (*target, "expr"), disabled, schedule)
        else:
            classes = set(map(type, walk(read.program)))
            used = [d.name for d in compiler.dialects if not classes.isdisjoint(d.ops)]
            pipeline = make_plan(manifest, source or used, target, disabled, schedule)
        pipeline = pipeline if self.stop_after is None else _cut(pipeline, self.stop_after)
        config, verify = configured(self.settings, read.config), self.verify or read.verify
        return replace(read, pipeline=pipeline, config=config, verify=verify), pipeline

    def _read(self, compiler: Compiler, manifest: Manifest) -> Reproducer:
        file = str(self.file)
        if self.reader is not None:
            reader = load_function("--reader", self.reader)
            return Reproducer(_parsed(reader, decode(read_bytes(file), file), file))
        if self.is_datalog:
            _require_front_end(manifest)
            return Reproducer(_datalog().parse_file(self.file))
        if self.file.suffix.lower() != ".ir":
            return Reproducer.load(file, compiler)
        with collection_paused():
            return Reproducer(parse_ir(read_bytes(file, MAX_TEXT_BYTES), compiler, file=file))


def _parsed(reader: Callable[..., object], text: str, file: str) -> Op:
    """Call a user's parser with the text, and with the file's name if it takes one."""
    parameters = list(inspect.signature(reader).parameters.values())[1:]
    named = {p.name: file for p in parameters if p.name in ("file", "filename", "path")}
    more = (
        [file] if parameters and not named and parameters[0].default is parameters[0].empty else []
    )
    try:
        program = reader(text.replace("\r\n", "\n"), *more, **named)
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


def _datalog() -> ModuleType:
    """Import the front end only for its own files: it brings a parser generator with it."""
    return importlib.import_module("srdatalog.datalog")


def _require_front_end(manifest: Manifest) -> None:
    if missing := set(_datalog().SOURCE) - {dialect.name for dialect in manifest.dialects}:
        problem = f'a .dl file needs the dialect "{max(missing)}", which -m did not load'
        raise UsageError(
            with_hint(problem, "leave out -m, or load every dialect on the way with it")
        )


def _without(pipeline: Pipeline, disabled: Collection[str]) -> Pipeline:
    names = {name for rule_id in disabled for name in spellings(rule_id)}
    stages = tuple(
        stage.model_copy(update={"rules": tuple(r for r in stage.rules if r not in names)})
        for stage in pipeline.stages
    )
    return pipeline.model_copy(update={"stages": stages})


def _cut(pipeline: Pipeline, last: str) -> Pipeline:
    """Keep the stages up to the one of that name or number. Number 0 keeps none."""
    names = [stage.name for stage in pipeline.stages]
    counts = {str(count): count for count in range(len(names) + 1)}
    count = names.index(last) + 1 if last in names else counts.get(last)
    if count is None:
        listed = "".join(f"\n    {number}. {name}" for number, name in enumerate(names, 1))
        hint = f"give the name or number of one of these:{listed}" if names else "there is none"
        raise UsageError(with_hint(f'--stop-after: no stage is named "{last}"', hint))
    return pipeline if count == len(names) else part_of(pipeline, 0, count, pipeline.source)
