"""Mending the names of a program that was built or edited with no regard for its scopes."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from srdatalog.ir.core import Binds, Op, Refers
from srdatalog.ir.core._ops import (
    bound_by,
    bound_for_siblings,
    bound_throughout,
    duplicates,
    layout_of,
    unbound,
)

from .building import BARE, Builder
from .grammar import Form
from .scalars import NAMES
from .spots import Spot, Unfit, below, put_all, size_of, spots

_MOST_REPAIRS = 12


def closed_namespaces(classes: Iterable[type[Op]]) -> set[str]:
    marks = (field.mark for cls in classes for field in layout_of(cls).fields)
    return {mark.namespace.name for mark in marks if mark and not mark.namespace.open}


def is_well_scoped(program: Op, namespaces: Collection[str]) -> bool:
    return not any(unbound(program, namespaces)) and not any(duplicates(program))


def visible_at(spot: Spot, namespace: str) -> list[str]:
    """List the names that a reference may have, the innermost first."""
    bindings = []
    for step in spot.upwards():
        holder = step.above.value if step.above else None
        if isinstance(holder, Op):
            own = bound_by(holder)
            bindings += [
                x for x in own if isinstance(x.mark.over, tuple) and step.key in x.mark.over
            ]
            bindings += bound_throughout(holder)
        elif isinstance(holder, tuple) and isinstance(step.key, int):
            earlier = [op for op in holder[: step.key] if isinstance(op, Op)]
            bindings += [x for op in reversed(earlier) for x in bound_for_siblings(op)]
    return list(dict.fromkeys(x.key[1] for x in bindings if x.key[0] == namespace))


def usable_at(spot: Spot, namespace: str) -> list[str]:
    """List the visible names, but for those of the op's holders that are for a whole ancestor.

    To use such a name in its own definition is seldom valid.
    """
    holders = (x.value for x in spot.upwards() if isinstance(x.value, Op))
    own = {x.key[1] for op in holders for x in bound_by(op) if isinstance(x.mark.over, type)}
    return [name for name in visible_at(spot, namespace) if name not in own]


def fresh_name(found: Iterable[Spot]) -> str:
    taken = {x.value for x in found if isinstance(x.value, str)}
    names = (f"{stem}{number or ''}" for number in count() for stem in NAMES)
    return next(name for name in names if name not in taken)


class Mender:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._random = builder, builder.random
        self._closed = closed_namespaces(builder.grammar.classes)
        self._has_names = bool(self._closed) or builder.grammar.has_binders

    def is_sound(self, program: Op) -> bool:
        return not self._has_names or is_well_scoped(program, self._closed)

    def mended(self, program: Op) -> Op:
        """Return a well-scoped program that differs little, or raise `Unfit`."""
        if not self._has_names:
            return program
        for _ in range(_MOST_REPAIRS):
            if twice := next(duplicates(program), None):
                program = self._renamed(program, twice[1].op, twice[1].key[1])
            elif loose := next(unbound(program, self._closed), None):
                program = self._bound(program, *loose[0])
            else:
                return program
        raise Unfit("its names could not be bound")

    def _renamed(self, program: Op, binder: Op, name: str) -> Op:
        found = [x for x in spots(program) if isinstance(x.sort.mark, Binds)]
        own = [x for x in found if x.value == name and _holder(x).value is binder]
        return own[-1].put(fresh_name(found))

    def _bound(self, program: Op, namespace: str, name: str) -> Op:
        """Give one loose reference a name that it sees, or else a binder."""
        for spot in spots(program, self._builder.grammar.root):
            mark = spot.sort.mark
            if spot.value == name and isinstance(mark, Refers) and mark.namespace.name == namespace:
                if name in visible_at(spot, namespace):
                    continue
                if (visible := usable_at(spot, namespace)) and self._random.random() < 0.6:
                    return spot.put(self._random.choice(visible))
                if (bound := declared(self._builder, spot)) is not None:
                    return bound
                holder = _holder(spot)
                return holder.put(self._builder.value(holder.sort, 1))
        raise Unfit


def declared(builder: Builder, use: Spot, value: Op | None = None) -> Op | None:
    """Return the program with a binder for a `use`, if any can be had that takes a given `value`.

    It goes around an op, or into a tuple.
    """
    builder.stand_at(use)
    ways = [way for way in _ways_to_declare(builder, use) if value is None or way.mark.value]
    if not ways:
        return None
    chosen = builder.likeliest([(way.place.sort, way.form) for way in ways])
    place, form, field, mark = builder.random.choice(
        [way for way in ways if (way.place.sort, way.form) == chosen]
    )
    top = Spot(_some_binder(builder, form), form.option.sort)
    own = {x.key: x for x in top.inside()}
    edits = [(next((x for x in below(own[field]) if isinstance(x.value, str)), top), use.value)]
    if value is not None:
        edits.append((own[mark.value], value))
    if not all(spot.sort.accepts(new) for spot, new in edits):
        raise Unfit
    binder = put_all(edits)
    if not isinstance(items := place.value, tuple):
        return place.put(around(binder, mark, place.value))
    steps = (x.key for x in use.upwards() if x.above and x.above.value is items)
    last = next((key for key in steps if isinstance(key, int)), len(items))
    is_ordered = mark.over == "following" or mark.value is not None
    at = (
        builder.random.choice((last, builder.random.randint(0, last))) if is_ordered else len(items)
    )
    return place.put((*items[:at], binder, *items[at:]))


def _some_binder(builder: Builder, form: Form) -> object:
    """A function or a block that is valid, and does something, is best had from the stock."""
    known = [x for x in builder.parts(form.option.sort) if type(x) is form.cls]
    if known and builder.random.random() < 0.6:
        return min(builder.random.choices(known, k=2), key=size_of)
    return builder.of_form(form, builder.random.choice((2, 2, BARE)))


class _Way(NamedTuple):
    place: Spot  # An op that a binder could be wrapped around, or a tuple that could take one.
    form: Form
    field: str
    mark: Binds


def _ways_to_declare(builder: Builder, use: Spot) -> Iterator[_Way]:
    assert use.sort.mark is not None
    namespace = use.sort.mark.namespace.name
    for spot in (spot for spot in use.upwards() if isinstance(spot.value, Op)):
        places = [(spot, spot.sort)]
        for field in spot.inside():
            option = field.sort.option_for(field.value)
            if option and isinstance(field.value, tuple) and field.may_resize():
                places.append((field, option.parts[0]))
        for place, sort in places:
            for form in builder.forms(sort):
                for name, mark in layout_of(form.cls).binders if form.cls else ():
                    is_wrapper = isinstance(mark.over, tuple)
                    if mark.namespace.name == namespace and is_wrapper == (place is spot):
                        yield _Way(place, form, name.name, mark)


def _holder(spot: Spot) -> Spot:
    return next(each for each in spot.upwards() if isinstance(each.value, Op))


def around(binder: Op, mark: Binds, body: object) -> Op:
    """Return the binder with `body` in its scope, or raise `Unfit`."""
    for field in next(spots(binder)).inside():
        if isinstance(mark.over, tuple) and field.key in mark.over:
            for value in (body, (body,)):
                if field.sort.accepts(value):
                    return field.put(value)
    raise Unfit
