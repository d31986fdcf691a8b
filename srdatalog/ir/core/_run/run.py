"""The state of one `execute`: what its stages share, and who is watching."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.traversal import walk
from .._ops.walks import OpSet
from .binding import BoundRule
from .memory import Memory
from .observers import Firing, Observer, Witness
from .origins import Origin
from .signals import Halt


class Run:
    def __init__(
        self,
        program: Any,  # An op, or else `Execution` reports that it is none.
        owners: Mapping[type, str],
        memory: Memory,
        max_steps: int | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.input = program
        self.owners = owners
        self.memory = memory
        self.max_steps = max_steps
        self.observers = observers
        self.witness: Witness | None = None
        for observer in observers:
            if isinstance(observer, Witness):
                self.witness = observer
        self.unbuilt = Origin(object(), None, None)
        self.steps = 0  # In the stages that have ended.
        self.stopped = False
        self.after_firing: Callable[[Op, BoundRule], None] | None = None
        self.reported: list[VerificationError] = []  # By rules, in the current stage.
        self._inputs: OpSet | None = None

    def inputs(self) -> OpSet:
        """List the ops of the input. Most runs never need to."""
        if self._inputs is None:
            self._inputs = OpSet(walk(self.input))
        return self._inputs

    def notify(self, event: Callable[[Observer], object]) -> bool:
        """Call `event` on every observer, and tell whether any answered true."""
        try:
            return any([event(observer) for observer in self.observers])  # noqa: C419
        except Exception as error:
            raise Halt(cause=error) from None

    def fired(self, firing: Firing) -> None:
        self.notify(lambda observer: observer.fired(firing))

    def declined(self, rule: str, op: Op, reason: Any) -> None:
        self.notify(lambda observer: observer.declined(rule, op, reason))

    def should_stop(self) -> bool:
        self.stopped = self.stopped or self.notify(lambda observer: observer.should_stop())
        return self.stopped
