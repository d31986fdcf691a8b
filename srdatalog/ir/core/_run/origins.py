"""Who made an op. Each op holds its `Origin` itself, so a run keeps no log."""

from __future__ import annotations

from typing import Final

from .._base.op import Op
from .binding import BoundRule

# How far the stage that made an op has come with it. See `Memo`.
NEW: Final = 0  # The rule that built it is still at work.
UNVISITED: Final = 1
VISITED: Final = 2
SETTLED: Final = 3  # Nothing is left to do in it, wherever it stands.
_NO_COPIES: Final[dict[frozenset[BoundRule], Origin]] = {}


class Origin:
    """Stands for the ops that one rule built in one stage of one run, or for copies of such ops.

    An engine copies an op whose operands have changed. The copy keeps its `builder`, which is
    `None` for an op of the input, and notes the `changer`, if just one rule made those changes.
    """

    def __init__(self, run: object, stage: object, builder: BoundRule | None) -> None:
        self.run, self.stage = run, stage  # Tokens. Without a stage, the op is older than the run.
        self.builder = builder
        self.mark = NEW
        self.is_copy = False
        self.has_own_location = False  # And not the one of the matched op.
        self.changers: tuple[BoundRule, ...] = ()  # The last stage's, and at most two of them.
        self.firings = 0  # Of the builder.
        self._next: Origin | None = None
        self._located: Origin | None = None
        self._copies: dict[BoundRule | None, Origin] = {}  # By the changer.
        # Those of one op's copies in one stage, by their changers, so that there are only a few.
        self._family: dict[frozenset[BoundRule], Origin] = _NO_COPIES

    @property
    def changer(self) -> BoundRule | None:
        return self.changers[0] if len(self.changers) == 1 else None

    def marked(self, mark: int) -> Origin:
        """Return the same origin, with a mark that is at least as far on as the one given."""
        origin = self
        while origin.mark < mark:
            if origin._next is None:
                origin._next = origin._like(origin.stage, origin.mark + 1)
            origin = origin._next
        return origin

    def located(self) -> Origin:
        """Return the origin of an op to which the rule has given a location of its own."""
        if self._located is None:
            self._located = self._like(self.stage, self.mark)
            self._located.has_own_location = True
        return self._located

    def copied(self, stage: object, changer: BoundRule | None) -> Origin:
        """Return the origin of a copy, in which `changer` has replaced an operand."""
        known = self._copies.get(changer)
        if known is not None and known.stage is stage:
            return known
        changers = self.changers
        if changer is not None:
            earlier = [x for x in changers if x.stage == changer.stage and x.id != changer.id]
            changers = changers if len(earlier) > 1 else (*earlier, changer)
        family = self._family if self.is_copy and self.stage is stage else {}
        copy = family.get(key := frozenset(changers))
        if copy is None:
            copy = family[key] = self._like(stage, UNVISITED)
            copy.is_copy, copy.changers, copy._family = True, changers, family
        self._copies[changer] = copy
        return copy

    def _like(self, stage: object, mark: int) -> Origin:
        other = Origin(self.run, stage, self.builder)
        other.mark, other.is_copy, other.changers = mark, self.is_copy, self.changers
        other.has_own_location, other._family = self.has_own_location, self._family
        return other


def any_origin(op: object) -> Origin | None:
    """Return an op's origin in whatever run made it."""
    origin = getattr(op, "__built__", None)
    return origin if isinstance(origin, Origin) else None


def origin_of(op: object, unbuilt: Origin) -> Origin:
    """Return an op's origin in a run. `unbuilt` is that of the run's input."""
    origin = any_origin(op)
    return origin if origin is not None and origin.run is unbuilt.run else unbuilt


def builder_of(op: Op) -> str | None:
    """Return the id of the rule that built an op, or the op that it is a copy of."""
    origin = any_origin(op)
    if origin is not None and origin.builder is not None and origin.stage is not None:
        return origin.builder.id
    return None


def set_origin(op: Op, origin: Origin) -> None:
    object.__setattr__(op, "__built__", origin)
