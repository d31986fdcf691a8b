"""Running a pipeline's stages in turn, with the checks between them."""

import gc
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from .._base.op import Op
from .._base.report import VerificationError, VerificationReport
from .._planning.pipeline import Pipeline
from .._registry.dialect import Dialect
from . import faults
from .binding import BoundStage
from .lowerer import Lowerer
from .results import RunResult, StageStats, Stats
from .rewriter import Rewriter
from .run import Halt, Run
from .verification import Inspection

Verify = Literal["each", "ends", "none"]


@contextmanager
def collection_paused() -> Iterator[None]:
    """Ops hold no cycles, yet looking for some would take a third of a large run's time."""
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()


class Execution:
    def __init__(
        self,
        run: Run,
        pipeline: Pipeline,
        stages: list[BoundStage],
        dialects: Sequence[Dialect],
        verify: Verify,
    ) -> None:
        self._run, self._pipeline, self._stages = run, pipeline, stages
        self._dialects, self._verify = dialects, verify
        self._good = run.input
        self._diagnostics: list[VerificationError] = []
        self._stats: list[StageStats] = []

    def result(self) -> RunResult:
        cause = None
        try:
            with collection_paused():
                try:
                    self._run_stages()
                finally:
                    self._run.release()
        except Halt as halt:
            self._diagnostics += halt.diagnostics
            cause = halt.cause
            passed_on = not halt.diagnostics
        else:
            passed_on = False
        if cause is not None and passed_on:
            raise cause
        firings = {rule_id: 0 for bound in self._stages for rule_id in bound.rule_ids}
        for stage in self._stats:
            for rule_id, count in stage.firings.items():
                firings[rule_id] += count
        report = VerificationReport(diagnostics=tuple(self._diagnostics))
        return RunResult(
            self._good, report, Stats(stages=tuple(self._stats), firings=firings), cause
        )

    def _run_stages(self) -> None:
        self._check_input()
        program, target = self._run.input, self._pipeline.target
        present: Collection[str] = self._pipeline.source
        name = None
        for bound in self._stages:
            program = self._run_stage(bound, program)
            present, name = bound.after, bound.stage.name
            if self._run.stopped:
                self._good = program
                return
            if self._verify == "each" or (self._verify == "ends" and bound is self._stages[-1]):
                self._verify_program(self._inspect(program, name), present)
            if bound is not self._stages[-1] and self._verify != "ends":
                self._good = program
        if target and not set(present) <= set(target):
            inspection = self._inspect(program, name)
            inspection.check_dialects("target", target)
            self._record(inspection)
        self._good = program

    def _check_input(self) -> None:
        program, source = self._run.input, self._pipeline.source
        if not isinstance(program, Op):
            raise Halt(faults.not_a_program(program))
        inspection = self._inspect(program, None)
        if self._verify != "none":
            self._verify_program(inspection, source, is_input=True)
            return
        first = self._stages[0] if self._stages else None
        # A stage halts at an op of a dialect that it does not expect, which usually suffices.
        if first is None or (first.stage.kind == "rewrite" and first.after != first.before):
            inspection.check_dialects("source", source)
            self._record(inspection)

    def _run_stage(self, bound: BoundStage, program: Op) -> Op:
        stage, run = bound.stage, self._run
        run.notify(lambda observer: observer.before_stage(stage, program))
        engine = (Rewriter if stage.kind == "rewrite" else Lowerer)(run, bound, program)
        started = time.perf_counter()
        try:
            result = engine.execute()
        except Halt:
            self._good = program
            raise
        finally:
            engine.close()
            firings = dict.fromkeys(bound.rule_ids, 0)
            for rule, count in Counter(run.provenance.rules[engine.budget.first_step :]).items():
                firings[rule.id] += count
            seconds = time.perf_counter() - started
            self._stats.append(StageStats(name=stage.name, seconds=seconds, firings=firings))
        run.notify(lambda observer: observer.after_stage(stage, result))
        return result

    def _inspect(self, program: Op, stage: str | None) -> Inspection:
        return Inspection(program, self._run.owners, self._run.provenance, stage)

    def _verify_program(
        self, inspection: Inspection, present: Collection[str], *, is_input: bool = False
    ) -> None:
        inspection.check_fields()
        if not is_input or inspection.check_dialects("source", present):
            inspection.run_verifiers(d for d in self._dialects if d.name in present)
        self._record(inspection)

    def _record(self, inspection: Inspection) -> None:
        """Halt on errors. Keep warnings, but not once more for each stage that they survive."""

        def gist(diagnostic: VerificationError) -> tuple[object, ...]:
            return diagnostic.code, diagnostic.message, diagnostic.path, diagnostic.location

        earlier = set(map(gist, self._diagnostics))
        found = [
            d for d in inspection.diagnostics() if d.severity == "error" or gist(d) not in earlier
        ]
        if any(diagnostic.severity == "error" for diagnostic in found):
            raise Halt(*found, cause=inspection.cause)
        self._diagnostics += found
