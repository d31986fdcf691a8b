"""What `opt` runs: the program in its input file, and the pipeline that its options ask for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Manifest,
    Pipeline,
    SrdatalogError,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._base import with_hint
from srdatalog.ir.core._driver import Verify
from srdatalog.ir.core._formats import Reproducer
from srdatalog.ir.core._planning import part_of
from srdatalog.ir.core._registry import offered

from .conventions import UsageError
from .programs import datalog, dialects_of, is_datalog, read_program, source_text
from .queries import dialect_names, listed_names, make_plan, refuse_both, rule_ids, without_rules
from .registry import DATALOG, load_compiler, load_module
from .settings import configured, schedule_of

_SCALARS = "expr"


@dataclass(frozen=True)
class Prepared:
    job: Reproducer  # With the pipeline that is to run.
    pipeline: Pipeline
    planned: Pipeline  # Before `--stop-after` cut it.
    manifest: Manifest
    is_replay: bool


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
        return is_datalog(self.file, self.reader)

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
            return str(datalog().render_report(report))
        return str(report) if self.reader is None else report.render(self.source_text)

    def source_text(self, file: str) -> str | None:
        """Return the text that locations point into. Only the input is ever read for that."""
        is_input = Path(file).name == self.file.name or (self.reader and not Path(file).is_file())
        if not is_input or not (self.reader or self.is_datalog):
            return None
        with suppress(SrdatalogError):
            if self.file.is_file():  # A pipe cannot be read again.
                return source_text(self.file, self.reader)
        return None

    def prepare(self, compiler: Compiler) -> Prepared:
        """Read and plan. A syntax error or a failed plan raises `VerificationFailed`."""
        refuse_both(self.pipeline, self.source, self.target, self.schedule)
        manifest = Manifest.from_compiler(compiler)
        source = dialect_names(manifest, "--source", self.source)
        target = dialect_names(manifest, "--target", self.target)
        disabled, schedule = rule_ids(manifest, self.disable), schedule_of(self.schedule)
        read = read_program(self.file, self.reader, compiler)
        stored = Pipeline.load(self.pipeline) if self.pipeline else read.pipeline
        if stored and not (source or target or schedule):
            planned = without_rules(stored, disabled)
        else:
            if self.is_datalog:
                source = source or datalog().SOURCE
                target = target or dialect_names(manifest, "--target", ["target.python"])
            source = source or tuple(dialects_of(read.program, compiler))
            try:
                planned = make_plan(manifest, source, target, disabled, schedule)
            except VerificationFailed:
                if not (target and _has_datalog_scalars(compiler)):
                    raise
                planned = make_plan(manifest, source, (*target, _SCALARS), disabled, schedule)
        pipeline = planned if self.stop_after is None else _cut(planned, self.stop_after)
        config, verify = configured(self.settings, read.config), self.verify or read.verify
        job = replace(read, pipeline=pipeline, config=config, verify=verify)
        return Prepared(job, pipeline, planned, manifest, is_replay=read.pipeline is not None)


def _has_datalog_scalars(compiler: Compiler) -> bool:
    """The shipped scalars stay until the last stage, so a target need not name them."""
    ops = (op for dialect in compiler.dialects if dialect.name == _SCALARS for op in dialect.ops)
    return any(op.__module__.startswith("srdatalog.ir.dialects.") for op in ops)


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
