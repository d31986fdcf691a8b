"""Watching a run. With no observer, none of this is touched."""

from collections.abc import Callable
from dataclasses import dataclass

from .._base.op import Op
from .._planning.pipeline import Stage
from .._registry.compiler import Compiler


@dataclass(frozen=True, slots=True)
class Firing:
    """One application of a rule. Steps count from 1 across the run, in the order rules return."""

    step: int
    rule: str
    op: Op
    result: tuple[Op, ...]


class Observer:
    """Override what you need, and pass an instance to `execute(observers=...)`."""

    def before_stage(self, stage: Stage, program: Op) -> None:
        """A stage is about to run on `program`."""

    def after_stage(self, stage: Stage, program: Op) -> None:
        """A stage has produced `program`, which is yet to be verified."""

    def fired(self, firing: Firing) -> None:
        """A rule has changed an op."""

    def declined(self, rule: str, op: Op, reason: str | None) -> None:
        """A rule has left an op as it was. `reason` is what it passed to `ctx.decline`."""

    def should_stop(self) -> bool:
        """Return true to call no further rule, and have the run return the program as it stands."""
        return False


# For tools that watch every run, such as rule coverage: each gives one more observer of a run.
EVERY_RUN: list[Callable[[Compiler], Observer]] = []
