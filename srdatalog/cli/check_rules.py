"""`srdatalog check-rules`: find the wrong rule, with no failing input given."""

import inspect
import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from srdatalog.ir.core import (
    Compiler,
    FormatError,
    Manifest,
    Op,
    PassDriver,
    Pipeline,
    VerificationError,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._base import STDOUT, Role, identity, printable, refuse_overwriting, with_hint
from srdatalog.ir.core._formats import Reproducer, Table
from srdatalog.testing import RuleReport, checking
from srdatalog.testing._programs.grammar import dialects_below
from srdatalog.testing._search.search import Progress

from .conventions import (
    FINDING,
    DisableOption,
    Format,
    FormatOption,
    ModulesOption,
    UsageError,
    finish,
    print_json,
    tell,
    tell_replay,
)
from .programs import dialects_of, read_program
from .queries import (
    PipelineOption,
    SourceOption,
    TargetOption,
    dialect_names,
    listed_names,
    make_plan,
    refuse_both,
    rule_ids,
    without_rules,
)
from .registry import load_compiler, load_function, load_module
from .roots import root_classes
from .settings import ScheduleOption, SetOption, configured, schedule_of
from .tables import counted
from .user_code import running

_FUNCTION = "MODULE:FUNCTION"


def check_rules(
    root: Annotated[
        list[str],
        typer.Option(
            metavar="OP",
            help="The class of a program's root, or a base class. Repeat it, or use commas.",
        ),
    ],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PROGRAM", help="Programs to vary, in any form that opt reads."),
    ] = None,
    meaning: Annotated[
        str | None,
        typer.Option(
            metavar=_FUNCTION,
            help="An evaluator. Without one, only crashes, invalid IR and loops are found.",
        ),
    ] = None,
    agree: Annotated[
        str | None, typer.Option(metavar=_FUNCTION, help="Compare two meanings with this, not ==.")
    ] = None,
    inputs: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Call meaning(program, input) for each: a JSON list, or a list's MODULE:NAME.",
        ),
    ] = None,
    valid: Annotated[
        str | None, typer.Option(metavar=_FUNCTION, help="Use only programs for which this holds.")
    ] = None,
    unchecked: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Let a rule go unjudged. Repeat it, or use commas."),
    ] = None,
    solver: Annotated[
        bool | None, typer.Option(help="Solve for numbers with z3. It is on if z3 is installed.")
    ] = None,
    reader: Annotated[
        str | None, typer.Option(metavar=_FUNCTION, help="Read the programs with this parser.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OP.FIELD=LIST", help="Give the values of a field, as JSON. Repeatable."
        ),
    ] = None,
    source: SourceOption = None,
    target: TargetOption = None,
    pipeline_file: PipelineOption = None,
    schedule: ScheduleOption = None,
    disable: DisableOption = None,
    settings: SetOption = None,
    effort: Annotated[
        float, typer.Option(metavar="FACTOR", help="Search so many times as long.")
    ] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="The same one gives the same search.")] = 0,
    reproducers: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write each finding there, as a file that opt replays."
        ),
    ] = None,
    modules: ModulesOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Make programs, and find the rules that go wrong on them."""
    refuse_both(pipeline_file, source, target, schedule)
    _check_options(effort, meaning, {"--agree": agree, "--inputs": inputs}, reproducers)
    compiler = load_compiler(modules, listed_names([*(source or ()), *(target or ())]))
    evaluate = _function("--meaning", meaning, "program", *["input"] * (inputs is not None))
    compare = _function("--agree", agree, "before", "after")
    admit = _function("--valid", valid, "program")
    given = None if inputs is None else _inputs(inputs)
    roots, config = root_classes(compiler, root), configured(settings)
    seeds = [_seed(file, reader, compiler) for file in files or ()]
    manifest = Manifest.from_compiler(compiler)
    start = dialect_names(manifest, "--source", source) or _source(compiler, roots, seeds)
    end = dialect_names(manifest, "--target", target)
    try:
        disabled = rule_ids(manifest, disable)
        if pipeline_file:
            pipeline = without_rules(Pipeline.load(pipeline_file), disabled)
        else:
            pipeline = make_plan(manifest, start, end, disabled, schedule_of(schedule))
    except VerificationFailed as failure:
        finish(failure.report, output)
        return
    if not any(stage.rules for stage in pipeline.stages):
        hint = "give --target to check lowerings; `srdatalog plan` says what is left out"
        raise UsageError(with_hint("the pipeline has no rule to check", hint))
    if not (end or pipeline_file or schedule) and any(d.lowerings for d in compiler.dialects):
        tell("note: with no --target, only rewrites are checked")

    try:
        with running("a rule or evaluator"), _progress():
            report = checking.check_rules(
                PassDriver(compiler),
                pipeline,
                root=roots,
                meaning=evaluate,
                inputs=given,
                agree=compare,
                valid=admit,
                unchecked=listed_names(unchecked or ()),
                solver=solver,
                seeds=seeds,
                data=dict(map(_field_values, data or ())),
                config=config,
                effort=effort,
                seed=seed,
            )
    except LookupError as error:
        raise UsageError(with_hint(str(error), "--set gives a configuration its fields")) from None
    except (TypeError, ValueError, RuntimeError, ImportError) as error:  # It cannot search.
        raise UsageError(str(error)) from None
    if output is Format.JSON:
        print_json(report.to_json())
    else:
        print(printable(str(report), keep="\n\t"), flush=True)
    if reproducers:
        read: list[Role] = [("the program", file) for file in files or ()]
        read.append(("--pipeline", pipeline_file))
        _write_findings(reproducers, report, config, modules or (), read)
    if not report.ok:
        raise typer.Exit(FINDING)


def _check_options(
    effort: float, meaning: str | None, others: Mapping[str, str | None], reproducers: Path | None
) -> None:
    if not 0 < effort < math.inf:
        raise UsageError(
            with_hint(f"--effort {effort:g} is no positive number", "1 is the default")
        )
    for option, given in others.items():
        if given is not None and not meaning:
            raise UsageError(with_hint(f"{option} needs an evaluator", "give --meaning too"))
    for path in (reproducers, *reproducers.parents) if reproducers else ():
        if path.exists() and not path.is_dir():
            raise UsageError(f"--reproducers: {path} is not a folder")


def _function(option: str, given: str | None, *parameters: str) -> Callable[..., object] | None:
    """One that cannot be called would only raise, and so have every program skipped."""
    if given is None:
        return None
    function = load_function(option, given)
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        call = f"({', '.join(parameters)})"
        raise UsageError(f"{option}: {given} cannot be called as {call}") from None
    except ValueError:
        pass  # Some built-ins keep their signatures to themselves.
    return function


def _inputs(given: str) -> list[object]:
    """Read a JSON list, or import a list that is named as `MODULE:NAME`."""
    hint = "write --inputs '[0, 1]', or --inputs MODULE:NAME for a list in a module"
    module, _, name = given.rpartition(":")
    found: object = None
    if given.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            found = json.loads(given)
    elif module:
        found = getattr(load_module(module), name, None)
    if not isinstance(found, list | tuple | range):
        raise UsageError(with_hint(f"--inputs {given} is no list", hint))
    return list(found)


def _seed(file: Path, reader: str | None, compiler: Compiler) -> Op:
    try:
        with running("a parser"):
            return read_program(file, reader, compiler).program
    except VerificationFailed as error:
        raise UsageError(f"cannot read {file}\n{error.report}") from None


def _source(compiler: Compiler, roots: Sequence[type[Op]], seeds: Sequence[Op]) -> list[str]:
    used = (name for program in seeds for name in dialects_of(program, compiler))
    return sorted({*dialects_below(compiler, roots), *used})


def _field_values(given: str) -> tuple[str, list[object]]:
    field, _, text = given.partition("=")
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list):
        raise UsageError(with_hint(f"--data {given}", """write --data 'Op.field=["a", "b"]'"""))
    return field.strip(), list(map(_as_tuples, values))


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@contextmanager
def _progress() -> Iterator[None]:
    """Keep one line on a terminal up to date, and leave it blank."""
    width = 0

    def show(text: str) -> None:
        nonlocal width
        print(f"\r{text:{width}}\r", end="", file=sys.stderr, flush=True)
        width = len(text)

    def hear(now: Progress) -> None:
        counts = counted(now.programs, "program"), f"{counted(now.fired, 'rule')} fired"
        show(f"checking, {now.done:.0%}: {', '.join(counts)}, {counted(now.findings, 'finding')}")

    if not sys.stderr.isatty():
        yield
        return
    show("checking")
    checking.EVERY_PROGRESS.append(hear)
    try:
        yield
    finally:
        checking.EVERY_PROGRESS.remove(hear)
        show("")


def _write_findings(
    folder: Path,
    report: RuleReport,
    config: Sequence[BaseModel],
    modules: Sequence[str],
    read: Sequence[Role],
) -> None:
    """A file that was `read` keeps its content, and the finding takes the next number."""
    named = [(finding.rule, finding) for finding in report.findings]
    named += [("unexplained", finding) for finding in report.unexplained]
    numbers, taken = count(1), {identity(file) for _, file in read}
    for name, finding in named:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:100]
        paths = (folder / f"{number}-{stem}.json" for number in numbers)
        path = next(path for path in paths if identity(path) not in taken)
        refuse_overwriting([STDOUT, ("the reproducer", path)], read)
        try:
            Table(finding.program)
        except FormatError as error:
            tell(f"warning: no reproducer is written for {name}: {error}")
            continue
        found = VerificationError(
            code=finding.kind, message=f"{name} {finding.message}", stage=finding.stage
        )
        job = Reproducer(finding.program, finding.pipeline, config)
        job.save(path, VerificationReport(diagnostics=(found,)))
        tell_replay(path, modules)
