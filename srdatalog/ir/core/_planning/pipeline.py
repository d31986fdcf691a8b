"""A pipeline: the plan of a run, as data."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from .._base.documents import Document, Model, since_version_2


class Stage(Model, frozen=True):
    """One pass over the program. It rewrites `dialects` to a fixpoint, or lowers them away.

    The order of `rules` is for the reader. The driver takes theirs from the registry.
    """

    name: str
    kind: Literal["rewrite", "lowering"]
    dialects: tuple[str, ...]
    rules: tuple[str, ...]
    phase: str | None = since_version_2(None)
    top_down: bool = since_version_2(False)
    once: bool = since_version_2(False)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.kind == "lowering" and (self.top_down or self.once):
            raise ValueError("only a rewrite stage can be top_down or once")
        return self


class Loop(Model, frozen=True):
    """The stages from `first` to `last`, counted from 0, run until a round changes nothing."""

    first: NonNegativeInt
    last: NonNegativeInt
    at_most: PositiveInt


class LeftOut(Model, frozen=True):
    """A rewrite that the planner has not used, and why."""

    rule: str
    reason: str


class Pipeline(Document, frozen=True):
    """The stages that take a program from the `source` dialects to the `target` ones."""

    source: tuple[str, ...]
    target: tuple[str, ...] = ()
    stages: tuple[Stage, ...]
    loops: tuple[Loop, ...] = since_version_2(())  # An outer one comes before those in it.
    left_out: tuple[LeftOut, ...] = since_version_2(())

    @model_validator(mode="after")
    def _check_loops(self) -> Self:
        for number, loop in enumerate(self.loops):
            stages = self.stages[loop.first : loop.last + 1]
            if not stages or loop.last >= len(self.stages):
                raise ValueError(f"loops[{number}] is not a range of the stages")
            if any(stage.kind == "lowering" for stage in stages):
                raise ValueError(f"loops[{number}] repeats a lowering")
            for outer in self.loops[:number]:
                if (
                    loop.first <= outer.last
                    and not outer.first <= loop.first <= loop.last <= outer.last
                ):
                    raise ValueError(f"loops[{number}] is neither in an earlier loop, nor after it")
        return self


def excerpt(pipeline: Pipeline) -> Pipeline:
    """Mark a pipeline as part of a run, which may lack required rules. A file loses the mark."""
    marked = pipeline.model_copy()
    vars(marked)["_is_excerpt"] = True
    return marked


def is_excerpt(pipeline: Pipeline) -> bool:
    return "_is_excerpt" in vars(pipeline)


def part_of(pipeline: Pipeline, first: int, end: int, source: Iterable[str]) -> Pipeline:
    """Return some stages as a pipeline with no target. A loop that is cut runs once."""
    loops = tuple(
        Loop(first=loop.first - first, last=loop.last - first, at_most=loop.at_most)
        for loop in pipeline.loops
        if first <= loop.first and loop.last < end
    )
    stages = pipeline.stages[first:end]
    return excerpt(Pipeline(source=tuple(sorted(source)), stages=stages, loops=loops))


def bare_name(rule_id: str) -> str:
    """Return the middle of `dialect:name:Op`, by which a user may also name the rule."""
    return rule_id.partition(":")[2].rpartition(":")[0]


def spellings(rule_id: str) -> set[str]:
    """Return every name that selects a rule. An anonymous rule's number is optional."""
    name = bare_name(rule_id)
    return {rule_id, name, name.partition("#")[0]}
