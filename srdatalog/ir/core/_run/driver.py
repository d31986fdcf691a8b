"""`PassDriver`: validating, planning and running the passes of a compiler."""

from collections.abc import Iterable
from typing import TypeVar, get_args, overload

from .._base.op import Op
from .._base.report import VerificationError, VerificationFailed, VerificationReport
from .._base.wording import brief, with_hint
from .._planning.manifest import Manifest
from .._planning.pipeline import Pipeline
from .._planning.planner import missing_dependency
from .._registry.dialect import Compiler
from .binding import bind
from .execution import Execution, Verify, collection_paused
from .observers import Observer
from .results import RunResult
from .run import Run
from .verification import Inspection

_T = TypeVar("_T")


class PassDriver:
    """Runs the rules of a compiler. It keeps no state, so many threads may share one."""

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
                        raise missing_dependency(rule.name, name, dialect.name, known)

    def verify_all(self, prog: object) -> list[VerificationError]:
        """Call every dialect's verifier, and return all that they found."""
        inspection = Inspection(prog, self.compiler._op_owners())
        inspection.run_verifiers(self.compiler.dialects)
        return inspection.diagnostics()

    def verify(self, prog: object) -> VerificationReport:
        """Check each field's value against its annotation, then call every verifier."""
        return self._verify(prog)[0]

    def plan(
        self, source: Iterable[str], target: Iterable[str] = (), *, disable: Iterable[str] = ()
    ) -> Pipeline:
        """Order the rules that take `source` to `target`. With no target, only rewrites run."""
        self.validate_dependencies()
        return Manifest.from_compiler(self.compiler).plan(source, target, disable=disable)

    def execute(
        self,
        prog: Op,
        pipeline: Pipeline,
        *,
        verify: Verify = "each",
        max_steps: int | None = None,
        state: Iterable[object] = (),
        observers: Iterable[Observer] = (),
    ) -> RunResult:
        """Run a pipeline. What goes wrong with the program or a rule is reported, not raised.

        `max_steps` caps the firings in each stage. By default a stage may run for as long as it
        makes progress through its input.
        """
        self.validate_dependencies()
        if verify not in get_args(Verify):
            raise ValueError(f'verify={brief(verify)} is none of "each", "ends" and "none"')
        if max_steps is not None and (not isinstance(max_steps, int) or max_steps < 0):
            raise ValueError(f"max_steps={brief(max_steps)} is not a number of steps")
        watching = tuple(observers)
        for observer in watching:
            if not isinstance(observer, Observer):
                raise TypeError(
                    f"observers= holds {brief(observer)}, which is no Observer instance"
                )
        owners = self.compiler._op_owners()
        stages = bind(pipeline, self.compiler, owners)
        run = Run(prog, owners, max_steps, state, watching)
        return Execution(run, pipeline, stages, self.compiler.dialects, verify).result()

    @overload
    def run(self, prog: _T, pipeline: None = None) -> _T: ...
    @overload
    def run(self, prog: Op, pipeline: Pipeline) -> Op: ...
    def run(self, prog: object, pipeline: Pipeline | None = None) -> object:
        """Return the pipeline's result, or raise `VerificationFailed`.

        With no pipeline, validate dependencies, verify `prog`, and return it as it is.
        """
        self.validate_dependencies()
        if pipeline is None:
            report, cause = self._verify(prog)
        else:
            result = self.execute(prog, pipeline)  # type: ignore[arg-type]  # It reports a non-op.
            prog, report, cause = result.program, result.report, result.cause
        if not report.ok:
            raise VerificationFailed(report) from cause
        return prog

    def _verify(self, prog: object) -> tuple[VerificationReport, BaseException | None]:
        inspection = Inspection(prog, self.compiler._op_owners())
        with collection_paused():
            inspection.check_fields()
            inspection.run_verifiers(self.compiler.dialects)
            return VerificationReport(diagnostics=tuple(inspection.diagnostics())), inspection.cause
