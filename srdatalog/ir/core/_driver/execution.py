"""Running a pipeline's stages in turn, with the checks between them."""

import gc
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Final, Literal

from .._base.op import Op
from .._base.report import VerificationError, VerificationReport
from .._graphs.lowering import CheckedQuestions
from .._graphs.rewriter import GraphRewriter
from .._ops.differences import same_sharing
from .._ops.equality import is_same
from .._ops.fresh import SUPPLY
from .._planning.pipeline import Loop, Pipeline
from .._registry.compiler import Compiler
from .._run.binding import BoundRule, BoundStage, bind
from .._run.context import Context
from .._run.dispatch import Dispatcher
from .._run.engine import Engine
from .._run.lowerer import Lowerer
from .._run.results import RunResult, result_of
from .._run.rewriter import Rewriter
from .._run.run import Run
from .._run.signals import Halt, UnexpectedInput
from .._run.unlowered import SourceQuestions, Unlowered
from . import findings
from .collection import collect_less_often
from .field_checks import Checked
from .verification import Inspection

Verify = Literal["each", "ends", "none", "firing"]
VERIFY: Final[tuple[Verify, ...]] = ("each", "ends", "firing", "none")
_NOTHING_FOUND: Final = VerificationReport.model_construct(diagnostics=(), ok=True)


class Prepared:
    """A pipeline that is bound to a registry. It serves any number of runs."""

    def __init__(self, pipeline: Pipeline, compiler: Compiler) -> None:
        self.pipeline = pipeline
        self.stages = bind(pipeline, compiler)
        self.owners = compiler._op_owners()
        self.dialects = compiler.dialects
        self.rule_ids = [rule_id for stage in self.stages for rule_id in stage.rule_ids]


class Execution:
    def __init__(self, run: Run, prepared: Prepared, verify: Verify) -> None:
        self._run, self._prepared, self._verify = run, prepared, verify
        self._good = run.input
        self._diagnostics: list[VerificationError] = []
        self._stats: list[tuple[str, float, dict[str, int]]] = []
        self._checked: Checked = {}

    def result(self) -> RunResult:
        cause: BaseException | None = None
        passes_on, supply = False, SUPPLY.set(self._run.memory.names)
        thresholds = collect_less_often()
        try:
            self._run_all()
        except Halt as halt:
            self._diagnostics += halt.diagnostics
            cause, passes_on = halt.cause, not halt.diagnostics
        finally:
            SUPPLY.reset(supply)
            if thresholds is not None:
                gc.set_threshold(*thresholds)
            self._run.after_firing = None
        if cause is not None and passes_on:
            raise cause
        found = tuple(self._diagnostics)
        report = VerificationReport(diagnostics=found) if found else _NOTHING_FOUND
        return result_of(self._good, report, (self._stats, self._prepared.rule_ids), cause)

    def _run_all(self) -> None:
        pipeline, stages = self._prepared.pipeline, self._prepared.stages
        self._check_input()
        program = self._run_stages(self._run.input, 0, len(stages), pipeline.loops)
        if not self._run.stopped:
            present: Collection[str] = stages[-1].after if stages else pipeline.source
            name = stages[-1].name if stages else None
            if self._verify == "ends" and stages:
                self._verify_program(self._inspect(program, name), present)
            if pipeline.target and not set(present) <= set(pipeline.target):
                inspection = self._inspect(program, name)
                inspection.check_dialects("target", pipeline.target)
                self._record(inspection.diagnostics(), inspection.cause)
        self._good = program

    def _check_input(self) -> None:
        program: object = self._run.input
        source, stages = self._prepared.pipeline.source, self._prepared.stages
        if not isinstance(program, Op):
            raise Halt(findings.not_a_program(program))
        if self._verify != "none":
            self._verify_program(self._inspect(program, None), source, is_input=True)
        # A stage halts at an op of a dialect that it does not expect, which usually suffices.
        elif not stages or (stages[0].is_rewriting and stages[0].after != stages[0].before):
            inspection = self._inspect(program, None)
            inspection.check_dialects("source", source)
            self._record(inspection.diagnostics(), None)

    def _run_stages(self, program: Op, start: int, end: int, loops: Sequence[Loop]) -> Op:
        while start < end and not self._run.stopped:
            if not loops or loops[0].first != start:
                program, start = self._run_stage(self._prepared.stages[start], program), start + 1
                continue
            loop = loops[0]
            inner = [each for each in loops[1:] if each.last <= loop.last]
            for _ in range(loop.at_most):
                before, program = program, self._run_stages(program, start, loop.last + 1, inner)
                if is_same(before, program, every_field=True) and same_sharing(before, program):
                    break
            start, loops = loop.last + 1, loops[1 + len(inner) :]
        return program

    def _run_stage(self, bound: BoundStage, program: Op) -> Op:
        run = self._run
        if self._verify != "ends":
            self._good = program
        if run.observers:
            run.notify(lambda observer: observer.before_stage(bound.stage, program))
        if self._verify == "firing":
            run.after_firing = lambda now, rule: self._verify_firing(now, rule, bound)
        dispatcher = Dispatcher(run, bound, program)
        engine = _engine_for(dispatcher)
        started = time.perf_counter()
        try:
            result = engine.execute(Context(engine))
        except UnexpectedInput:
            self._good, inspection = program, Inspection(program, run.owners)
            inspection.check_dialects("source", bound.before)
            raise Halt(*inspection.diagnostics()) from None
        except Halt:
            self._good = program
            self._diagnostics += run.reported
            raise
        finally:
            firings = dict.fromkeys(bound.rule_ids, 0)
            for origin in dispatcher.origins:
                if origin is not None and origin.builder is not None:
                    firings[origin.builder.id] += origin.firings
            self._stats.append((bound.name, time.perf_counter() - started, firings))
            run.steps += dispatcher.fuel.firings
        if run.observers:
            run.notify(lambda observer: observer.after_stage(bound.stage, result))
        if run.reported:
            reported, run.reported = run.reported, []
            self._record(reported, None)
        is_verified = result is program and bound.after == bound.before
        if self._verify in ("each", "firing") and not (run.stopped or is_verified):
            if not bound.is_rewriting:
                self._checked = {}  # Little of it is left.
            self._verify_program(self._inspect(result, bound.name), bound.after)
        return result

    def _inspect(self, program: Op, stage: str | None) -> Inspection:
        return Inspection(program, self._run.owners, self._run.unbuilt, stage)

    def _verify_program(
        self, inspection: Inspection, present: Collection[str], *, is_input: bool = False
    ) -> None:
        inspection.check_fields(self._checked)
        if not is_input or inspection.check_dialects("source", present):
            self._run_verifiers(inspection, present)
        self._record(inspection.diagnostics(), inspection.cause)

    def _run_verifiers(self, inspection: Inspection, present: Collection[str]) -> None:
        dialects = [dialect for dialect in self._prepared.dialects if dialect.name in present]
        inspection.check_names(dialects)
        inspection.run_verifiers(dialects, self._run.memory)

    def _verify_firing(self, program: Op, rule: BoundRule, bound: BoundStage) -> None:
        inspection = self._inspect(program, bound.name)
        inspection.culprit = rule
        inspection.check_fields({})
        self._run_verifiers(inspection, bound.after)
        if inspection.has_errors():
            self._record(inspection.diagnostics(), inspection.cause)

    def _record(self, found: list[VerificationError], cause: BaseException | None) -> None:
        """Halt on errors. Keep warnings, but not once more for each stage that they survive."""
        if not found:
            return
        found = _without_repeats(found, self._diagnostics)
        if any(diagnostic.severity == "error" for diagnostic in found):
            raise Halt(*found, cause=cause)
        self._diagnostics += found
        if self._run.witness is not None:
            self._run.witness.warned(found)


def lowerer_for(dispatcher: Dispatcher) -> Lowerer:
    questions = CheckedQuestions if dispatcher.bound.has_graphs else SourceQuestions
    return Lowerer(questions(dispatcher, Unlowered(dispatcher)))


def _engine_for(dispatcher: Dispatcher) -> Engine:
    if not dispatcher.bound.is_rewriting:
        return lowerer_for(dispatcher)
    return GraphRewriter(dispatcher) if dispatcher.bound.has_graphs else Rewriter(dispatcher)


def _without_repeats(
    found: list[VerificationError], earlier: list[VerificationError]
) -> list[VerificationError]:
    """Pair each earlier warning with one that says the same: on the very op, or else on any.

    A path is no guide, since it shifts, nor is identity alone, since an op is rebuilt.
    """

    def gist(diagnostic: VerificationError) -> object:
        return diagnostic.severity, diagnostic.code, diagnostic.message, diagnostic.location

    unpaired: defaultdict[object, Counter[int]] = defaultdict(Counter)
    for diagnostic in earlier:
        unpaired[gist(diagnostic)][id(diagnostic.op)] += 1
    moved = []
    for diagnostic in found:
        if (ops := unpaired[gist(diagnostic)])[id(diagnostic.op)]:
            ops[id(diagnostic.op)] -= 1
        else:
            moved.append(diagnostic)
    spare = Counter({key: ops.total() for key, ops in unpaired.items()})
    new = []
    for diagnostic in moved:
        spare[gist(diagnostic)] -= 1
        if spare[gist(diagnostic)] < 0:
            new.append(diagnostic)
    return new
