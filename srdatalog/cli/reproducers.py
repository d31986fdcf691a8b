"""Writing a failed run of `opt` as a reproducer, with as little in it as fails the same way."""

import json
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from srdatalog.ir.core import (
    FormatError,
    Op,
    PassDriver,
    RunResult,
    VerificationError,
    VerificationReport,
    walk,
)
from srdatalog.ir.core._formats import Reproducer, Table, from_rows
from srdatalog.ir.core._planning import part_of
from srdatalog.ir.core._run import bind
from srdatalog.testing._isolation.forking import run_forked
from srdatalog.testing._isolation.guard import Guard, Stuck
from srdatalog.testing.shrinking import Shrinker

from .conventions import tell
from .recording import Recording
from .tables import counted

SECONDS = 10.0  # For shrinking.
_SLOWER = 10  # A candidate is given up if it takes so many times as long as the run did.
# The messages of these quote an op or count steps, so they differ for a smaller program.
_QUOTING = ("no-fixpoint", "too-deep", "too-many-positions")


class _Failure(NamedTuple):
    job: Reproducer
    report: VerificationReport


def write_reproducer(
    path: Path, beside: Path | None, driver: PassDriver, job: Reproducer, run: Recording
) -> None:
    """Store the failing stage's input, shrunk. The whole run then goes in the file `beside` it."""
    whole = _Failure(job, run.result.report)
    start = _last_stage(driver, job, run) or whole
    is_stream = path.exists() and not path.is_file()  # It takes one file only.
    _save(start, path, driver)  # In case the shrinking is interrupted.
    small = (None if is_stream else _shrunk(driver, start.job, run.result)) or start
    if small is whole and not _replayed(driver, job, Table(job.program).text(), run.result):
        tell("warning: the stored run does not fail in the same way: a rule may keep state")
    try:
        if small is not whole and beside:
            _save(whole, beside, driver)
            tell(f"note: the whole run is in {beside}")
    except FormatError as error:
        tell(f"note: the input is stored as it is, since the whole run cannot be kept: {error}")
        return
    if small is not start:
        _save(small, path, driver)


def _save(failure: _Failure, path: Path, driver: PassDriver) -> None:
    rows = json.loads(Table(failure.job.program).text())
    from_rows(rows, driver.compiler, f"{path}: not written, since it could not be read back")
    failure.job.save(path, failure.report)


def _last_stage(driver: PassDriver, whole: Reproducer, run: Recording) -> _Failure | None:
    """Try the failing stage without the earlier ones. What they left in `ctx.state` is lost."""
    if len(run.stages) < 2:
        return None
    stages, last = run.pipeline.stages, run.stages[-1]
    first = next(number for number, stage in enumerate(stages) if stage is last.stage)
    rest = part_of(
        run.pipeline, first, len(stages), bind(run.pipeline, driver.compiler)[first].before
    )
    rest = rest.model_copy(update={"target": run.pipeline.target})
    try:
        text = Table(last.before).text()
    except FormatError:
        return None
    return _replayed(driver, replace(whole, pipeline=rest), text, run.result)


def _shrunk(driver: PassDriver, job: Reproducer, failed: RunResult) -> _Failure | None:
    """Shrink in another process, where a rule may hang, crash or print on what it is given."""
    taken = sum(stage.seconds for stage in failed.stats.stages)
    patience = min(max(1.0, _SLOWER * taken), SECONDS)
    loops = bool(_looping(failed))

    def search(guard: Guard, _: Callable[[None], None]) -> tuple[str | None, bool]:
        def fails(program: Op) -> bool:
            try:
                again = guard.call(lambda: _run(driver, job, program, is_hasty=loops), patience)
            except (Stuck, MemoryError):
                return False
            return _fails_as(failed, again)

        deadline = time.monotonic() + SECONDS
        shrinker = Shrinker(fails, until=lambda: time.monotonic() >= deadline)
        small = shrinker.shrunk(job.program)
        return None if small is job.program else Table(small).text(), shrinker.is_spent

    try:
        text, is_cut_short = run_forked(search, lambda _: None, ())
    except RuntimeError as error:
        tell(f"note: the input could not be shrunk: {str(error).splitlines()[-1]}")
        return None
    found = _replayed(driver, job, text, failed) if text else None
    if found:
        before, after = _count(job.program), _count(found.job.program)
        tell(f"note: shrunk from {counted(before, 'op')} to {after:,}")
    if is_cut_short:
        tell(f"note: shrinking ended after {SECONDS:g} s, so a smaller input may exist")
    return found


def _replayed(driver: PassDriver, job: Reproducer, rows: str, failed: RunResult) -> _Failure | None:
    """Run a program as it is read from a file, and see whether it still fails the same way."""
    try:
        program = from_rows(json.loads(rows), driver.compiler, "")
    except FormatError:
        return None
    again = _run(driver, job, program)
    return (
        _Failure(replace(job, program=program), again.report) if _fails_as(failed, again) else None
    )


def _run(driver: PassDriver, job: Reproducer, program: Op, *, is_hasty: bool = False) -> RunResult:
    """A hasty run soon calls a stage a loop, which the driver's own limits take seconds to do."""
    assert job.pipeline is not None
    steps = 2000 + 20 * _count(program) if is_hasty else None
    return driver.execute(
        program, job.pipeline, config=job.config, verify=job.verify, max_steps=steps
    )


def _count(program: Op) -> int:
    return sum(1 for _ in walk(program))


def _fails_as(first: RunResult, again: RunResult) -> bool:
    """It begins with the same error, and has none that the first run did not have."""
    old, new = _gists(first), _gists(again)
    return (
        old[:1] == new[:1]
        and set(new) <= set(old)
        and _raised(first) == _raised(again)
        and set(_looping(again)[:1]) <= set(_looping(first))
    )


def _looping(result: RunResult) -> list[str]:
    """List the rules that did most of the firing in a stage that never ended, the busiest first."""
    if not any(each.code == "no-fixpoint" for each in result.report.diagnostics):
        return []
    counts = Counter(result.stats.stages[-1].firings).most_common()
    return [rule for rule, count in counts if 10 * count >= counts[0][1]]


def _gists(result: RunResult) -> list[object]:
    def gist(error: VerificationError) -> object:
        if error.code in _QUOTING:
            return error.code, error.stage, error.rule
        message = None if result.cause and error.code == "rule-raised" else error.message
        return error.code, error.stage, error.rule, error.op_name, message

    return [gist(each) for each in result.report.diagnostics if each.severity == "error"]


def _raised(result: RunResult) -> object:
    """Return the class of the exception behind a failure, and the line that raised it."""
    if result.cause is None:
        return None
    lines = [(x.f_code, line) for x, line in traceback.walk_tb(result.cause.__traceback__)]
    is_anywhere = isinstance(result.cause, RecursionError | MemoryError)
    return type(result.cause), None if is_anywhere else lines[-1:]
