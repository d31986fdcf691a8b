"""One call of `opt`: preparing the run, watching it, and giving its results."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass

import typer

from srdatalog.ir.core import (
    Compiler,
    Observer,
    Op,
    PassDependencyError,
    PassDriver,
    Pipeline,
    RunResult,
    Stats,
    VerificationError,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._formats import Table

from .conventions import FINDING, ReportFormat, print_json, tell, tell_replay
from .opt_input import Prepared, Request
from .opt_output import Outputs, source_of
from .page import Page
from .programs import Unreadable
from .recording import Recorder, Recording, StageCounter, StagePrinter, StageRun, StepLimit
from .tables import counted, table
from .tracing import TraceFilter, Tracer
from .user_code import running, user_traceback


@dataclass(frozen=True)
class Watching:
    """The options that observe a run."""

    stop_at_step: int | None
    print_after_all: bool
    print_changed: bool
    trace: TraceFilter | None
    stats: bool


class _Observers:
    """Each is attached only if an option needs it, since it adds to the times of the stages."""

    def __init__(
        self, wanted: Watching, outputs: Outputs, pipeline: Pipeline, compiler: Compiler
    ) -> None:
        keeps_trace = outputs.format is ReportFormat.JSON
        self.recorder, self.counter = Recorder(pipeline), StageCounter(pipeline)
        self.limit = StepLimit(wanted.stop_at_step or 0)
        traced = wanted.trace
        self.tracer = Tracer(traced, pipeline, compiler, keep=keeps_trace) if traced else None
        printer = StagePrinter(pipeline, only_changed=not wanted.print_after_all)
        needs: list[tuple[Observer | None, object]] = [
            (self.recorder, outputs.page or outputs.reproducer),
            (self.counter, wanted.stats and pipeline.loops),
            (self.limit, wanted.stop_at_step is not None),
            (printer, wanted.print_after_all or wanted.print_changed),
            (self.tracer, wanted.trace),
        ]
        self.attached = [observer for observer, need in needs if observer and need]


@dataclass(frozen=True)
class Call:
    request: Request
    modules: Sequence[str] | None
    watching: Watching
    outputs: Outputs

    def perform(self) -> None:
        with Page(self.outputs) as page:
            try:
                self._run(page)
            except (VerificationFailed, PassDependencyError) as error:
                page.report = _as_report(error)
                self._refuse(page.report)
            except Unreadable as error:
                self._print_document(error.report)
                raise
            if not page.report.ok:
                raise typer.Exit(FINDING)

    def _run(self, page: Page) -> None:
        outputs = self.outputs
        outputs.check()
        driver = PassDriver(self.request.compiler(self.modules))
        with running("a rule or verifier"):
            prepared = self.request.prepare(driver.compiler)
            outputs.check(is_replay=prepared.is_replay)
            job, pipeline = prepared.job, prepared.pipeline
            watchers = _Observers(self.watching, outputs, pipeline, driver.compiler)
            observers = [*watchers.attached, *([page.history] if outputs.page else [])]
            result = driver.execute(
                job.program, pipeline, observers=observers, config=job.config, verify=job.verify
            )
        run = Recording(job.program, pipeline, watchers.recorder.stages, result)
        page.show(run, prepared, is_cut_short=watchers.limit.has_stopped)
        self._narrate(result, watchers)
        self._deliver(run, prepared, driver, watchers)

    def _narrate(self, result: RunResult, watchers: _Observers) -> None:
        if not self.outputs.prints_document:
            if result.cause is not None:
                tell(user_traceback(result.cause))
            if result.report.diagnostics:
                tell(self.request.render(result.report))
            if self.watching.stats:
                tell(_tabulate(result.stats, watchers.counter.runs))
        if watchers.limit.steps < (self.watching.stop_at_step or 0):
            tell(f"note: the run ended after {counted(watchers.limit.steps, 'step')}")

    def _deliver(
        self, run: Recording, prepared: Prepared, driver: PassDriver, watchers: _Observers
    ) -> None:
        outputs, program, report = self.outputs, run.result.program, run.result.report
        emitted = source_of(program) if outputs.emit and report.ok else None
        outputs.check(is_replay=prepared.is_replay)  # A rule may have imported more.
        if report.ok:
            outputs.deliver(program, emitted, driver.compiler)
        elif path := outputs.reproducer:
            reproducers = importlib.import_module(".reproducers", __package__)  # With the shrinker.
            with running("a rule or verifier"):
                reproducers.write_reproducer(path, outputs.whole_run, driver, prepared.job, run)
            tell_replay(path, self.request.modules(self.modules))
        if outputs.format is not ReportFormat.JSON:
            self._print_document(report)
            return
        self._print_document(
            report,
            pipeline=run.pipeline.model_dump(),
            program=_stored(program) if report.ok else None,
            emitted=emitted,
            stats=run.result.stats.model_dump() if self.watching.stats else None,
            trace=watchers.tracer and watchers.tracer.events,
        )

    def _refuse(self, report: VerificationReport) -> None:
        """Report what kept the run from beginning."""
        self._print_document(report)
        if not self.outputs.prints_document:
            tell(self.request.render(report))
        if self.outputs.reproducer:
            tell("note: no reproducer is written, since the run did not begin")

    def _print_document(self, report: VerificationReport, **more: object) -> None:
        """Print what `--format` asks for, if that is not text."""
        if self.outputs.format is ReportFormat.SARIF:
            print_json(report.to_sarif(self.request.file))
        elif self.outputs.format is ReportFormat.JSON:
            fields = dict.fromkeys(("pipeline", "program", "emitted", "stats", "trace")) | more
            print_json({"format_version": 1, "report": report.model_dump(mode="json"), **fields})


def _as_report(error: VerificationFailed | PassDependencyError) -> VerificationReport:
    if isinstance(error, VerificationFailed):
        return error.report
    message = f'{error.pass_name} consumes "{error.missing_dialect}", which is not registered'
    unmet = VerificationError(code="missing-dependency", message=message, hint=error.hint)
    return VerificationReport(diagnostics=(unmet,))


def _stored(program: Op) -> dict[str, object]:
    table = Table(program)
    return {"format_version": table.version, "ops": table.rows}


def _tabulate(stats: Stats, runs: list[StageRun]) -> str:
    """With no `runs`, no stage has been repeated."""
    runs = runs or [StageRun(number, s.name) for number, s in enumerate(stats.stages, 1)]
    stages = [
        (str(run), f"{s.seconds * 1000:9.2f} ms", f"{sum(s.firings.values()):7}")
        for run, s in zip(runs, stats.stages, strict=True)
    ]
    ranked = sorted(stats.firings.items(), key=lambda item: (-item[1], item[0]))
    rules = [(rule, f"{count:7}") for rule, count in ranked]
    by_stage = table(("STAGE", "TIME".rjust(12), "FIRINGS"), stages)
    return f"{by_stage}\n\n{table(('RULE', 'FIRINGS'), rules)}"
