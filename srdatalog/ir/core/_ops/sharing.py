"""Comparing how two equal programs share their ops."""

from collections.abc import Iterator
from typing import TypeAlias

from .._base.op import Op, is_node
from .containers import spell_step
from .equality import opened
from .layout import layout_of

# The last step of a path, as a container and a key, and those before it.
Way: TypeAlias = "tuple[object, object, Way] | None"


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
