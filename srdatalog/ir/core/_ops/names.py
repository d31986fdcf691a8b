"""What follows from `Binds` and `Refers` for one op, wherever it stands."""

from collections.abc import Iterator
from typing import NamedTuple

from .._base.op import Op, require_op
from .containers import parts_of
from .counts import NONE, Counts, Key, add, count, counted, items, without
from .layout import Field, Layout, layout_of
from .marks import Binds, Namespace, name_of_namespace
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
    if isinstance(value := getattr(op, field.name), str):
        return [value]
    return [x for x in value if isinstance(x, str)] if isinstance(value, tuple) else []


def references(op: Op) -> list[Key]:
    marked = layout_of(type(op)).references
    return [(mark.namespace.name, name) for field, mark in marked for name in names_in(op, field)]


def bound_by(op: Op) -> list[Bound]:
    if not (binders := layout_of(type(op)).binders):
        return []
    return [
        Bound((mark.namespace.name, name), op, field, mark, number)
        for field, mark in binders
        for number, name in enumerate(names_in(op, field))
    ]


def bound_for_siblings(op: Op) -> list[Bound]:
    if not layout_of(type(op)).binds_following:
        return []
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
        if (classes := summary(child).exported) and isinstance(op, tuple(classes))
        for bound in bound_for_ancestors(child)
        if isinstance(bound.mark.over, type) and isinstance(op, bound.mark.over)
    ]


def summary(root: Op) -> Summary:
    """Summarize an op. The result is kept for as long as the op lives."""
    known: Summary | None = getattr(root, "__names__", None)
    stack = [] if known else [root]
    while stack:
        layout, depth, below = layout_of(type(op := stack[-1])), len(stack), []
        for child in layout.operands(op):
            if (known := getattr(child, "__names__", None)) is not None:
                below.append((child, known))
            elif isinstance(child, Op):
                stack.append(child)
        if len(stack) == depth and (known := getattr(stack.pop(), "__names__", None)) is None:
            object.__setattr__(op, "__names__", known := _summarize(op, layout, below))
    return known or _EMPTY


def _summarize(op: Op, layout: Layout, below: list[tuple[object, Summary]]) -> Summary:
    own = bound_by(op) if layout.binders else []
    has_scope = has_duplicates = False
    exported: dict[type, Counts] = {}
    for child, each in below:
        if isinstance(child, Op) and not layout.is_fixed and not has_scope:
            has_scope = layout_of(type(child)).binds_following
        has_duplicates = has_duplicates or each.has_duplicates
        for cls, names in each.exported.items():
            exported[cls] = add(exported.get(cls, NONE), names)
    for bound in own:
        has_scope = has_scope or isinstance(bound.mark.over, tuple)
    free = counted(references(op)) if layout.references else NONE
    if has_scope:
        free = add(free, _free_in_fields(op, layout, own))
    for _, each in () if has_scope else below:
        free = add(free, each.free)
    for cls in [cls for cls in exported if isinstance(op, cls)] if exported else ():
        has_scope = True
        for key, number in items(exported.pop(cls)):
            free, has_duplicates = without(free, key), has_duplicates or number > 1
    for bound in own:
        if isinstance(cls_or_fields := bound.mark.over, type):
            exported[cls_or_fields] = add(exported.get(cls_or_fields, NONE), {bound.key: 1})
    has_duplicates = has_duplicates or (len(own) > 1 and bool(repeated(own)))
    if not (free or exported or has_scope or has_duplicates):
        return _EMPTY
    return Summary(free, exported or _EMPTY.exported, has_scope, has_duplicates)


def _free_in_fields(op: Op, layout: Layout, own: list[Bound]) -> Counts:
    free = NONE
    for field in layout.operand_fields:
        part = _free_in(getattr(op, field.name))
        for bound in own:
            if isinstance(bound.mark.over, tuple) and field.name in bound.mark.over:
                part = without(part, bound.key)
        free = add(free, part)
    return free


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
    for bound in own:
        over = bound.mark.over
        for scope in over if isinstance(over, tuple) else [""] * (over == "following"):
            if (first := firsts.setdefault((bound.key, scope), bound)) is not bound:
                found[id(bound)] = first, bound
    return list(found.values())


def free_names(op: Op, namespace: Namespace) -> frozenset[str]:
    """Return the names of a namespace that `op` refers to, and does not bind itself."""
    require_op(op)
    space = name_of_namespace(namespace)
    return frozenset(name for (each, name), _ in items(summary(op).free) if each == space)
