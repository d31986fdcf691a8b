"""Who made an op. Each op holds its `Origin` itself, so a run keeps no log."""

from __future__ import annotations

from .._base.op import Op
from .binding import BoundRule


class Origin:
    """Stands for the ops that one rule built in one stage of one run, or for copies of such ops.

    The walker copies an op whose operands have changed. The copy keeps its `builder`, which is
    `None` for an op of the input, and notes the `changer`, if just one rule made those changes.
    """

    def __init__(self, run: object, builder: BoundRule | None) -> None:
        self.run = run
        self.builder = builder
        self.is_copy = False
        self.is_adopted = False
        self.changers: tuple[BoundRule, ...] = ()  # The last stage's, and at most two of them.
        self.firings = 0  # Of the builder.
        self.copies: dict[BoundRule | None, Origin] = {}  # By the changer.
        self._adopted: Origin | None = None

    @property
    def changer(self) -> BoundRule | None:
        return self.changers[0] if len(self.changers) == 1 else None

    def adopted(self) -> Origin:
        """Return the origin of an op that the rule returned but did not build, as a constant."""
        if self._adopted is None:
            self._adopted = Origin(self.run, self.builder)
            self._adopted.is_adopted = True
        return self._adopted

    def copied(self, changer: BoundRule | None) -> Origin:
        """Return the origin of a copy, in which `changer` has replaced an operand."""
        if (known := self.copies.get(changer)) is not None:
            return known
        changers = self.changers
        if changer is not None:
            earlier = [x for x in changers if x.stage == changer.stage and x.id != changer.id]
            changers = self.changers if len(earlier) > 1 else (*earlier, changer)
        if self.is_copy and set(changers) == set(self.changers):
            return self.copies.setdefault(changer, self)
        self.copies[changer] = copy = Origin(self.run, self.builder)
        copy.is_copy, copy.changers = True, changers
        return copy


def origin_of(op: object, unbuilt: Origin) -> Origin:
    """Return an op's origin in a run. `unbuilt` is that of the run's input."""
    origin = getattr(op, "__built__", None)
    return origin if isinstance(origin, Origin) and origin.run is unbuilt.run else unbuilt


def builder_of(op: Op) -> str | None:
    """Return the id of the rule that built an op, or the op that it is a copy of."""
    origin = getattr(op, "__built__", None)
    if isinstance(origin, Origin) and origin.builder is not None and not origin.is_adopted:
        return origin.builder.id
    return None


def set_origin(op: Op, origin: Origin) -> None:
    object.__setattr__(op, "__built__", origin)
