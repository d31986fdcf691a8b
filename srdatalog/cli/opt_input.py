"""What `opt` runs: the program in its input file, and the pipeline that its options ask for."""

import importlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from srdatalog.ir.core import (
    Compiler,
    Manifest,
    Op,
    Pipeline,
    VerificationFailed,
    VerificationReport,
    walk,
)
from srdatalog.ir.core._base import with_hint
from srdatalog.ir.core._planning import spellings

from .conventions import UsageError
from .queries import dialect_names, make_plan, rule_ids
from .reproducers import read_input


@dataclass(frozen=True)
class Request:
    file: Path
    source: Sequence[str] | None
    target: Sequence[str] | None
    pipeline: Path | None
    disable: Sequence[str] | None
    stop_after: str | None

    @property
    def is_datalog(self) -> bool:
        return self.file.suffix.lower() == ".dl"

    def render(self, report: VerificationReport) -> str:
        return str(_datalog().render_report(report) if self.is_datalog else report)

    def prepare(self, compiler: Compiler) -> tuple[Op, Pipeline]:
        """Read and plan. A syntax error or a failed plan raises `VerificationFailed`."""
        if self.pipeline and (self.source or self.target):
            raise UsageError("--pipeline holds its own source and target, so give neither")
        manifest = Manifest.from_compiler(compiler)
        source = dialect_names(manifest, "--source", self.source)
        target = dialect_names(manifest, "--target", self.target)
        disabled = rule_ids(manifest, self.disable)
        if self.is_datalog:
            _require_front_end(manifest)
            program, stored = _datalog().parse_file(self.file), None
        else:
            program, stored = read_input(self.file, compiler)
        if self.pipeline:
            stored = Pipeline.load(self.pipeline)
        if stored and not (source or target):
            pipeline = _without(stored, disabled)
        elif self.is_datalog:
            target = target or dialect_names(manifest, "--target", ["target.python"])
            pipeline = _plan_datalog(manifest, source or _datalog().SOURCE, target, disabled)
        else:
            classes = set(map(type, walk(program)))
            used = [d.name for d in compiler.dialects if not classes.isdisjoint(d.ops)]
            pipeline = make_plan(manifest, source or used, target, disabled)
        return program, pipeline if self.stop_after is None else _cut(pipeline, self.stop_after)


def _datalog() -> ModuleType:
    """Import the front end only for its own files: it brings a parser generator with it."""
    return importlib.import_module("srdatalog.datalog")


def _require_front_end(manifest: Manifest) -> None:
    if missing := set(_datalog().SOURCE) - {dialect.name for dialect in manifest.dialects}:
        problem = f'a .dl file needs the dialect "{max(missing)}", which -m did not load'
        raise UsageError(
            with_hint(problem, "leave out -m, or load every dialect on the way with it")
        )


def _plan_datalog(
    manifest: Manifest, source: Sequence[str], target: Sequence[str], disabled: Collection[str]
) -> Pipeline:
    """Scalar expressions stay until the last stage, so a target on the way need not name them."""
    try:
        return make_plan(manifest, source, target, disabled)
    except VerificationFailed:
        return make_plan(manifest, source, (*target, "expr"), disabled)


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
    if count == len(names):
        return pipeline
    return Pipeline(source=pipeline.source, stages=pipeline.stages[:count])
