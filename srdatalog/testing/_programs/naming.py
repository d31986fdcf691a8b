"""Mending the names of a program that was built or edited with no regard for its scopes."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count

from srdatalog.ir.core import Binds, Op, Refers
from srdatalog.ir.core._ops import (
    bound_by,
    bound_for_siblings,
    bound_throughout,
    duplicates,
    layout_of,
    unbound,
)

from .building import Builder
from .grammar import Form
from .scalars import NAMES
from .spots import Spot, Unfit, below, spots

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


class Mender:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._random = builder, builder.random
        self._closed = closed_namespaces(builder.grammar.classes)

    def mended(self, program: Op) -> Op:
        """Return a well-scoped program that differs little, or raise `Unfit`."""
        if not (self._closed or self._builder.grammar.has_binders):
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
        taken = {x.value for x in found}
        names = (f"{stem}{number or ''}" for number in count() for stem in NAMES)
        own = [x for x in found if x.value == name and _holder(x).value is binder]
        return own[-1].put(next(new for new in names if new not in taken))

    def _bound(self, program: Op, namespace: str, name: str) -> Op:
        """Give one loose reference a name that it sees, or else a binder."""
        for spot in spots(program, self._builder.grammar.root):
            mark = spot.sort.mark
            if spot.value == name and isinstance(mark, Refers) and mark.namespace.name == namespace:
                if name in (visible := visible_at(spot, namespace)):
                    continue
                if visible and self._random.random() < 0.6:
                    return spot.put(self._random.choice(visible))
                self._builder.stand_at(spot)
                if ways := list(self._ways_to_declare(spot, namespace)):
                    way = self._builder.likeliest([(x.sort, form) for x, form in ways])
                    place = self._random.choice([x for x, form in ways if (x.sort, form) == way])
                    return self._declared(place, way[1], spot)
                holder = _holder(spot)
                return holder.put(self._builder.value(holder.sort, 1))
        raise Unfit

    def _ways_to_declare(self, use: Spot, namespace: str) -> Iterator[tuple[Spot, Form]]:
        """Yield ops that a binder could be wrapped around, and tuples that could take one."""
        for spot in use.upwards():
            if not isinstance(spot.value, Op):
                continue
            for form in self._builder.forms(spot.sort):
                if any(isinstance(over, tuple) for over in _scopes(form, namespace)):
                    yield spot, form
            for field in spot.inside():
                option = field.sort.option_for(field.value)
                if option and isinstance(field.value, tuple) and field.may_resize():
                    for form in self._builder.forms(option.parts[0]):
                        if any(not isinstance(over, tuple) for over in _scopes(form, namespace)):
                            yield field, form

    def _declared(self, spot: Spot, form: Form, use: Spot) -> Op:
        """Put a binder for a `use` around an op, or into a tuple, where it goes before that use."""
        assert use.sort.mark is not None
        namespace, name = use.sort.mark.namespace.name, use.value
        binder = self._builder.of_form(form, 2)
        assert isinstance(binder, Op)
        top = Spot(binder, form.option.sort)
        for each in below(top):
            mark = each.sort.mark
            is_own = isinstance(each.value, str) and _holder(each) is top
            if is_own and isinstance(mark, Binds) and mark.namespace.name == namespace:
                binder = each.put(name)
                if isinstance(items := spot.value, tuple):
                    own = (x.key for x in use.upwards() if x.above and x.above.value is items)
                    last = next((key for key in own if isinstance(key, int)), len(items))
                    is_ordered = mark.over == "following" or mark.value is not None
                    at = self._random.randint(0, last) if is_ordered else len(items)
                    return spot.put((*items[:at], binder, *items[at:]))
                return spot.put(around(binder, mark, spot.value))
        raise Unfit


def _holder(spot: Spot) -> Spot:
    return next(each for each in spot.upwards() if isinstance(each.value, Op))


def _scopes(form: Form, namespace: str) -> list[object]:
    binders = layout_of(form.cls).binders if form.cls else ()
    return [mark.over for _, mark in binders if mark.namespace.name == namespace]


def around(binder: Op, mark: Binds, body: object) -> Op:
    """Return the binder with `body` in its scope, or raise `Unfit`."""
    for field in next(spots(binder)).inside():
        if isinstance(mark.over, tuple) and field.key in mark.over:
            for value in (body, (body,)):
                if field.sort.accepts(value):
                    return field.put(value)
    raise Unfit
