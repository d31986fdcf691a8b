"""The loops behind `traversal`. None recurses, and each takes a shared op once."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar

from .._base.op import Op, require_op
from .layout import layout_of

_T = TypeVar("_T")
Classes = type | tuple[type, ...]
_EXIT: Final = object()


class OpSet:
    """Ops by identity. The caller keeps them alive."""

    def __init__(self, ops: Iterable[Op] = ()) -> None:
        # Addresses end in the same four bits, which would crowd them into few slots of a set.
        self._keys = {id(op) >> 4 for op in ops}

    def __contains__(self, op: object) -> bool:
        return id(op) >> 4 in self._keys

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, op: object) -> bool:
        """Tell whether it is new."""
        size = len(self._keys)
        self._keys.add(id(op) >> 4)
        return len(self._keys) > size


class Subtree:
    """Tells whether an op is one of some ops or under them. It searches no further than it must."""

    def __init__(self, roots: list[Op]) -> None:
        self._found: list[object] = list(roots)
        self._seen = OpSet()
        self._next = 0

    def holds(self, wanted: Op) -> bool:
        found, seen = self._found, self._seen
        while wanted not in seen and self._next < len(found):
            op = found[self._next]
            self._next += 1
            if isinstance(op, Op) and seen.add(op):
                found += layout_of(type(op)).operands(op)
        return wanted in seen


def operands_of(op: Op) -> list[Op]:
    return [x for x in layout_of(type(op)).operands(op) if isinstance(x, Op)]


def top_down(root: object, wanted: Classes | None, stop: Classes | None) -> Iterator[Op]:
    """Yield the `wanted` ops, parents first, without entering those of `stop` below the root."""
    seen, stack = OpSet(), [root]
    while stack:
        op = stack.pop()
        if not isinstance(op, Op):
            continue
        layout = layout_of(type(op))
        is_wanted = wanted is None or isinstance(op, wanted)
        if not (is_wanted or layout.operand_fields) or not seen.add(op):
            continue
        if is_wanted:
            yield op
        if layout.operand_fields and (stop is None or op is root or not isinstance(op, stop)):
            operands = layout.operands(op)
            operands.reverse()
            stack += operands


def bottom_up(root: Op, skip: Callable[[Op], bool] | None = None) -> Iterator[Op]:
    """Yield each op once, after its operands, without entering those that pass `skip`."""
    seen: set[int] = set()
    stack: list[object] = [root]
    entered: list[Op] = []  # Each has an `_EXIT` on the stack, below its operands.
    while stack:
        op = stack.pop()
        if op is _EXIT:
            yield entered.pop()
        elif isinstance(op, Op) and id(op) not in seen and (skip is None or not skip(op)):
            seen.add(id(op))
            if _enter(op, stack):
                entered.append(op)
            else:
                yield op


def _enter(op: Op, stack: list[object]) -> bool:
    """Put an `_EXIT` and the op's operands on the stack, unless its class has none."""
    layout = layout_of(type(op))
    if not layout.operand_fields:
        return False
    operands = layout.operands(op)
    operands.append(_EXIT)
    operands.reverse()
    stack += operands
    return True


def fold_into(
    known: dict[int, tuple[Op, _T]], root: Op, fn: Callable[[Op, tuple[_T, ...]], _T]
) -> _T:
    """Fold what is not `known` yet. The table holds each op, so that its id is not used again."""
    require_op(root)
    for op in bottom_up(root, skip=lambda op: id(op) in known):
        known[id(op)] = op, fn(op, tuple([known[id(x)][1] for x in operands_of(op)]))
    return known[id(root)][1]
