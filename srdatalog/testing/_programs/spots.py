"""Every value in a program, op or not, and the program with another value in its place."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from srdatalog.ir.core import Op, analysis, children
from srdatalog.ir.core._ops import assemble, frozen, layout_of, parts_of, replaced
from srdatalog.ir.core._ops import field_types as types

from .sorts import DATA, Sort, any_of, fields_of, is_opaque

ANY_OP = any_of(Op)


class Unfit(Exception):
    """A program cannot be made that way: an op, a record or a bound has refused a value."""


@dataclass(slots=True, eq=False)
class Spot:
    """A value, and where it stands: at `key` in the op or container of the spot `above`."""

    value: object
    sort: Sort
    above: Spot | None = None
    key: object = None

    def inside(self) -> list[Spot]:
        value = self.value
        if isinstance(value, Op):
            fields = fields_of(type(value)).items()
            return [Spot(getattr(value, name), sort, self, name) for name, sort in fields]
        if isinstance(value, int | str) or not (parts := parts_of(value)) or is_opaque(self.sort):
            return []
        option = self.sort.option_for(value)
        return [
            Spot(item, option.sort_at(value, key) if option else DATA, self, key)
            for key, item in zip(*parts, strict=True)
        ]

    def at(self, field: Sort) -> Spot:
        return next(x for x in self.inside() if x.sort is field)

    def upwards(self) -> Iterator[Spot]:
        """Yield this spot, and those above it."""
        spot: Spot | None = self
        while spot is not None:
            yield spot
            spot = spot.above

    def root(self) -> Op:
        *_, top = self.upwards()
        assert isinstance(top.value, Op)
        return top.value

    def may_resize(self) -> bool:
        option = self.sort.option_for(self.value)
        is_open = option is not None and isinstance(option.type, types.Many | types.Keyed)
        return is_open and isinstance(self.value, tuple | frozenset | Mapping)

    def put(self, new: object) -> Op:
        """Return the program with `new` at this spot, or raise `Unfit`."""
        for spot in self.upwards():
            option = spot.sort.option_for(new)
            if option is not None and not option.bounds.admit(new):
                raise Unfit
            if spot.above is not None:
                new = _with_item(spot.above.value, spot.key, new)
        assert isinstance(new, Op)
        return new

    def within(self, program: Op) -> Spot:
        """Find the same place in an edited copy of the program, or raise `Unfit`."""
        root, *path = reversed(list(self.upwards()))
        found = Spot(program, root.sort)
        for step in path:
            if not (same := [spot for spot in found.inside() if spot.key == step.key]):
                raise Unfit
            [found] = same
        return found


def spots(program: Op, sort: Sort = ANY_OP, *, once: bool = False) -> Iterator[Spot]:
    """Yield the spots of a program, outer ones first. With `once`, enter a shared op only once."""
    return below(Spot(program, sort), once=once)


def below(top: Spot, *, once: bool = False, closed: Container[Sort] = ()) -> Iterator[Spot]:
    """Yield a spot and those inside it, but none inside a value of a `closed` sort."""
    entered: set[int] = set()
    stack = [top]
    while stack:
        yield (spot := stack.pop())
        if once and isinstance(spot.value, Op):
            if id(spot.value) in entered:
                continue
            entered.add(id(spot.value))
        if spot.sort not in closed:
            stack += reversed(spot.inside())


def changed(old: object, new: Spot) -> Spot:
    """Find the smallest op in an edited program that holds all that is not the `old` one's."""
    found = new
    while True:
        before = {id(x.value): x for x in Spot(old, new.sort).inside()}
        after = new.inside()
        fresh = [x for x in after if id(x.value) not in before]
        if len(fresh) != 1 or type(old) is not type(new.value):
            return found
        [new] = fresh
        found = new if isinstance(new.value, Op) else found
        old = next((x.value for x in before.values() if x.key == new.key), None)
        if len(after) != len(before):
            return found


def put_all(edits: Sequence[tuple[Spot, object]]) -> Op:
    """Put a value at each of some spots of one program, none of which is inside another."""
    program = edits[0][0].put(edits[0][1])
    for spot, new in edits[1:]:
        program = spot.within(program).put(new)
    return program


def container(cls: type, keys: Sequence[object], items: Sequence[object]) -> object:
    """Build a tuple, mapping or record, which may refuse its items."""
    try:
        if issubclass(cls, BaseModel):
            values = dict(zip(map(str, keys), items, strict=True))
            return frozen(cls.model_validate(values, by_name=True))
        return assemble(cls, keys, items)
    except Exception as error:
        raise Unfit(error) from None


def _with_item(holder: object, key: object, new: object) -> object:
    if isinstance(holder, Op):
        try:
            return replaced(holder, {str(key): new})
        except Exception as error:
            raise Unfit(error) from None
    keys, items = parts_of(holder) or ((), ())
    changed = [new if each == key else item for each, item in zip(keys, items, strict=True)]
    return container(type(holder), keys, changed)


@analysis
def size_of(op: Op) -> int:
    """Count the ops, and a shared one for each use."""
    return 1 + sum(map(size_of, children(op)))


@analysis
def cost_of(op: Op) -> int:
    """Rank programs to vary: by size, but empty data, such as a table of no columns, is a flaw."""
    data = (getattr(op, field.name) for field in layout_of(type(op)).data_fields)
    empty = sum(isinstance(x, tuple | frozenset | Mapping) and not x for x in data)
    return 1 + 3 * empty + sum(map(cost_of, children(op)))


def unshared(op: Op) -> Op:
    """Copy a small program so that no op stands in it twice, which reads better."""
    if size_of(op) > 100:
        return op
    layout = layout_of(type(op))
    operands = [unshared(x) if isinstance(x, Op) else x for x in layout.operands(op)]
    return layout.rebuild(op, operands, None)
