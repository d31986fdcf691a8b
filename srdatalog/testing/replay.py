"""Running a pipeline again and again, each time up to some step."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

from srdatalog.ir.core import Firing, Observer, Op, PassDriver, Pipeline, RunResult, Stage
from srdatalog.ir.core._planning import part_of
from srdatalog.ir.core._run import bind


class StageEnd(NamedTuple):
    stage: Stage
    steps: int  # How many the run had taken by then.
    program: Op


class Log(Observer):
    """One run: each firing with its stage, and the program at the end of each stage."""

    result: RunResult

    def __init__(self, limit: int | None) -> None:
        self.firings: list[Firing] = []
        self.stages: list[Stage] = []  # One for each firing.
        self.ends: list[StageEnd] = []
        self._limit = limit

    def before_stage(self, stage: Stage, program: Op) -> None:
        self._stage = stage

    def fired(self, firing: Firing) -> None:
        self.firings.append(firing)
        self.stages.append(self._stage)

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.ends.append(StageEnd(stage, len(self.firings), program))

    def should_stop(self) -> bool:
        return len(self.firings) == self._limit


@dataclass(frozen=True)
class Replay:
    driver: PassDriver
    pipeline: Pipeline
    state: tuple[object, ...]

    def run(self, program: Op, steps: int | None = None) -> Log:
        """Run without verifying, which would hide the programs that are to be judged."""
        log = Log(steps)
        state = copy.deepcopy(self.state)
        log.result = self.driver.execute(
            program, self.pipeline, verify="none", state=state, observers=[log]
        )
        return log

    def only(self, first: int, last: int) -> "Replay":
        """Return a replay of the stages from `first` to `last`, counted from 0."""
        present = bind(self.pipeline, self.driver.compiler)[first].before
        return Replay(self.driver, part_of(self.pipeline, first, last + 1, present), self.state)
