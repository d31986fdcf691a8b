"""The loops behind `traversal`. None recurses, and each takes a shared op once."""

from collections.abc import Callable, Iterator
from typing import Final, TypeVar

from .._base.op import Op, require_op
from .layout import layout_of

_T = TypeVar("_T")
Classes = type | tuple[type, ...]
_EXIT: Final = object()


def operands_of(op: Op) -> list[Op]:
    return [x for x in layout_of(type(op)).operands(op) if isinstance(x, Op)]


def top_down(root: object, wanted: Classes | None, stop: Classes | None) -> Iterator[Op]:
    """Yield the `wanted` ops, parents first, without entering those of `stop` below the root."""
    seen: set[int] = set()
    stack = [root]
    while stack:
        op = stack.pop()
        if not isinstance(op, Op):
            continue
        layout = layout_of(type(op))
        is_wanted = wanted is None or isinstance(op, wanted)
        if not (is_wanted or layout.operand_fields) or id(op) in seen:
            continue
        seen.add(id(op))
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
