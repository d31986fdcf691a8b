"""The state of one `execute`: what its stages share, and who is watching."""

import gc
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.traversal import walk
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
        self.unbuilt = Origin(object(), None)
        self.steps = 0  # In the stages that have ended.
        self.stopped = False
        self.after_firing: Callable[[Op, BoundRule], None] | None = None
        self.reported: list[VerificationError] = []  # By rules, in the current stage.
        self._is_paused = False
        self._input_ids: set[int] | None = None

    def is_input(self, op: Op) -> bool:
        if self._input_ids is None:
            self._input_ids = set(map(id, walk(self.input)))
        return id(op) in self._input_ids

    def pause_collection(self) -> None:
        """Ops hold no cycles, yet looking for some would take a third of a large run's time."""
        if gc.isenabled():
            self._is_paused = True
            gc.disable()

    def resume_collection(self) -> None:
        if self._is_paused:
            self._is_paused = False
            gc.enable()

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
