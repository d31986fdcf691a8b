"""What follows from `Binds` and `Refers` for one op, wherever it stands."""

from typing import Final

from .._base.op import Op, is_node
from .containers import parts_of
from .counts import NONE, Counts, Key, add, common, count, from_dict, items, total, union, without
from .layout import Field, Layout, layout_of
from .marks import Binds


class Bound:
    """One name that an op binds. `number` is its place among the names of its field."""

    def __init__(self, key: Key, op: Op, field: Field, mark: Binds, number: int) -> None:
        self.key, self.op, self.field, self.mark, self.number = key, op, field, mark, number
        self.is_following: bool = mark.over == "following"


_NO_CLASSES: Final[dict[type, Counts]] = {}
_NO_KEYS: Final[list[Key]] = []


class Summary:
    """The names of a subtree. It does not change once `summary` has returned it."""

    def __init__(self) -> None:
        self.free: Counts = NONE  # The references that no binding in the subtree answers.
        self.exported = _NO_CLASSES  # The bindings that are for all of an ancestor, by its class.
        self.following = _NO_KEYS  # What the op itself binds for its later siblings.
        self.has_scope = False  # Whether the op is where the scope of some binding ends.
        self.has_duplicates = False  # Whether a scope in the subtree binds a name twice.
        self.has_misplaced = False  # Whether a binder for later siblings stands in no tuple.
        # Whether graph nodes hold some of the free or exported names. Two operands may share those
        # nodes, so the numbers above then say only that a name occurs. See `count_free`.
        self.has_nodes = False


_EMPTY: Final = Summary()
_keep: Final = object.__setattr__


def names_in(op: Op, field: str) -> list[str]:
    if isinstance(value := getattr(op, field), str):
        return [value]
    return [x for x in value if isinstance(x, str)] if isinstance(value, tuple) else []


def references(op: Op) -> list[Key]:
    spaces = layout_of(type(op)).reference_spaces
    return [(space, name) for field, space in spaces for name in names_in(op, field)]


def bound_by(op: Op) -> list[Bound]:
    found = []
    for field, mark, space in layout_of(type(op)).binder_spaces:
        for number, name in enumerate(names_in(op, field.name)):
            found.append(Bound((space, name), op, field, mark, number))
    return found


def bound_for_siblings(op: Op) -> list[Bound]:
    return [bound for bound in bound_by(op) if bound.is_following] if summary(op).following else []


def bound_throughout(op: Op, *, once: bool = False) -> list[Bound]:
    """Return the bindings below `op` that are for all of it.

    A binder that stands twice is listed twice, unless it is a graph node or `once` is set.
    """
    below = [x for x in layout_of(type(op)).operands(op) if isinstance(x, Op)]
    classes = {cls for x in below for cls in summary(x).exported}
    return _exported(below, [cls for cls in classes if isinstance(op, cls)], once=once)


def _exported(roots: list[Op], wanted: list[type], *, once: bool) -> list[Bound]:
    found: list[Bound] = []
    seen: set[tuple[int, frozenset[type]]] = set()
    stack = [(root, frozenset(wanted)) for root in reversed(roots)] if wanted else []
    while stack:
        op, classes = stack.pop()
        if classes.isdisjoint(summary(op).exported):
            continue
        if once or is_node(op):
            if (id(op), classes) in seen:
                continue
            seen.add((id(op), classes))
        found += [bound for bound in bound_by(op) if bound.mark.over in classes]
        if isinstance(op, tuple(classes)):
            classes = frozenset([cls for cls in classes if not isinstance(op, cls)])
        for child in reversed(layout_of(type(op)).operands(op)):
            if isinstance(child, Op) and summary(child).exported:
                stack.append((child, classes))
    return found


def summary(root: Op) -> Summary:
    """Summarize an op. The result is kept for as long as the op lives."""
    known: Summary | None = getattr(root, "__names__", None)
    return _summarize_all(root) if known is None else known


def _summarize_all(root: Op) -> Summary:
    layout = layout_of(type(root))
    op, rest = root, layout.operands(root)  # The operands that are yet to be summarized.
    below: list[Summary] = []  # The summaries of the others, but for the empty ones.
    waiting: list[tuple[Op, Layout, list[object], list[Summary]]] = []
    while True:
        if not rest:
            known: Summary | None = _summarize(op, layout, below)
            _keep(op, "__names__", known)
            if not waiting:
                return summary(root)
            op, layout, rest, below = waiting.pop()
        elif not isinstance(child := rest.pop(), Op):
            continue
        elif (known := getattr(child, "__names__", None)) is None:
            waiting.append((op, layout, rest, below))
            layout = layout_of(type(child))
            op, rest, below = child, layout.operands(child), []
        if known is not None and known is not _EMPTY:
            below.append(known)


def _summarize(op: Op, layout: Layout, below: list[Summary]) -> Summary:
    if not (below or layout.reference_spaces or layout.binder_spaces):
        return _EMPTY
    found = Summary()
    found.has_nodes = is_node(op)
    free: list[Counts] = []
    exported: dict[type, list[Counts]] = {}
    declarations = 0
    for each in below:
        if each.free:
            free.append(each.free)
        if each.exported:
            for cls, names in each.exported.items():
                exported.setdefault(cls, []).append(names)
        if each.following:
            declarations += 1
        if each.has_duplicates:
            found.has_duplicates = True
        if each.has_misplaced:
            found.has_misplaced = True
        if each.has_nodes:
            found.has_nodes = True
    if declarations:
        found.has_scope = not layout.is_fixed
        found.has_misplaced |= any(_has_misplaced(op, field) for field in layout.operand_fields)
    own = bound_by(op) if layout.binder_spaces else []
    for bound in own:
        found.has_scope |= isinstance(bound.mark.over, tuple)
    if found.has_scope:
        free = [_free_in_field(op, field.name, own) for field in layout.operand_fields]
    for field_name, space in layout.reference_spaces:
        for name in names_in(op, field_name):
            free.append({(space, name): 1})
    found.free = _merged(free, found.has_nodes)
    if exported or own:
        _bind(op, found, exported, own)
    found.has_nodes &= bool(found.free or found.exported)
    has_names = found.free or found.exported or found.following or found.has_scope
    return found if has_names or found.has_duplicates or found.has_misplaced else _EMPTY


def _bind(op: Op, found: Summary, exported: dict[type, list[Counts]], own: list[Bound]) -> None:
    """End the scopes that are for all of `op`, and pass up the other bindings with its own."""
    for cls in [cls for cls in exported if isinstance(op, cls)]:
        found.has_scope = True
        names = _merged(exported.pop(cls), found.has_nodes)
        answered = {key: count(found.free, key) for key in common(found.free, names)}
        found.free = add(found.free, from_dict(answered), -1)
        if found.has_nodes:
            keys = [bound.key for bound in bound_throughout(op) if bound.mark.over is cls]
            found.has_duplicates |= len(set(keys)) < len(keys)
        else:
            found.has_duplicates |= any([number > 1 for _, number in items(names)])  # noqa: C419
    for bound in own:
        if bound.is_following:
            found.following = found.following or [x.key for x in own if x.is_following]
        elif isinstance(over := bound.mark.over, type):
            exported.setdefault(over, []).append({bound.key: 1})
    if exported:
        found.exported = {cls: _merged(parts, found.has_nodes) for cls, parts in exported.items()}
    if len(own) > 1 and repeated(own):
        found.has_duplicates = True


def _merged(parts: list[Counts], has_nodes: bool) -> Counts:
    if not has_nodes:
        return total(parts)
    found = NONE
    for part in parts:
        found = union(found, part)
    return found


def _free_in_field(op: Op, field: str, own: list[Bound]) -> Counts:
    free, _ = _free_in(getattr(op, field))
    for bound in own:
        if isinstance(bound.mark.over, tuple) and field in bound.mark.over:
            free = without(free, bound.key)
    return free


def _free_in(value: object) -> tuple[Counts, bool]:
    """Return the free names of the ops in a value, and whether graph nodes hold some."""
    if isinstance(value, Op):
        return summary(value).free, summary(value).has_nodes
    later: list[Counts] = []
    has_nodes = False
    for item in reversed((parts_of(value) or ((), ()))[1]):
        if isinstance(item, Op) and isinstance(value, tuple):
            for key in summary(item).following:
                later = [without(_merged(later, has_nodes), key)]
        free, has_more = _free_in(item)
        has_nodes |= has_more
        if free:
            later.append(free)
    return _merged(later, has_nodes), has_nodes


def _has_misplaced(op: Op, field: Field) -> bool:
    return any(summary(x).following and not is_item for x, is_item in operands_in(op, field))


def operands_in(op: Op, field: Field) -> list[tuple[Op, bool]]:
    """List the operands in one field, and for each whether a tuple holds it."""
    value = getattr(op, field.name)
    if field.kind == "ops" and isinstance(value, tuple):
        return [(item, True) for item in value if isinstance(item, Op)]
    return _ops_in(value, False) if field.kind == "nested" or isinstance(value, Op) else []


def _ops_in(value: object, is_item: bool) -> list[tuple[Op, bool]]:
    if isinstance(value, Op):
        return [(value, is_item)]
    inner = (parts_of(value) or ((), ()))[1]
    return [found for item in inner for found in _ops_in(item, isinstance(value, tuple))]


def uses_in_fields(bound: Bound) -> int:
    """Count the references to a binding that is over some of its op's own fields."""
    op, over = bound.op, bound.mark.over
    if any(other.key == bound.key for other in bound_throughout(op, once=True)):
        return 0
    fields = over if isinstance(over, tuple) else ()
    return count_free([getattr(op, name) for name in fields], bound.key)


def count_free(values: list[object], key: Key) -> int:
    """Count the free references to a name in some ops, or tuples of ops. A graph node counts once.

    Only below graph nodes does this take a walk.
    """
    number, seen, stack = 0, set[int](), list(values)
    while stack:
        value = stack.pop()
        if not isinstance(value, Op):
            for item in (parts_of(value) or ((), ()))[1]:
                stack.append(item)
                declared = summary(item).following if isinstance(item, Op) else _NO_KEYS
                if key in declared and isinstance(value, tuple):
                    break
        elif not summary(value).has_nodes:
            number += count(summary(value).free, key)
        elif count(summary(value).free, key) and id(value) not in seen:
            if is_node(value):
                seen.add(id(value))
            number += references(value).count(key)
            scopes = [x.mark.over for x in bound_by(value) if x.key == key]
            hidden = [name for over in scopes if isinstance(over, tuple) for name in over]
            fields = layout_of(type(value)).operand_fields
            stack += [getattr(value, field.name) for field in fields if field.name not in hidden]
    return number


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
