"""Looking through IR, at any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from .._base.op import Op
from .layout import layout_of

# Where an op stands: its parent, the field, the index in that field, and where the parent
# stands. The root stands at `None`. A plain tuple, because the driver makes one for every op.
Link: TypeAlias = "tuple[Op, str, int | None, Link] | None"


class Ancestor(NamedTuple):
    """An op above some position, and the field and index that lead down to it."""

    op: Op
    field: str
    index: int | None  # type: ignore[assignment]  # Hides `tuple.index`, which has no use here.


class Position:
    """One occurrence of an op. A shared op has one position for each way of reaching it."""

    __slots__ = ("_at", "op")

    def __init__(self, op: Op, at: Link) -> None:
        self.op = op
        self._at = at

    @property
    def parent(self) -> Op | None:
        return self._at[0] if self._at else None

    @property
    def path(self) -> str:
        """The way from the root, as in `body[2].lhs`. The root's own path is empty."""
        return spell_path(self.ancestors())

    def ancestors(self) -> Iterator[Ancestor]:
        """Yield the ops above this position, nearest first."""
        return climb(self._at)

    def __repr__(self) -> str:
        return f"<{type(self.op).__name__} at {self.path or 'the root'}>"


def climb(at: Link) -> Iterator[Ancestor]:
    while at is not None:
        parent, field, index, at = at
        yield Ancestor(parent, field, index)


def spell_path(ancestors: Iterable[Ancestor]) -> str:
    steps = [field if index is None else f"{field}[{index}]" for _, field, index in ancestors]
    return ".".join(filter(None, reversed(steps)))


def children(op: Op) -> tuple[Op, ...]:
    """Return the operands of `op`, in the order of its fields."""
    return tuple([x for x in layout_of(type(op)).operands(op) if isinstance(x, Op)])


def walk(root: object) -> Iterator[Op]:
    """Yield each op under `root` once by identity, parents first.

    A verifier may be handed any object, so a root that is no op simply holds none.
    """
    getters: dict[type, Callable[[Op], tuple[object, ...]]] = {}
    seen: set[int] = set()
    stack = [root]
    while stack:
        op = stack.pop()
        if isinstance(op, Op) and (key := id(op)) not in seen:
            seen.add(key)
            yield op
            if (operands := getters.get(type(op))) is None:
                operands = getters[type(op)] = layout_of(type(op)).operands
            stack += operands(op)[::-1]


def walk_paths(root: object) -> Iterator[Position]:
    """Yield every position under `root`, parents first: a shared op once for each use."""
    return (Position(op, at) for op, at in walk_links(root, once=False))


def walk_links(root: object, *, once: bool) -> Iterator[tuple[Op, Link]]:
    seen: set[int] = set()
    stack: list[tuple[Op, Link]] = [(root, None)] if isinstance(root, Op) else []
    while stack:
        op, at = stack.pop()
        if once:
            if id(op) in seen:
                continue
            seen.add(id(op))
        yield op, at
        if (layout := layout_of(type(op))).operand_fields:
            stack += [(x, (op, name, index, at)) for x, name, index in layout.slots(op)][::-1]


def bottom_up(root: Op, skip: Callable[[int], bool] | None = None) -> Iterator[Op]:
    """Yield each op once, after its operands, without entering those whose ids pass `skip`."""
    seen: set[int] = set()
    stack = [(root, False)]
    while stack:
        op, ready = stack.pop()
        if ready:
            yield op
        elif id(op) not in seen and not (skip and skip(id(op))):
            seen.add(id(op))
            stack.append((op, True))
            stack += [(child, False) for child in reversed(children(op))]


def map_operands(op: Op, change: Callable[[Op], object]) -> list[object]:
    """Return the value of each operand field of `op`, with `change` applied to the ops in it."""
    values: list[object] = []
    for name, many in layout_of(type(op)).operand_fields:
        value = getattr(op, name)
        if many and isinstance(value, tuple):
            value = tuple([change(x) if isinstance(x, Op) else x for x in value])
        elif not many and isinstance(value, Op):
            value = change(value)
        values.append(value)
    return values
