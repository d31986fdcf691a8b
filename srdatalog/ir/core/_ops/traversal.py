"""Looking through IR, at any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias, TypeVar, cast

from .._base.op import Op, OpClass, require_op
from .layout import Index, Steps, layout_of
from .walks import bottom_up, fold_into, operands_of, top_down

__all__ = [
    "Ancestor",
    "Link",
    "Position",
    "Step",
    "as_ancestor",
    "bottom_up",
    "children",
    "climb",
    "fold",
    "fold_into",
    "select",
    "spell_path",
    "walk",
    "walk_links",
    "walk_paths",
]

_T = TypeVar("_T")
_OpT = TypeVar("_OpT", bound=Op)
# A parent, one of its fields, and where in that field an op stands.
Step: TypeAlias = tuple[Op, str, Index]
# Where an op stands: its step, and where the parent stands. The root stands at `None`.
Link: TypeAlias = "tuple[Op, str, Index, Link] | None"


class Ancestor(NamedTuple):
    """An op above some position, and the field and index that lead down to it.

    In a nested field, `index` is that of the outermost tuple.
    """

    op: Op
    field: str
    index: int | None  # type: ignore[assignment]  # Hides `tuple.index`, which has no use here.


def as_ancestor(op: Op, field: str, at: Index) -> Ancestor:
    return Ancestor(op, field, at.first if isinstance(at, Steps) else at)


class Position:
    """One occurrence of an op. A shared op has one position for each way of reaching it."""

    __slots__ = ("_at", "op")

    def __init__(self, op: Op, at: Link) -> None:
        self.op = op
        self._at = at

    @property
    def parent(self) -> Op | None:
        """The op that holds this one, or `None` at the root."""
        return self._at[0] if self._at else None

    @property
    def path(self) -> str:
        """The way from the root, as in `body[2].lhs`. The root's own path is empty."""
        return spell_path(climb(self._at))

    def ancestors(self) -> Iterator[Ancestor]:
        """Yield the ops above this position, nearest first."""
        return (as_ancestor(*step) for step in climb(self._at))

    def __repr__(self) -> str:
        return f"<{type(self.op).__name__} at {self.path or 'the root'}>"


def climb(at: Link) -> Iterator[Step]:
    while at is not None:
        yield at[:3]
        at = at[3]


def spell_path(steps: Iterable[Step]) -> str:
    spelled = [
        field if at is None else field + at.text if isinstance(at, Steps) else f"{field}[{at}]"
        for _, field, at in steps
    ]
    return ".".join(filter(None, reversed(spelled)))


def children(op: Op) -> tuple[Op, ...]:
    """Return the operands of `op`, in the order of its fields."""
    return tuple(operands_of(op))


def walk(root: object) -> Iterator[Op]:
    """Yield each op under `root` once by identity, parents first.

    A verifier may be handed any object, so a root that is no op simply holds none.
    """
    return top_down(root, None, None)


def select(
    root: Op, cls: OpClass[_OpT], *, stop: OpClass[Op] | tuple[OpClass[Op], ...] = ()
) -> Iterator[_OpT]:
    """Yield each `cls` under `root` once by identity, parents first.

    An op below the root that is of a class in `stop` is not entered, though it may be yielded.
    """
    require_op(root)
    return cast("Iterator[_OpT]", top_down(root, cls, stop or None))  # It yields only those.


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


def fold(root: Op, fn: Callable[[Op, tuple[_T, ...]], _T]) -> _T:
    """Compute `fn(op, child_results)` for each op, operands first, and return that of `root`."""
    return fold_into({}, root, fn)
