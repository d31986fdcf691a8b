"""Finding the names that are not bound, and those that are bound twice."""

from collections import Counter
from collections.abc import Iterator

from .._base.op import Op
from .counts import Key, items
from .layout import layout_of
from .names import Bound, bound_by, bound_throughout, names_in, repeated, summary
from .scoping import events
from .traversal import children


def unbound(root: Op) -> Iterator[tuple[Key, Op]]:
    """Yield each reference that nothing binds, in a namespace that is not open."""
    if not summary(root).free:
        return
    visible: Counter[Key] = Counter()
    searched: dict[
        int, set[Key]
    ] = {}  # For each op, the names that were known to be unbound in it.
    reported: set[tuple[Key, int]] = set()
    stack = [events(root)]
    while stack:
        match next(stack[-1], None):
            case None:
                stack.pop()
            case (("open" | "close") as change, Bound(key=key)):
                visible[key] += 1 if change == "open" else -1
            case ("self", Op() as op):
                for key in _closed_references(op):
                    if not visible[key] and (key, id(op)) not in reported:
                        reported.add((key, id(op)))
                        yield key, op
            case ("operand", Op() as op) if free := summary(op).free:
                if id(op) in searched:  # A shared op is entered again only if there is news.
                    missing = {key for key, _ in items(free) if not visible[key]}
                    if missing <= searched[id(op)]:
                        continue
                    searched[id(op)] |= missing
                searched.setdefault(id(op), set())
                stack.append(events(op))


def _closed_references(op: Op) -> Iterator[Key]:
    for field, mark in layout_of(type(op)).references:
        if not mark.namespace.open:
            yield from ((mark.namespace.name, name) for name in names_in(op, field))


def duplicates(root: Op) -> Iterator[tuple[Bound, Bound]]:
    """Yield each binding that its scope already has, after the first."""
    seen: set[int] = set()
    stack = [root]
    while stack:
        if id(op := stack.pop()) not in seen and summary(op).has_duplicates:
            seen.add(id(op))
            yield from repeated(bound_by(op))
            firsts: dict[tuple[Key, object], Bound] = {}
            for bound in bound_throughout(op):
                if (first := firsts.setdefault((bound.key, bound.mark.over), bound)) is not bound:
                    yield first, bound
            stack += reversed(children(op))
