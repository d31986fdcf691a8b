"""`PassDriver`: validating, planning and running the passes of a compiler."""

import warnings
from collections.abc import Callable, Iterable
from typing import Final, TypeVar, overload

from pydantic import BaseModel

from .._base.errors import PassDependencyError, PipelineError
from .._base.op import Op
from .._base.report import VerificationError, VerificationFailed, VerificationReport
from .._base.wording import brief, with_hint
from .._planning.manifest import Manifest
from .._planning.pipeline import Pipeline
from .._planning.planner import missing_dependency, names
from .._planning.schedules import named_rules, named_steps
from .._registry.compiler import Compiler
from .._registry.phases import Phase, Step
from .._run.memory import Memory
from .._run.observers import EVERY_RUN, Observer
from .._run.results import RunResult
from .._run.run import Run
from .execution import VERIFY, Execution, Prepared, Verify
from .verification import Inspection

_T = TypeVar("_T")
_PIPELINES_KEPT: Final = 64


class PassDriver:
    """Runs the rules of a compiler. Runs share no state, so many threads may share one driver."""

    def __init__(self, compiler: Compiler) -> None:
        if not isinstance(compiler, Compiler):
            problem = f"expected a Compiler, but got {brief(compiler)}"
            raise TypeError(
                with_hint(problem, "register the dialects on a Compiler(), and pass that")
            )
        self.compiler = compiler

    def validate_dependencies(self) -> None:
        """Raise `PassDependencyError` for the first consumed dialect that is not registered."""
        known = {dialect.name for dialect in self.compiler.dialects}
        for dialect in self.compiler.dialects:
            for rule in (*dialect.lowerings, *dialect.rewrites):
                for name in rule.consumes:
                    if name not in known:
                        if failure := self.compiler._failures.get(name):
                            raise PassDependencyError(rule.name, name, dialect.name, failure)
                        raise missing_dependency(rule.name, name, dialect.name, known)

    def verify_all(
        self, prog: object, *, config: Iterable[BaseModel] = ()
    ) -> list[VerificationError]:
        """Call every dialect's verifier, and return all that they found."""
        inspection = Inspection(prog, self.compiler._op_owners())
        inspection.run_verifiers(self.compiler.dialects, Memory(prog, (), config))
        return inspection.diagnostics()

    def verify(self, prog: object, *, config: Iterable[BaseModel] = ()) -> VerificationReport:
        """Check each field's value and each name, then call every verifier."""
        return self._verify(prog, config)[0]

    def plan(
        self,
        source: Iterable[str],
        target: Iterable[str] = (),
        *,
        disable: Iterable[str | Phase | Callable[..., object]] = (),
        schedule: Iterable[Step] | None = None,
    ) -> Pipeline:
        """Order the rules that take `source` to `target`. With no target, only rewrites run.

        `disable` leaves out rules and phases, and `schedule` gives the order outright.
        """
        self.validate_dependencies()
        steps = None if schedule is None else named_steps(schedule, self.compiler)
        manifest = Manifest.from_compiler(self.compiler)
        source, target = names(source, "source"), names(target, "target")
        for name in {*source, *target} - {dialect.name for dialect in self.compiler.dialects}:
            if failure := self.compiler._failures.get(name):
                raise PipelineError(with_hint(f'the dialect "{name}" is not registered', failure))
        return manifest.plan(
            source, target, disable=named_rules(disable, self.compiler), schedule=steps
        )

    def execute(
        self,
        prog: Op,
        pipeline: Pipeline,
        *,
        verify: Verify = "each",
        max_steps: int | None = None,
        state: Iterable[object] = (),
        observers: Iterable[Observer] = (),
        config: Iterable[BaseModel] = (),
    ) -> RunResult:
        """Run a pipeline. What goes wrong with the program or a rule is reported, not raised.

        `verify` checks the input and each stage's result (`"each"`), also each firing of a rewrite
        (`"firing"`), only the input and the result (`"ends"`), or nothing (`"none"`).
        `max_steps` caps the firings in each stage. By default a stage may run for as long as it
        makes progress through its input. `state` and `config` hold one object of each class, for
        `ctx.state` and `ctx.config`.
        """
        prepared = self._prepare(pipeline)
        if verify not in VERIFY:
            choices = '"each", "ends", "firing" and "none"'
            raise ValueError(f"verify={brief(verify)} is none of {choices}")
        if max_steps is not None and (not isinstance(max_steps, int) or max_steps < 0):
            raise ValueError(f"max_steps={brief(max_steps)} is not a number of steps")
        watching = list(observers)
        for observer in watching:
            if not isinstance(observer, Observer):
                raise TypeError(
                    f"observers= holds {brief(observer)}, which is no Observer instance"
                )
        for watch in EVERY_RUN:
            watching.append(watch(self.compiler))
        run = Run(prog, prepared.owners, Memory(prog, state, config), max_steps, watching)
        return Execution(run, prepared, verify).result()

    @overload
    def run(
        self,
        prog: _T,
        pipeline: None = None,
        *,
        state: Iterable[object] = (),
        config: Iterable[BaseModel] = (),
    ) -> _T: ...
    @overload
    def run(
        self,
        prog: Op,
        pipeline: Pipeline,
        *,
        state: Iterable[object] = (),
        config: Iterable[BaseModel] = (),
    ) -> Op: ...
    def run(
        self,
        prog: object,
        pipeline: Pipeline | None = None,
        *,
        state: Iterable[object] = (),
        config: Iterable[BaseModel] = (),
    ) -> object:
        """Return the pipeline's result, or raise `VerificationFailed`.

        With no pipeline, validate dependencies, verify `prog`, and return it as it is. Each warning
        of the run goes to `warnings.warn`.
        """
        if pipeline is None:
            self.validate_dependencies()
            report, cause = self._verify(prog, config)
        else:
            result = self.execute(prog, pipeline, state=state, config=config)  # type: ignore[arg-type]  # It reports a non-op.
            prog, report, cause = result.program, result.report, result.cause
        if not report.ok:
            raise VerificationFailed(report) from cause
        for finding in report.diagnostics:
            warnings.warn(str(finding), stacklevel=2)
        return prog

    def _prepare(self, pipeline: Pipeline) -> Prepared:
        """Bind a pipeline, unless that has been done since the last registration."""
        kept = self.compiler._derived()
        if not isinstance(prepared := kept.get(id(pipeline)), Prepared):
            self.validate_dependencies()
            if len(kept) > _PIPELINES_KEPT:
                kept.clear()
            prepared = kept[id(pipeline)] = Prepared(pipeline, self.compiler)
        return prepared

    def _verify(
        self, prog: object, config: Iterable[BaseModel]
    ) -> tuple[VerificationReport, BaseException | None]:
        inspection = Inspection(prog, self.compiler._op_owners())
        inspection.check_fields({})
        inspection.check_registered()
        inspection.check_names(self.compiler.dialects)
        inspection.run_verifiers(self.compiler.dialects, Memory(prog, (), config))
        return VerificationReport(diagnostics=tuple(inspection.diagnostics())), inspection.cause
