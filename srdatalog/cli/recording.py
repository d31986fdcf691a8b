"""The observers behind the options of `opt`. Each is attached only if an option needs it."""

import sys
from dataclasses import dataclass

from srdatalog.ir.core import Firing, Observer, Op, Pipeline, RunResult, Stage, format_ir
from srdatalog.ir.core._ops import summarize

from .tables import printable


@dataclass
class Snapshot:
    """The program on both sides of a stage. There is no `after` if the stage failed."""

    stage: Stage
    before: Op
    after: Op | None = None


@dataclass(frozen=True)
class Recording:
    input: Op
    pipeline: Pipeline
    stages: list[Snapshot]
    result: RunResult


class Recorder(Observer):
    def __init__(self) -> None:
        self.stages: list[Snapshot] = []

    def before_stage(self, stage: Stage, program: Op) -> None:
        self.stages.append(Snapshot(stage, program))

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.stages[-1].after = program


class StagePrinter(Observer):
    """Prints the IR as each stage ends, so that it is there even if a later one hangs."""

    def __init__(self, *, only_changed: bool) -> None:
        self._only_changed = only_changed
        self._number = 0
        self._before: Op | None = None

    def before_stage(self, stage: Stage, program: Op) -> None:
        self._number += 1
        self._before = program

    def after_stage(self, stage: Stage, program: Op) -> None:
        changed = program is not self._before
        if changed or not self._only_changed:
            title = f"// after stage {self._number}: {printable(stage.name)}"
            print(title + " (no change)" * (not changed), file=sys.stderr)
            print(format_ir(program), file=sys.stderr)


class Tracer(Observer):
    """Prints each firing and each refusal, or keeps them in `events` for a JSON document."""

    def __init__(self, *, keep: bool) -> None:
        self.events: list[dict[str, object]] = []
        self._keep = keep
        self._stage = ""

    def before_stage(self, stage: Stage, program: Op) -> None:
        self._stage = stage.name
        self._print(f"// {stage.name}")

    def fired(self, firing: Firing) -> None:
        op, result = summarize(firing.op), [summarize(new) for new in firing.result[:8]]
        if len(firing.result) > len(result):
            result.append(f"and {len(firing.result) - len(result):,} more")
        self._print(f"step {firing.step}: {firing.rule}{_place(firing.op)}")
        self._print(f"     {op}")
        self._print(f"  => {', '.join(result) or 'nothing'}")
        self._record("fired", firing.rule, op, step=firing.step, result=result)

    def declined(self, rule: str, op: Op, reason: str | None) -> None:
        shown = summarize(op, depth=1)
        self._print(f"declined: {rule} on {shown}{_place(op)}" + (f": {reason}" if reason else ""))
        self._record("declined", rule, shown, reason=reason and str(reason))

    def _print(self, line: str) -> None:
        if not self._keep:
            print(printable(line), file=sys.stderr)

    def _record(self, event: str, rule: str, op: str, **more: object) -> None:
        if self._keep:
            self.events.append(
                {"event": event, "stage": self._stage, "rule": rule, "op": op, **more}
            )


def _place(op: Op) -> str:
    return f" at {op.location}" if op.location else ""


class StepLimit(Observer):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.steps = 0

    def fired(self, firing: Firing) -> None:
        self.steps = firing.step

    def should_stop(self) -> bool:
        return self.steps >= self._limit
