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
    SrdatalogError,
    Stats,
    VerificationError,
    VerificationFailed,
    VerificationReport,
    dump_ir,
    format_ir,
)
from srdatalog.ir.core._base import display_name, with_hint, write_atomically
from srdatalog.ir.core._formats import Table

from .conventions import (
    FINDING,
    DisableOption,
    ModulesOption,
    ReportFormat,
    ReportFormatOption,
    UsageError,
    print_json,
    tell,
    tell_replay,
)
from .opt_input import Request
from .page import History, write_failure, write_run
from .queries import PipelineOption, SourceOption, TargetOption
from .recording import Recorder, Recording, StagePrinter, StepLimit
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

_STDOUT = Path("-")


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
    recorder, history, limit = Recorder(), History(), StepLimit(stop_at_step or 0)
    wanted: dict[Observer, object] = {
        recorder: html or reproducer,
        history: html,
        limit: stop_at_step is not None,
        StagePrinter(only_changed=not print_after_all): print_after_all or print_changed,
    }
    try:
        driver = PassDriver(request.compiler(modules))
        with running("a rule or verifier"):
            job, pipeline = request.prepare(driver.compiler)
            tracer = Tracer(traced, pipeline, driver.compiler, keep=as_json)
            wanted[tracer] = trace
            observers = filter(wanted.get, wanted)
            result = driver.execute(
                job.program, pipeline, observers=observers, config=job.config, verify=job.verify
            )
    except (VerificationFailed, PassDependencyError) as error:
        report = _as_report(error)
        if as_json or as_sarif:
            print_json(report.to_sarif() if as_sarif else _document(report))
        else:
            tell(request.render(report))
        if html:
            write_failure(html, request, report)
        raise typer.Exit(FINDING) from None
    except SrdatalogError as error:
        if html:
            write_failure(html, request, error)
        raise

    run, report = Recording(job.program, pipeline, recorder.stages, result), result.report
    if output is ReportFormat.TEXT:
        _narrate(request, result, stats=stats)
    if stop_at_step is not None and limit.steps < stop_at_step:
        tell(f"note: the run ended after {counted(limit.steps, 'step')}")
    if html:
        write_run(html, request, run, history, stopped=limit.has_stopped)
    if reproducer and not report.ok:
        reproducers = importlib.import_module(".reproducers", __package__)  # With the shrinker.
        with running("a rule or verifier"):
            reproducers.write_reproducer(reproducer, file, driver, job, run)
        tell_replay(reproducer, request.modules(modules))

    text = _emitted(result.program) if emit and report.ok else None
    if report.ok and destination and destination != _STDOUT:
        stored = _as_file(result.program, destination) if text is None else text
        write_atomically(destination, stored.encode(errors="surrogateescape"))
    if as_sarif:
        print_json(report.to_sarif())
    elif as_json:
        extras = {
            "pipeline": pipeline.model_dump(),
            "program": _stored(result.program) if report.ok else None,
            "emitted": text,
            "stats": result.stats.model_dump() if stats else None,
            "trace": tracer.events if trace else None,
        }
        print_json(_document(report) | extras)
    elif report.ok and destination in (None, _STDOUT):
        if text is None:
            text = dump_ir(result.program) if destination else format_ir(result.program)
        print(text.removesuffix("\n"))
    if not report.ok:
        raise typer.Exit(FINDING)


def _as_file(program: Op, destination: Path) -> str:
    stored = dump_ir(program)  # It also refuses what the text could not give back.
    return format_ir(program, locations=True) + "\n" if destination.suffix == ".ir" else stored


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


def _narrate(request: Request, result: RunResult, *, stats: bool) -> None:
    if result.cause is not None:
        tell(user_traceback(result.cause))
    if result.report.diagnostics:
        tell(request.render(result.report))
    if stats:
        tell(_tabulate(result.stats))


def _tabulate(stats: Stats) -> str:
    stages = [
        (f"{number}. {s.name}", f"{s.seconds * 1000:9.2f} ms", f"{sum(s.firings.values()):7}")
        for number, s in enumerate(stats.stages, 1)
    ]
    ranked = sorted(stats.firings.items(), key=lambda item: (-item[1], item[0]))
    rules = [(rule, f"{count:7}") for rule, count in ranked]
    by_stage = table(("STAGE", "TIME".rjust(12), "FIRINGS"), stages)
    return f"{by_stage}\n\n{table(('RULE', 'FIRINGS'), rules)}"


def _emitted(program: Op) -> str:
    name, source = display_name(type(program)), getattr(program, "source", None)
    if not callable(source):
        problem = f"--emit: the result, {name}, has no source() method to give its text"
        raise UsageError(
            with_hint(problem, "run the pipeline to a target that has, or drop --emit")
        )
    with running(f"{name}.source()"):
        try:
            return str(source())
        except Exception as error:
            raise UsageError(f"--emit: {name}.source() failed\n{user_traceback(error)}") from None
