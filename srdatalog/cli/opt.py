"""`srdatalog opt`: run a pipeline on a program, and watch it."""

import importlib
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from srdatalog.ir.core import (
    Observer,
    Op,
    PassDependencyError,
    PassDriver,
    RunResult,
    Stats,
    VerificationError,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._formats import Table

from .conventions import (
    FINDING,
    DisableOption,
    ModulesOption,
    ReportFormat,
    ReportFormatOption,
    print_json,
    tell,
    tell_replay,
)
from .opt_input import Request
from .opt_output import Outputs, source_of
from .page import Page
from .programs import Unreadable
from .queries import PipelineOption, SourceOption, TargetOption
from .recording import Recorder, Recording, StageCounter, StagePrinter, StageRun, StepLimit
from .settings import ScheduleOption, SetOption
from .tables import counted, table
from .tracing import (
    TraceDeclinesOption,
    TraceFilter,
    TraceOption,
    Tracer,
    TraceRuleOption,
    TraceStageOption,
)
from .user_code import running, user_traceback
from .wrong_calls import CommandWithPage

COMMAND_CLASS = CommandWithPage


class When(StrEnum):
    EACH = "each"
    ENDS = "ends"
    FIRING = "firing"
    NONE = "none"


def opt(
    file: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A .dl or .ir file, IR as JSON, or a reproducer."),
    ],
    reader: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="Read the input's text with this parser."),
    ] = None,
    source: SourceOption = None,
    target: TargetOption = None,
    pipeline_file: PipelineOption = None,
    schedule: ScheduleOption = None,
    disable: DisableOption = None,
    settings: SetOption = None,
    verify: Annotated[
        When | None, typer.Option(help="When to verify. firing names the rule that broke the IR.")
    ] = None,
    stop_after: Annotated[
        str | None, typer.Option(metavar="STAGE", help="End with this stage, by name or number.")
    ] = None,
    stop_at_step: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="End once N rules have fired.")
    ] = None,
    print_after_all: Annotated[
        bool, typer.Option("--print-after-all", help="Show the IR after every stage.")
    ] = False,
    print_changed: Annotated[
        bool, typer.Option("--print-changed", help="Show the IR after each stage that changed it.")
    ] = False,
    trace: TraceOption = False,
    trace_rule: TraceRuleOption = None,
    trace_stage: TraceStageOption = None,
    trace_declines: TraceDeclinesOption = False,
    stats: Annotated[
        bool, typer.Option("--stats", help="Show time per stage and firings per rule.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run as one web page.")
    ] = None,
    reproducer: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="On failure, write a shrunk input that replays it."),
    ] = None,
    emit: Annotated[
        bool, typer.Option("--emit", help="Give the target's program text instead of IR.")
    ] = False,
    destination: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the result: as text to a .ir file, and else as JSON.",
        ),
    ] = None,
    modules: ModulesOption = None,
    output: ReportFormatOption = ReportFormat.TEXT,
) -> None:
    """Run a pipeline on a program, and print the IR that results."""
    as_json, as_sarif = output is ReportFormat.JSON, output is ReportFormat.SARIF
    plan = source, target, pipeline_file, schedule, disable, stop_after
    request = Request(file, reader, *plan, settings, verify.value if verify else None)
    traced = TraceFilter(trace_rule or (), trace_stage or (), trace_declines)
    trace = bool(trace or trace_rule or trace_stage or trace_declines)
    outputs = Outputs(request, destination, emit, html, reproducer, as_json or as_sarif)
    with Page(outputs) as page:
        try:
            outputs.check()
            driver = PassDriver(request.compiler(modules))
            with running("a rule or verifier"):
                prepared = request.prepare(driver.compiler)
                outputs.check(is_replay=prepared.is_replay)
                job, pipeline = prepared.job, prepared.pipeline
                recorder, counter = Recorder(pipeline), StageCounter(pipeline)
                printer = StagePrinter(pipeline, only_changed=not print_after_all)
                tracer = Tracer(traced, pipeline, driver.compiler, keep=as_json)
                limit = StepLimit(stop_at_step or 0)
                wanted: dict[Observer, object] = {
                    recorder: html or reproducer,
                    counter: stats and pipeline.loops,  # An observer would add to the times.
                    page.history: html,
                    limit: stop_at_step is not None,
                    printer: print_after_all or print_changed,
                    tracer: trace,
                }
                observers = filter(wanted.get, wanted)
                result = driver.execute(
                    job.program, pipeline, observers=observers, config=job.config, verify=job.verify
                )
        except (VerificationFailed, PassDependencyError) as error:
            page.report = _as_report(error)
            if outputs.prints_document:
                _print_report(page.report, file, output)
            else:
                tell(request.render(page.report))
            if reproducer:
                tell("note: no reproducer is written, since the run did not begin")
            raise typer.Exit(FINDING) from None
        except Unreadable as error:
            if outputs.prints_document:
                _print_report(error.report, file, output)
            raise

        run, report = Recording(job.program, pipeline, recorder.stages, result), result.report
        page.show(run, prepared, is_cut_short=limit.has_stopped)
        if output is ReportFormat.TEXT:
            _narrate(request, result)
            if stats:
                tell(_tabulate(result.stats, counter.runs))
        if stop_at_step is not None and limit.steps < stop_at_step:
            tell(f"note: the run ended after {counted(limit.steps, 'step')}")
        emitted = source_of(result.program) if emit and report.ok else None
        outputs.check(is_replay=prepared.is_replay)  # A rule may have imported more.
        if report.ok:
            outputs.deliver(result.program, emitted, driver.compiler)
        elif reproducer:
            reproducers = importlib.import_module(".reproducers", __package__)  # With the shrinker.
            with running("a rule or verifier"):
                reproducers.write_reproducer(reproducer, outputs.whole_run, driver, job, run)
            tell_replay(reproducer, request.modules(modules))
        if as_json:
            extras = {
                "pipeline": pipeline.model_dump(),
                "program": _stored(result.program) if report.ok else None,
                "emitted": emitted,
                "stats": result.stats.model_dump() if stats else None,
                "trace": tracer.events if trace else None,
            }
            print_json(_document(report) | extras)
        elif as_sarif:
            _print_report(report, file, output)
        if not report.ok:
            raise typer.Exit(FINDING)


def _print_report(report: VerificationReport, file: Path, output: ReportFormat) -> None:
    print_json(_document(report) if output is ReportFormat.JSON else report.to_sarif(file))


def _as_report(error: VerificationFailed | PassDependencyError) -> VerificationReport:
    if isinstance(error, VerificationFailed):
        return error.report
    message = f'{error.pass_name} consumes "{error.missing_dialect}", which is not registered'
    unmet = VerificationError(code="missing-dependency", message=message, hint=error.hint)
    return VerificationReport(diagnostics=(unmet,))


def _document(report: VerificationReport) -> dict[str, object]:
    absent = dict.fromkeys(("pipeline", "program", "emitted", "stats", "trace"))
    return {"format_version": 1, "report": report.model_dump(mode="json"), **absent}


def _stored(program: Op) -> dict[str, object]:
    table = Table(program)
    return {"format_version": table.version, "ops": table.rows}


def _narrate(request: Request, result: RunResult) -> None:
    if result.cause is not None:
        tell(user_traceback(result.cause))
    if result.report.diagnostics:
        tell(request.render(result.report))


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
