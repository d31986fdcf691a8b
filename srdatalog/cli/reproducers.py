"""Reproducers: IR files that also hold a pipeline, and the report that it gave."""

import json
from collections.abc import Iterator
from pathlib import Path

from srdatalog.ir.core import (
    Compiler,
    FormatError,
    Op,
    PassDriver,
    Pipeline,
    VerificationReport,
)
from srdatalog.ir.core._base import read_bytes, write_atomically
from srdatalog.ir.core._formats import MAX_IR_BYTES, Table, from_rows, parse_table
from srdatalog.ir.core._run import bind, collection_paused

from .recording import Recording


def read_input(path: Path, compiler: Compiler) -> tuple[Op, Pipeline | None]:
    """Read an IR file, or a reproducer with its pipeline."""
    with collection_paused():
        document = parse_table(
            read_bytes(path, MAX_IR_BYTES), str(path), also=("pipeline", "report")
        )
        program = from_rows(document["ops"], compiler, str(path))
    if "pipeline" not in document:
        return program, None
    return program, Pipeline.from_json(json.dumps(document["pipeline"]), file=f"{path}: pipeline")


def write_reproducer(path: Path, driver: PassDriver, run: Recording) -> None:
    """Store the failing stage's input, or the run's if the failure needs the earlier stages."""
    program, pipeline = next(_shortcuts(driver, run), (run.input, run.pipeline))
    table = Table(program)
    fields = {
        "format_version": str(table.version),
        "pipeline": pipeline.to_json().rstrip().replace("\n", "\n  "),
        "report": run.result.report.to_json().rstrip().replace("\n", "\n  "),
        "ops": table.text(),
    }
    body = ",\n".join(f'  "{name}": {value}' for name, value in fields.items())
    write_atomically(path, f"{{\n{body}\n}}\n".encode())


def _shortcuts(driver: PassDriver, run: Recording) -> Iterator[tuple[Op, Pipeline]]:
    """Try the last stage alone: what earlier ones left in `ctx.state` is in no file."""
    if (skipped := len(run.stages) - 1) < 1:
        return
    compiler = driver.compiler
    present = bind(run.pipeline, compiler)[skipped].before
    rest = Pipeline(
        source=tuple(sorted(present)),
        target=run.pipeline.target,
        stages=run.pipeline.stages[skipped:],
    )
    try:
        program = from_rows(json.loads(Table(run.stages[-1].before).text()), compiler, "")
    except FormatError:
        return
    if _errors(driver.execute(program, rest).report) == _errors(run.result.report):
        yield program, rest


def _errors(report: VerificationReport) -> set[tuple[str | None, ...]]:
    return {(d.code, d.stage, d.rule, d.path) for d in report.diagnostics if d.severity == "error"}
