"""Running a pipeline again and again, each time up to some step."""

import copy
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pydantic import BaseModel

from srdatalog.ir.core import (
    Firing,
    Observer,
    Op,
    PassDriver,
    Pipeline,
    Rewrite,
    RunResult,
    Stage,
    walk,
)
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
        self.begun: list[Stage] = []  # Numbered as the ends are, but a stage that fails has no end.
        self._starts: list[Op] = []
        self._limit = limit

    def before_stage(self, stage: Stage, program: Op) -> None:
        self.begun.append(stage)
        self._starts.append(program)

    def fired(self, firing: Firing) -> None:
        self.firings.append(firing)
        self.stages.append(self.begun[-1])

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.ends.append(StageEnd(stage, len(self.firings), program))

    def should_stop(self) -> bool:
        return len(self.firings) == self._limit

    def start_of(self, number: int) -> Op:
        return self._starts[number]

    def steps_of(self, number: int) -> range:
        """Return the step before that round of a stage, and then its own."""
        return range(self.ends[number - 1].steps if number else 0, self.ends[number].steps + 1)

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

    def only(self, stages: Sequence[Stage]) -> "Replay":
        """Return a replay of the part of the pipeline that has these stages."""
        numbers = list(map(self._number_of, stages))
        return self._part(min(numbers), max(numbers) + 1)

    def after(self, stage: Stage, stages: Sequence[Stage]) -> "Replay":
        """Return a replay of what follows one of these stages, up to the last of them."""
        return self._part(self._number_of(stage) + 1, max(map(self._number_of, stages)) + 1)

    def without(self, rules: Container[str]) -> "Replay":
        stages = tuple(
            x.stage.model_copy(update={"rules": tuple(r for r in x.rule_ids if r not in rules)})
            for x in bind(self.pipeline, self.driver.compiler)
        )
        return replace(self, pipeline=self.pipeline.model_copy(update={"stages": stages}))

    def optional_rules(self) -> set[str]:
        return {
            rule_id
            for dialect in self.driver.compiler.dialects
            for rule_id, rule in dialect._rules.items()
            if isinstance(rule, Rewrite)
            and not (rule.required or (rule.phase and rule.phase.required))
        }

    def _number_of(self, stage: Stage) -> int:
        return next(n for n, each in enumerate(self.pipeline.stages) if each is stage)

    def _part(self, first: int, end: int) -> "Replay":
        earlier = bind(self.pipeline, self.driver.compiler)[:first]
        present = earlier[-1].after if earlier else self.pipeline.source
        return replace(self, pipeline=part_of(self.pipeline, first, end, present))
