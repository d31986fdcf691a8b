"""What follows from `Binds` and `Refers` for one op, wherever it stands."""

from typing import Final

from .._base.op import Op
from .containers import parts_of
from .counts import NONE, Counts, Key, add, count, counted, items, without
from .layout import Field, Layout, layout_of
from .marks import Binds
from .traversal import children


class Bound:
    """One name that an op binds. `number` is its place among the names of its field."""

    def __init__(self, key: Key, op: Op, field: Field, mark: Binds, number: int) -> None:
        self.key, self.op, self.field, self.mark, self.number = key, op, field, mark, number
        self.is_following: bool = mark.over == "following"


class Summary:
    """The names of a subtree."""

    def __init__(
        self,
        free: Counts,
        exported: dict[type, Counts],
        following: list[Key],
        has_scope: bool,
        has_duplicates: bool,
    ) -> None:
        self.free = free  # The references that no binding in the subtree answers.
        self.exported = exported  # The bindings that are for all of an ancestor, by its class.
        self.following = following  # What the op itself binds for its later siblings.
        self.has_scope = has_scope  # Whether the op is where the scope of some binding ends.
        self.has_duplicates = has_duplicates


_EMPTY: Final = Summary(NONE, {}, [], False, False)
_NO_CLASSES: Final[list[type]] = []
_keep: Final = object.__setattr__


def names_in(op: Op, field: Field) -> list[str]:
    return _names(op, field.name)


def _names(op: Op, field: str) -> list[str]:
    if isinstance(value := getattr(op, field), str):
        return [value]
    return [x for x in value if isinstance(x, str)] if isinstance(value, tuple) else []


def references(op: Op) -> list[Key]:
    return _references(op, layout_of(type(op)))


def _references(op: Op, layout: Layout) -> list[Key]:
    return [(space, name) for field, space in layout.reference_spaces for name in _names(op, field)]


def bound_by(op: Op) -> list[Bound]:
    return _bound_by(op, layout_of(type(op)))


def _bound_by(op: Op, layout: Layout) -> list[Bound]:
    return [
        Bound((space, name), op, field, mark, number)
        for field, mark, space in layout.binder_spaces
        for number, name in enumerate(names_in(op, field))
    ]


def bound_for_siblings(op: Op) -> list[Bound]:
    number = len(summary(op).following)
    found = bound_by(op) if number else []
    return found if len(found) == number else [bound for bound in found if bound.is_following]


def bound_for_ancestors(root: Op) -> list[Bound]:
    """Return the bindings under `root`, in order, that are for all of an op above it."""
    found: list[Bound] = []
    stack: list[tuple[Op, frozenset[type]]] = [(root, frozenset(summary(root).exported))]
    while stack:
        op, classes = stack.pop()
        found += [bound for bound in bound_by(op) if bound.mark.over in classes]
        classes = frozenset([cls for cls in classes if not isinstance(op, cls)])
        below = [x for x in children(op) if not classes.isdisjoint(summary(x).exported)]
        stack += [(child, classes) for child in reversed(below)]
    return found


def bound_throughout(op: Op) -> list[Bound]:
    """Return the bindings below `op` that are for all of it."""
    return [
        bound
        for child in layout_of(type(op)).operands(op)
        if isinstance(child, Op)
        if (classes := summary(child).exported) and isinstance(op, tuple(classes))
        for bound in bound_for_ancestors(child)
        if isinstance(bound.mark.over, type) and isinstance(op, bound.mark.over)
    ]


def summary(root: Op) -> Summary:
    """Summarize an op. The result is kept for as long as the op lives."""
    known: Summary | None = getattr(root, "__names__", None)
    if known is not None:
        return known
    stack: list[tuple[Op, Layout, list[Op]]] = []  # Ops that wait for some of their operands.
    todo: list[Op | None] = [root]  # Those operands. `None` stands for the last op that waits.
    while todo:
        if (op := todo.pop()) is None:
            op, layout, below = stack.pop()
            _keep(op, "__names__", _summarize(op, layout, below))
        elif not hasattr(op, "__names__"):
            layout = layout_of(type(op))
            below = [child for child in layout.operands(op) if isinstance(child, Op)]
            stack.append((op, layout, below))
            todo.append(None)
            todo += below
    return summary(root)


def _summarize(op: Op, layout: Layout, below: list[Op]) -> Summary:
    own = _bound_by(op, layout)
    has_scope = has_duplicates = False
    exported: dict[type, Counts] = {}
    for child in below:
        each = summary(child)
        has_scope = has_scope or (bool(each.following) and not layout.is_fixed)
        has_duplicates = has_duplicates or each.has_duplicates
        for cls, names in each.exported.items():
            exported[cls] = add(exported.get(cls, NONE), names)
    following = [bound.key for bound in own if bound.is_following]
    others = [bound for bound in own if not bound.is_following]
    for bound in others:
        has_scope = has_scope or isinstance(bound.mark.over, tuple)
    free = counted(_references(op, layout))
    if has_scope:
        free = add(free, _free_in_fields(op, layout, own))
    else:
        for child in below:
            free = add(free, summary(child).free)
    for cls in [cls for cls in exported if isinstance(op, cls)] if exported else _NO_CLASSES:
        has_scope = True
        for key, number in items(exported.pop(cls)):
            free, has_duplicates = without(free, key), has_duplicates or number > 1
    for bound in others:
        if isinstance(cls_or_fields := bound.mark.over, type):
            exported[cls_or_fields] = add(exported.get(cls_or_fields, NONE), {bound.key: 1})
    has_duplicates = has_duplicates or (len(own) > 1 and bool(repeated(own)))
    if not (free or exported or following or has_scope or has_duplicates):
        return _EMPTY
    return Summary(
        free, exported or _EMPTY.exported, following or _EMPTY.following, has_scope, has_duplicates
    )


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
            for key in (known := summary(item)).following:
                free = without(free, key)
            free = add(free, known.free)
        else:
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
        for scope in over if isinstance(over, tuple) else [""] * bound.is_following:
            if (first := firsts.setdefault((bound.key, scope), bound)) is not bound:
                found[id(bound)] = first, bound
    return list(found.values())
