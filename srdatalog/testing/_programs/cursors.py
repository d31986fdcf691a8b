"""Every value in a program, op or not, and the program with another value in its place."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from pydantic import BaseModel

from srdatalog.ir.core import Op, _ops, analysis, children, walk
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import is_same, layout_of, parts_of

from .sorts import DATA, Sort, any_of, fields_of

_T = TypeVar("_T")
ANY_OP = any_of(Op)


class Unfit(Exception):
    """A program cannot be made that way: an op, a record or a bound has refused a value."""


def attempted(build: Callable[..., _T], /, *values: object, **fields: object) -> _T:
    """Build an op or a record, whose own checks are a user's code and may refuse its values."""
    try:
        return build(*values, **fields)
    except Exception as error:
        raise Unfit(error) from None


@dataclass(slots=True, eq=False)
class Cursor:
    """A value, and where it stands: at `key` in the op or container of its `parent`."""

    value: object
    sort: Sort = ANY_OP
    parent: Cursor | None = None
    key: object = None

    @property
    def op(self) -> Op:
        assert isinstance(self.value, Op)
        return self.value

    def inside(self) -> list[Cursor]:
        value = self.value
        if isinstance(value, Op):
            fields = fields_of(type(value)).items()
            return [Cursor(getattr(value, name), sort, self, name) for name, sort in fields]
        if isinstance(value, int | str) or self.sort.is_opaque or not (parts := parts_of(value)):
            return []
        option = self.sort.option_for(value)
        return [
            Cursor(item, option.sort_at(value, key) if option else DATA, self, key)
            for key, item in zip(*parts, strict=True)
        ]

    def walk(self, closed: Container[Sort] = (), *, once: bool = False) -> Iterator[Cursor]:
        """Yield this cursor and those inside it, but none inside a value of a `closed` sort.

        A node of a graph is entered only once. With `once`, so is any shared op.
        """
        entered: set[int] = set()
        stack = [self]
        while stack:
            yield (cursor := stack.pop())
            if isinstance(op := cursor.value, Op) and (once or op.__graph__):
                if id(op) in entered:
                    continue
                entered.add(id(op))
            if cursor.sort not in closed:
                stack += reversed(cursor.inside())

    def children(self) -> Iterator[Cursor]:
        for inner in self.inside():
            yield from [inner] if isinstance(inner.value, Op) else inner.children()

    def operands(self) -> list[object]:
        """List the values of the fields that hold ops."""
        return [x.value for x in self.inside() if x.sort.holds_ops]

    def holder(self) -> Cursor:
        """Return the nearest op above, or else this."""
        return next((x for x in self.upwards() if x is not self and isinstance(x.value, Op)), self)

    def upwards(self) -> Iterator[Cursor]:
        """Yield this cursor, and those above it."""
        cursor: Cursor | None = self
        while cursor is not None:
            yield cursor
            cursor = cursor.parent

    def root(self) -> Op:
        return [*self.upwards()][-1].op

    def may_resize(self) -> bool:
        option = self.sort.option_for(self.value)
        is_open = option is not None and isinstance(option.type, types.Many | types.Keyed)
        return is_open and isinstance(self.value, tuple | frozenset | Mapping)

    def put(self, new: object, *, at_each_use: bool = False) -> Op:
        """Return the program with `new` in this place, or raise `Unfit`.

        A node that changes does so for all its users. With `at_each_use`, so does any op.
        """
        for cursor in self.upwards():
            option = cursor.sort.option_for(new)
            if option is not None and not option.bounds.admit(new):
                raise Unfit
            if (parent := cursor.parent) is not None:
                new = _with_item(old := parent.value, cursor.key, new)
                if isinstance(new, Op) and isinstance(old, Op) and (at_each_use or old.__graph__):
                    return replace_each_use(parent.root(), old, new)
        assert isinstance(new, Op)
        return new

    def within(self, program: Op) -> Cursor:
        """Find the same place in an edited copy of the program, or raise `Unfit`."""
        root, *path = reversed(list(self.upwards()))
        found = [Cursor(program, root.sort)]
        for step in path:
            if not (found := [x for x in found[0].inside() if x.key == step.key]):
                raise Unfit
        return found[0]


Edit: TypeAlias = Sequence[tuple[Cursor, object]]  # New values for places of one program.


def put_all(edit: Edit) -> Op:
    """Make an edit, none of whose places is inside another, or raise `Unfit`."""
    program = edit[0][0].put(edit[0][1])
    for cursor, new in edit[1:]:
        program = cursor.within(program).put(new)
    return program


def leaves(cursors: Iterable[Cursor]) -> list[Cursor]:
    return [x for x in cursors if isinstance(x.value, Op) and not children(x.value)]


def equals(cursor: Cursor, among: Iterable[Cursor]) -> list[Cursor]:
    """List the other places that have an equal value."""
    alike = (x for x in among if type(x.value) is type(cursor.value) and x is not cursor)
    return [x for x in alike if is_same(x.value, cursor.value)]


def replace_each_use(program: Op, old: Op, new: Op) -> Op:
    """Raise `Unfit` if a field or an op refuses the result."""
    copies = {id(old): new}
    for op in _ops.bottom_up(program, skip=lambda op: op is old):
        if any(id(x) in copies for x in children(op)):
            layout = layout_of(type(op))
            operands = [copies.get(id(x), x) for x in layout.operands(op)]
            copy = copies[id(op)] = attempted(_ops.with_operands, op, layout, operands)
            if type(new) is not type(old) and not fits_its_fields(copy) and fits_its_fields(op):
                raise Unfit
    return copies[id(program)]


def fits_its_fields(op: Op) -> bool:
    return all(field.sort.accepts(field.value) for field in Cursor(op).inside())


def container(cls: type, keys: Sequence[object], items: Sequence[object]) -> object:
    """Build a tuple, a mapping or a record."""
    if issubclass(cls, BaseModel):
        values = dict(zip(map(str, keys), items, strict=True))
        return _ops.frozen(attempted(cls.model_validate, values, by_name=True))
    return attempted(_ops.assemble, cls, keys, items)


def _with_item(holder: object, key: object, new: object) -> object:
    if isinstance(holder, Op):
        return attempted(_ops.replaced, holder, {str(key): new})
    keys, items = parts_of(holder) or ((), ())
    changed = [new if each == key else item for each, item in zip(keys, items, strict=True)]
    return container(type(holder), keys, changed)


@analysis
def _extent(op: Op) -> tuple[int, bool]:
    below = list(map(_extent, children(op)))
    return 1 + sum(size for size, _ in below), op.__graph__ or any(x for _, x in below)


def positions_in(op: Op) -> int:
    """Count the ops, and a shared one for each path to it."""
    return _extent(op)[0]


def is_graph(op: Op) -> bool:
    return _extent(op)[1]


def size_of(op: Op) -> int:
    """Count the positions of a tree, or the nodes of a graph."""
    return sum(1 for _ in walk(op)) if is_graph(op) else positions_in(op)


def identity_of(program: Op) -> object:
    """Return a key that also tells apart equal graphs which share differently."""
    if not is_graph(program):
        return program
    numbers = {id(op): number for number, op in enumerate(walk(program))}
    return program, *(numbers[id(x)] for op in walk(program) for x in children(op))
