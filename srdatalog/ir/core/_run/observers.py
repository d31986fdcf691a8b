"""Watching a run. With no observer, none of this is touched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._base.op import Op
from .._base.report import VerificationError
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


class Witness(Observer):
    """An observer that is also told of each op that enters a stage other than by a firing.

    It is for the package's own tools. A run has at most one, and its methods must not raise.
    """

    def rebuilt(self, op: Op, copy: Op) -> None:
        """An engine has copied an op, to hold operands that have changed."""

    def twinned(self, op: Op, copy: Op) -> None:
        """A lowering has made an equal copy of an op, to tell the uses of a shared one apart."""

    def handed(self, rule: str, matched: Op, op: Op) -> None:
        """The rule at work on `matched` has asked for `op` to be lowered."""

    def warned(self, findings: Sequence[VerificationError]) -> None:
        """The input, or the stage that began last, has findings that do not end the run."""


# For tools that watch every run, such as rule coverage: each gives one more observer of a run.
EVERY_RUN: list[Callable[[Compiler], Observer]] = []
