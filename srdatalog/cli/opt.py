"""`srdatalog opt`: run a pipeline on a program, and watch it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .conventions import DisableOption, ModulesOption, ReportFormat, ReportFormatOption
from .opt_input import Request
from .opt_output import Outputs
from .opt_run import Call, Watching
from .queries import PipelineOption, SourceOption, TargetOption
from .settings import ScheduleOption, SetOption
from .tracing import (
    TraceDeclinesOption,
    TraceFilter,
    TraceOption,
    TraceRuleOption,
    TraceStageOption,
)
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
    plan = source, target, pipeline_file, schedule, disable, stop_after
    request = Request(file, reader, *plan, settings, verify.value if verify else None)
    is_traced = trace or trace_rule or trace_stage or trace_declines
    traced = TraceFilter(trace_rule or (), trace_stage or (), trace_declines) if is_traced else None
    watching = Watching(stop_at_step, print_after_all, print_changed, traced, stats)
    outputs = Outputs(request, destination, emit, html, reproducer, output)
    Call(request, modules, watching, outputs).perform()
