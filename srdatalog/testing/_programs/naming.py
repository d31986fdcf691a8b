"""Mending the names of a program that was built or edited with no regard for its scopes."""

from collections.abc import Iterator
from itertools import count, repeat
from typing import Literal

from srdatalog.ir.core import Binds, Namespace, Op, Refers, _ops
from srdatalog.ir.core._ops import bound_by, is_same, layout_of, name_faults

from .. import _tuning as tuning
from .building import BARE, Builder
from .cursors import Cursor, Unfit, put_all, size_of
from .grammar import Form
from .scalars import NAMES


def visible_at(cursor: Cursor, namespace: str) -> list[str]:
    """List the names that a reference may have, the innermost first."""
    bindings = []
    for step in cursor.upwards():
        holder = step.parent.value if step.parent else None
        if isinstance(holder, Op):
            own = ((x, x.mark.over) for x in bound_by(holder))
            bindings += [x for x, over in own if isinstance(over, tuple) and step.key in over]
            bindings += _ops.bound_throughout(holder)
        elif isinstance(holder, tuple) and isinstance(step.key, int):
            earlier = [op for op in holder[: step.key] if isinstance(op, Op)]
            bindings += [x for op in reversed(earlier) for x in _ops.bound_for_siblings(op)]
    return list(dict.fromkeys(x.key[1] for x in bindings if x.key[0] == namespace))


def usable_at(cursor: Cursor, namespace: Namespace) -> list[str]:
    """List the visible names, less any in whose own definition this is: that is seldom valid."""
    if namespace.open:  # Any word of the program may be a name, as a table's column is.
        words = (x.value for x in Cursor(cursor.root()).walk() if not x.sort.is_choice)
        return list(dict.fromkeys(word for word in words if type(word) is str))
    holders = (x.value for x in cursor.upwards() if isinstance(x.value, Op))
    own = {x.key[1] for op in holders for x in bound_by(op) if isinstance(x.mark.over, type)}
    return [name for name in visible_at(cursor, namespace.name) if name not in own]


def fresh_name(program: Op) -> str:
    taken = {x.value for x in Cursor(program).walk() if isinstance(x.value, str)}
    names = (f"{stem}{number or ''}" for number in count() for stem in NAMES)
    return next(name for name in names if name not in taken)


def mended(builder: Builder, program: Op) -> Op:
    """Return a well-scoped program that differs little, or raise `Unfit`."""
    for _ in range(tuning.FEW):
        builder.work += 3 * tuning.WORK_FOR_AN_OP * size_of(program)
        faults = name_faults(program, builder.grammar.closed) if builder.grammar.has_names else ()
        if not (fault := next(iter(faults), None)):
            return program
        found = Cursor(program, builder.grammar.root).walk()
        named = [x for x in found if x.sort.mark and is_same(x.value, fault.key[1])]
        own = [x for x in named if type(x.sort.mark) is Binds and x.holder().op is fault.place.op]
        if fault.kind == "unbound":
            program = _bound(builder, named, *fault.key)
        else:
            program = builder.one_of(own[-1:]).put(fresh_name(program))
    raise Unfit("its names could not be bound")


def _bound(builder: Builder, named: list[Cursor], namespace: str, name: str) -> Op:
    """Give the loose references of one name another that they see, or else a binder."""
    uses = (x for x in named if type(m := x.sort.mark) is Refers and m.namespace.name == namespace)
    loose = [x for x in uses if name not in visible_at(x, namespace)]
    use = builder.one_of(loose[:1])
    visible = usable_at(use, use.sort.mark.namespace) if use.sort.mark else []
    if visible and builder.chance(tuning.KNOWN_NAME):
        return put_all(list(zip(loose, repeat(builder.one_of(visible)))))
    if any(_ways_to_declare(builder, use)):
        return declared(builder, use)
    return use.holder().put(builder.value(use.holder().sort, 1))


def declared(builder: Builder, use: Cursor, kind: Literal["any", "valued", "far"] = "any") -> Op:
    """Give a `use` a binder: any, one with a value, or the outermost that can have one."""
    ways = [way for way in _ways_to_declare(builder, use) if way[3].value or kind == "any"]
    place, form, field, mark = builder.one_of(ways[-1:] if kind == "far" else ways)
    known = builder.corpus.parts[form.cls]  # A function that is valid is seldom made by chance.
    named = [x for x in known if any(y.key[1] == use.value for y in bound_by(x))]
    if known and builder.chance(tuning.KNOWN_NAME if named else tuning.KNOWN_PART):
        top = Cursor(min(builder.random.choices(named or known, k=2), key=size_of))
    else:
        top = Cursor(builder.of_form(form, builder.one_of((2, 3, BARE))))
    own = (y for x in top.inside() if x.key == field for y in x.walk() if isinstance(y.value, str))
    binder = builder.one_of(list(own)).put(use.value)
    if not isinstance(items := place.value, tuple):
        return place.put(around(binder, mark, place.value))
    steps = (x.key for x in use.upwards() if x.parent and x.parent.value is items)
    last = next((key for key in steps if isinstance(key, int)), len(items))
    is_ordered = mark.over == "following" or mark.value is not None
    at = builder.one_of((last, builder.random.randint(0, last))) if is_ordered else len(items)
    return place.put((*items[:at], binder, *items[at:]))


def _ways_to_declare(builder: Builder, use: Cursor) -> Iterator[tuple[Cursor, Form, str, Binds]]:
    """Yield each op that a binder could go around, or tuple that could take one, with its form."""
    for cursor in (x for x in use.upwards() if isinstance(x.value, Op)):
        tuples = (x for x in cursor.inside() if isinstance(x.value, tuple) and x.may_resize())
        places = [(x, option.parts[0]) for x in tuples if (option := x.sort.option_for(x.value))]
        for place, sort in [(cursor, cursor.sort), *places]:
            for form in builder.forms(sort):
                for name, mark in layout_of(form.cls).binders if form.cls else ():
                    fits = isinstance(mark.over, tuple) == (place is cursor)
                    if fits and use.sort.mark and mark.namespace == use.sort.mark.namespace:
                        yield place, form, name.name, mark


def around(binder: Op, mark: Binds, body: object) -> Op:
    """Return the binder with `body` in its scope, or raise `Unfit`."""
    for field in Cursor(binder).inside():
        if isinstance(mark.over, tuple) and field.key in mark.over:
            for value in (body, (body,)):
                if field.sort.accepts(value):
                    return field.put(value)
    raise Unfit
