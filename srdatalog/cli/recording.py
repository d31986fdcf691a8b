"""The observers behind the options of `opt`. Each is attached only if an option needs it."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from srdatalog.ir.core import Firing, Observer, Op, Pipeline, RunResult, Stage, format_ir

from .tables import printable


class StageRun(NamedTuple):
    """One run of a stage, named in the same way wherever it is shown."""

    number: int  # Of the stage in the plan, from 1.
    name: str
    round: int | None = None  # Only for a stage that the pipeline repeats.

    @property
    def name_and_round(self) -> str:
        return printable(self.name) + (f", round {self.round}" if self.round else "")

    def __str__(self) -> str:
        return f"{self.number}. {self.name_and_round}"


class StageCounter(Observer):
    def __init__(self, pipeline: Pipeline) -> None:
        self.runs: list[StageRun] = []
        self._loops = pipeline.loops
        self._indices = {id(stage): index for index, stage in enumerate(pipeline.stages)}
        self._rounds = Counter[int]()

    def before_stage(self, stage: Stage, program: Op) -> None:
        index = self._indices[id(stage)]
        self._rounds[index] += 1
        repeats = any(loop.first <= index <= loop.last for loop in self._loops)
        self.runs.append(StageRun(index + 1, stage.name, self._rounds[index] if repeats else None))


@dataclass
class Snapshot:
    """The program on both sides of a stage. There is no `after` if the stage failed."""

    stage: Stage
    run: StageRun
    before: Op
    after: Op | None = None


@dataclass(frozen=True)
class Recording:
    input: Op
    pipeline: Pipeline
    stages: list[Snapshot]
    result: RunResult


class Recorder(StageCounter):
    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        self.stages: list[Snapshot] = []

    def before_stage(self, stage: Stage, program: Op) -> None:
        super().before_stage(stage, program)
        self.stages.append(Snapshot(stage, self.runs[-1], program))

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.stages[-1].after = program


class StagePrinter(StageCounter):
    """Prints the IR as each stage ends, so that it is there even if a later one hangs."""

    def __init__(self, pipeline: Pipeline, *, only_changed: bool) -> None:
        super().__init__(pipeline)
        self._only_changed = only_changed
        self._before: Op | None = None

    def before_stage(self, stage: Stage, program: Op) -> None:
        super().before_stage(stage, program)
        self._before = program

    def after_stage(self, stage: Stage, program: Op) -> None:
        changed = program is not self._before
        if changed or not self._only_changed:
            title = f"// after stage {self.runs[-1].number}: {self.runs[-1].name_and_round}"
            print(title + " (no change)" * (not changed), file=sys.stderr)
            print(format_ir(program, short=True), file=sys.stderr)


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
