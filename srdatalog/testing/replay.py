"""Running a pipeline again and again, each time up to some step."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from pydantic import BaseModel

from srdatalog.ir.core import Firing, Observer, Op, PassDriver, Pipeline, RunResult, Stage, walk
from srdatalog.ir.core._planning import part_of
from srdatalog.ir.core._run import bind


class StageEnd(NamedTuple):
    stage: Stage
    steps: int  # How many the run had taken by then.
    program: Op


class Log(Observer):
    """One run: each firing with its stage, and the program at the end of each stage.

    A stage that is repeated has an end for each round.
    """

    result: RunResult

    def __init__(self, limit: int | None = None) -> None:
        self.firings: list[Firing] = []
        self.stages: list[Stage] = []  # One for each firing.
        self.ends: list[StageEnd] = []
        self.begun: list[Stage] = []
        self._limit = limit

    def before_stage(self, stage: Stage, program: Op) -> None:
        self.begun.append(stage)

    def fired(self, firing: Firing) -> None:
        self.firings.append(firing)
        self.stages.append(self.begun[-1])

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.ends.append(StageEnd(stage, len(self.firings), program))

    def should_stop(self) -> bool:
        return len(self.firings) == self._limit

    def shows_all_steps(self) -> bool:
        """A stopped lowering drops results that have no place yet, such as a list in one slot."""
        present = set(map(id, walk(self.result.program)))
        start = self.stages.index(self.stages[-1])
        if any(id(firing.op) in present for firing in self.firings[start:]):
            return False
        return all(id(op) in present for op in self.firings[-1].result)


@dataclass(frozen=True)
class Replay:
    driver: PassDriver
    pipeline: Pipeline
    state: tuple[object, ...]
    config: tuple[BaseModel, ...]

    def run(self, program: Op, steps: int | None = None) -> Log:
        """Run without verifying, which would hide the programs that are to be judged."""
        log = Log(steps)
        log.result = self.driver.execute(
            program,
            self.pipeline,
            verify="none",
            state=copy.deepcopy(self.state),
            observers=[log],
            config=self.config,
        )
        return log

    def only(self, first: int, last: int) -> "Replay":
        """Return a replay of the stages from `first` to `last`, counted from 0."""
        present = bind(self.pipeline, self.driver.compiler)[first].before
        return replace(self, pipeline=part_of(self.pipeline, first, last + 1, present))
