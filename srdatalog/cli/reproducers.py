"""Writing a failed run of `opt` as a reproducer."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from srdatalog.ir.core import FormatError, PassDriver, VerificationReport
from srdatalog.ir.core._formats import Reproducer, Table, from_rows
from srdatalog.ir.core._planning import part_of
from srdatalog.ir.core._run import bind

from .recording import Recording


def write_reproducer(path: Path, driver: PassDriver, whole: Reproducer, run: Recording) -> None:
    """Store the failing stage's input, or the run's if the failure needs the earlier stages."""
    next(_shortcuts(driver, whole, run), whole).save(path, run.result.report)


def _shortcuts(driver: PassDriver, whole: Reproducer, run: Recording) -> Iterator[Reproducer]:
    """Try the last stage alone: what earlier ones left in `ctx.state` is in no file."""
    if len(run.stages) < 2:
        return
    stages, last = run.pipeline.stages, run.stages[-1]
    first = next(number for number, stage in enumerate(stages) if stage is last.stage)
    rest = part_of(
        run.pipeline, first, len(stages), bind(run.pipeline, driver.compiler)[first].before
    )
    rest = rest.model_copy(update={"target": run.pipeline.target})
    try:
        program = from_rows(json.loads(Table(last.before).text()), driver.compiler, "")
    except FormatError:
        return
    again = driver.execute(program, rest, config=whole.config, verify=whole.verify)
    if _errors(again.report) == _errors(run.result.report):
        yield replace(whole, program=program, pipeline=rest)


def _errors(report: VerificationReport) -> set[tuple[str | None, ...]]:
    return {(d.code, d.stage, d.rule, d.path) for d in report.diagnostics if d.severity == "error"}
