"""`srdatalog opt`: run a pipeline on a program, and watch it."""

import shlex
import sys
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
    dump_ir,
    format_ir,
)
from srdatalog.ir.core._base import display_name, with_hint, write_atomically
from srdatalog.ir.core._formats import Table
from srdatalog.ir.core._run import collection_paused

from .conventions import (
    FINDING,
    DisableOption,
    Format,
    FormatOption,
    ModulesOption,
    UsageError,
    print_json,
)
from .opt_input import Request
from .page import render_page
from .queries import SourceOption, TargetOption
from .recording import Recorder, Recording, StagePrinter, StepLimit, Tracer
from .registry import load_compiler
from .reproducers import write_reproducer
from .tables import counted, table
from .user_code import running, user_traceback

_STDOUT = Path("-")


def opt(
    file: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A .dl file, an IR file or a reproducer.")
    ],
    source: SourceOption = None,
    target: TargetOption = None,
    pipeline_file: Annotated[
        Path | None, typer.Option("--pipeline", metavar="FILE", help="Run this stored pipeline.")
    ] = None,
    disable: DisableOption = None,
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
    trace: Annotated[
        bool, typer.Option("--trace", help="Show each firing, and why rules declined.")
    ] = False,
    stats: Annotated[
        bool, typer.Option("--stats", help="Show time per stage and firings per rule.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run as one web page.")
    ] = None,
    reproducer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="On failure, write a file that replays it.")
    ] = None,
    emit: Annotated[
        bool, typer.Option("--emit", help="Give the target's program text instead of IR.")
    ] = False,
    destination: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the result as an IR file."),
    ] = None,
    modules: ModulesOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run a pipeline on a program, and print the IR that results."""
    as_json = output is Format.JSON
    driver = PassDriver(load_compiler(modules))
    request = Request(file, source, target, pipeline_file, disable, stop_after)
    recorder, tracer, limit = Recorder(), Tracer(keep=as_json), StepLimit(stop_at_step or 0)
    wanted: dict[Observer, object] = {
        recorder: html or reproducer,
        tracer: trace,
        limit: stop_at_step is not None,
        StagePrinter(only_changed=not print_after_all): print_after_all or print_changed,
    }
    try:
        with running("a rule or verifier"):
            program, pipeline = request.prepare(driver.compiler)
            result = driver.execute(program, pipeline, observers=filter(wanted.get, wanted))
    except (VerificationFailed, PassDependencyError) as error:
        report = _as_report(error)
        if as_json:
            print_json(_document(report))
        else:
            _note(request.render(report))
        raise typer.Exit(FINDING) from None

    run, report = Recording(program, pipeline, recorder.stages, result), result.report
    if not as_json:
        _narrate(request, result, stats=stats)
    if stop_at_step is not None and limit.steps < stop_at_step:
        _note(f"note: the run ended after {counted(limit.steps, 'step')}")
    if html:
        with collection_paused():
            page = render_page(file.name, run)
        write_atomically(html, page.encode(errors="backslashreplace"))
    if reproducer and not report.ok:
        with running("a rule or verifier"):
            write_reproducer(reproducer, driver, run)
        loads = [word for module in modules or () for word in ("-m", module)]
        _note(f"replay with: {shlex.join(['srdatalog', 'opt', *loads, _operand(reproducer)])}")

    text = _emitted(result.program) if emit and report.ok else None
    if report.ok and destination and destination != _STDOUT:
        stored = dump_ir(result.program) if text is None else text
        write_atomically(destination, stored.encode(errors="surrogateescape"))
    if as_json:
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


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def _operand(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def _as_report(error: VerificationFailed | PassDependencyError) -> VerificationReport:
    if isinstance(error, VerificationFailed):
        return error.report
    message = str(error).partition("\n")[0]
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
        _note(user_traceback(result.cause))
    if result.report.diagnostics:
        _note(request.render(result.report))
    if stats:
        _note(_tabulate(result.stats))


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
