"""The observers behind the options of `opt`. Each is attached only if an option needs it."""

import sys
from dataclasses import dataclass

from srdatalog.ir.core import Firing, Observer, Op, Pipeline, RunResult, Stage, format_ir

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


class StepLimit(Observer):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.steps = 0
        self.has_stopped = False

    def fired(self, firing: Firing) -> None:
        self.steps = firing.step

    def should_stop(self) -> bool:
        self.has_stopped = self.steps >= self._limit
        return self.has_stopped
