"""What follows from `Binds` and `Refers` for one op, wherever it stands."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from .._base.op import Op, facts_of, require_op
from .containers import parts_of
from .counts import NONE, Counts, Key, add, count, counted, items, without
from .layout import Field, layout_of
from .marks import Binds, Namespace
from .traversal import children


class Bound(NamedTuple):
    """One name that an op binds. `number` is its place among the names of its field."""

    key: Key
    op: Op
    field: Field
    mark: Binds
    number: int


class Summary(NamedTuple):
    """The names of a subtree."""

    free: Counts  # The references that no binding in the subtree answers.
    exported: dict[type, Counts]  # The bindings that are for all of an ancestor, by its class.
    has_scope: bool  # Whether the op itself is where the scope of some binding ends.
    has_duplicates: bool


_EMPTY = Summary(NONE, {}, False, False)


def names_in(op: Op, field: Field) -> list[str]:
    value = getattr(op, field.name)
    return [x for x in (value if isinstance(value, tuple) else (value,)) if isinstance(x, str)]


def references(op: Op) -> list[Key]:
    marked = layout_of(type(op)).references
    return [(mark.namespace.name, name) for field, mark in marked for name in names_in(op, field)]


def bound_by(op: Op) -> list[Bound]:
    return [
        Bound((mark.namespace.name, name), op, field, mark, number)
        for field, mark in layout_of(type(op)).binders
        for number, name in enumerate(names_in(op, field))
    ]


def bound_for_siblings(op: Op) -> list[Bound]:
    return [bound for bound in bound_by(op) if bound.mark.over == "following"]


def bound_for_ancestors(root: Op) -> Iterator[Bound]:
    """Yield the bindings under `root`, in order, that are for all of an op above it."""
    stack: list[tuple[Op, frozenset[type]]] = [(root, frozenset(summary(root).exported))]
    while stack:
        op, classes = stack.pop()
        yield from (bound for bound in bound_by(op) if bound.mark.over in classes)
        classes = frozenset(cls for cls in classes if not isinstance(op, cls))
        below = [x for x in children(op) if not classes.isdisjoint(summary(x).exported)]
        stack += [(child, classes) for child in reversed(below)]


def bound_throughout(op: Op) -> list[Bound]:
    """Return the bindings below `op` that are for all of it."""
    return [
        bound
        for child in children(op)
        if any(isinstance(op, cls) for cls in summary(child).exported)
        for bound in bound_for_ancestors(child)
        if isinstance(bound.mark.over, type) and isinstance(op, bound.mark.over)
    ]


def summary(root: Op) -> Summary:
    """Summarize an op. The result is kept for as long as the op lives."""
    if (known := _known(root)) is not None:
        return known
    stack = [root]
    while stack:
        operands = children(op := stack[-1])
        below = [found for child in operands if (found := _known(child)) is not None]
        if len(below) < len(operands):
            stack += [child for child in operands if _known(child) is None]
        elif _known(stack.pop()) is None:
            facts_of(op)[Summary] = _summarize(op, operands, below)
    return summary(root)


def _known(op: Op) -> Summary | None:
    layout = layout_of(type(op))
    if not (layout.operand_fields or layout.references or layout.binders):
        return _EMPTY
    return cast("Summary | None", facts_of(op).get(Summary))  # Nothing else is filed there.


def _summarize(op: Op, operands: tuple[Op, ...], below: list[Summary]) -> Summary:
    layout, own = layout_of(type(op)), bound_by(op)
    in_sequence = any(layout_of(cls).binds_following for cls in set(map(type, operands)))
    has_scope = in_sequence or any(isinstance(bound.mark.over, tuple) for bound in own)
    free = counted(references(op)) if layout.references else NONE
    for field in layout.operand_fields if has_scope else ():
        part = _free_in(getattr(op, field.name))
        for bound in own:
            if isinstance(bound.mark.over, tuple) and field.name in bound.mark.over:
                part = without(part, bound.key)
        free = add(free, part)
    exported: dict[type, Counts] = {}
    for each in below:
        free = free if has_scope else add(free, each.free)
        for cls, names in each.exported.items():
            exported[cls] = add(exported.get(cls, NONE), names)
    has_duplicates = any(each.has_duplicates for each in below) or bool(repeated(own))
    for cls in [cls for cls in exported if isinstance(op, cls)]:
        has_scope = True
        for key, number in items(exported.pop(cls)):
            free, has_duplicates = without(free, key), has_duplicates or number > 1
    for bound in own:
        if isinstance(cls_or_fields := bound.mark.over, type):
            exported[cls_or_fields] = add(exported.get(cls_or_fields, NONE), {bound.key: 1})
    is_empty = not (free or exported or has_scope or has_duplicates)
    return _EMPTY if is_empty else Summary(free, exported, has_scope, has_duplicates)


def _free_in(value: object) -> Counts:
    if isinstance(value, Op):
        return summary(value).free
    free = NONE
    for item in reversed((parts_of(value) or ((), ()))[1]):
        if isinstance(item, Op) and isinstance(value, tuple):
            for bound in bound_for_siblings(item):
                free = without(free, bound.key)
        free = add(free, _free_in(item))
    return free


def uses_in_fields(bound: Bound) -> int:
    """Count the references to a binding that is over some of its op's own fields."""
    op, over = bound.op, bound.mark.over
    if any(other.key == bound.key for other in bound_throughout(op)):
        return 0
    fields = over if isinstance(over, tuple) else ()
    return sum(count(_free_in(getattr(op, name)), bound.key) for name in fields)


def repeated(own: list[Bound]) -> list[tuple[Bound, Bound]]:
    """Return each binding that an op makes a second time in one scope, after the first."""
    firsts: dict[tuple[Key, str], Bound] = {}
    found = {}
    for bound in own if len(own) > 1 else ():
        over = bound.mark.over
        for scope in over if isinstance(over, tuple) else [""] * (over == "following"):
            if (first := firsts.setdefault((bound.key, scope), bound)) is not bound:
                found[id(bound)] = first, bound
    return list(found.values())


def free_names(op: Op, namespace: Namespace) -> frozenset[str]:
    """Return the names of a namespace that `op` refers to, and does not bind itself."""
    require_op(op)
    space = namespace.name
    return frozenset(name for (each, name), _ in items(summary(op).free) if each == space)
