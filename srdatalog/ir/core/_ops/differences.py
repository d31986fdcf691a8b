"""Where two programs differ: in a value, or in how they share their ops."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from .._base.op import Op, is_node
from .containers import spell_step
from .equality import is_same, opened
from .layout import layout_of

# The last step of a path, as a container and a key, and those before it.
Way: TypeAlias = "tuple[object, object, Way] | None"


def first_difference(actual: object, expected: object) -> tuple[object, object, Way]:
    """Find the first place where two values that are not the same differ."""
    seen: set[tuple[int, int]] = set()
    stack: list[tuple[object, object, Way]] = [(actual, expected, None)]
    while stack:
        a, b, way = stack.pop()
        if a is b or (id(a), id(b)) in seen:
            continue
        if isinstance(a, Op):
            seen.add((id(a), id(b)))
        ours, theirs = opened(a), opened(b)
        if ours and theirs and type(a) is type(b) and is_same(tuple(ours[0]), tuple(theirs[0])):
            parts = [(x, y, (a, key, way)) for key, x, y in zip(*ours, theirs[1], strict=True)]
            stack += reversed(parts)
        elif not is_same(a, b):
            return a, b, way
    return actual, expected, None  # Only an `__eq__` of the user's tells them apart.


def same_sharing(a: object, b: object, *, every_op: bool = False) -> bool:
    """Tell whether two equal programs have the same graph nodes, used in the same places.

    With `every_op`, the ops of tree dialects must be shared alike too.
    """
    return next(sharing_differences(a, b, every_op=every_op), None) is None


def sharing_differences(
    left: object, right: object, *, every_op: bool = False
) -> Iterator[tuple[Way, Way, bool]]:
    """Yield two places that hold one op on one side and two on the other, and if `left` has one."""
    seen: set[tuple[int, int]] = set()
    partners: tuple[dict[int, Way], dict[int, Way]] = {}, {}  # Where each side's nodes were met.
    common: list[tuple[Op, Way]] = []  # What both sides hold is entered only if need be.
    stack: list[tuple[object, object, Way]] = [(left, right, None)]
    is_last_round = False
    while stack:
        a, b, way = stack.pop()
        if not isinstance(a, Op):
            stack += _inside(a, b, way)
        elif a is b and not is_last_round:
            common.append((a, way))
        elif (id(a), id(b)) not in seen:
            seen.add((id(a), id(b)))
            if way is not None and (every_op or is_node(a)):
                for met, op, is_left in ((partners[0], a, True), (partners[1], b, False)):
                    if (first := met.setdefault(id(op), way)) is not way:
                        yield first, way, is_left
            stack += _inside(a, b, way)
        if not stack and not is_last_round and partners[0]:
            is_last_round = True
            stack = [(op, op, at) for op, at in reversed(common)]


def _inside(a: object, b: object, way: Way) -> list[tuple[object, object, Way]]:
    """Pair up the parts that may hold ops, last first."""
    if isinstance(a, Op):
        names = [f.name for f in layout_of(type(a)).operand_fields if f.spec.compare]
        return [(getattr(a, name), getattr(b, name), (a, name, way)) for name in reversed(names)]
    ours, theirs = opened(a), opened(b)
    rows = zip(*ours, theirs[1], strict=False) if ours and theirs else ()
    return [(x, y, (a, key, way)) for key, x, y in reversed(list(rows))]


def spell_way(way: Way) -> str:
    steps = []
    while way:
        container, key, way = way
        steps.append(f".{key}" if isinstance(container, Op) else spell_step(container, key))
    return "".join(reversed(steps)).removeprefix(".")


class Sharing:
    """Lays a result over the equal op that it replaces. Each new op then stands for an old one."""

    def __init__(self, matched: Op, result: Op, is_old: Callable[[Op], bool]) -> None:
        self.copied: list[tuple[Op, int]] = []  # For each new operand: the old op, and its uses.
        self._gains: dict[int, tuple[Op, int]] = {}
        stands_for: dict[int, tuple[Op, int]] = {}
        pairs: list[tuple[object, object]] = [(matched, result)]
        for old, new in pairs:
            if old is new or not (isinstance(old, Op) and isinstance(new, Op)):
                continue
            if is_old(new):
                self._move_use(old, new)
            elif id(new) in stands_for:
                first, uses = stands_for[id(new)]
                stands_for[id(new)] = first, uses + 1
                self._move_use(old, first)
            else:
                stands_for[id(new)] = old, 1
                operands = layout_of(type(old)).operands
                pairs += zip(operands(old), operands(new), strict=False)
        self.copied = [each for each in stands_for.values() if each[0] is not matched]

    def gainers(self) -> list[Op]:
        """Return the old ops that would have more uses than they have."""
        return [op for op, gain in self._gains.values() if gain > 0]

    def _move_use(self, loser: Op, gainer: Op) -> None:
        for op, change in ((loser, -1), (gainer, 1)):
            self._gains[id(op)] = op, self._gains.get(id(op), (op, 0))[1] + change
