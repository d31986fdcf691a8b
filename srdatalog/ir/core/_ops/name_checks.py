"""Finding the names that are not bound, and those that are bound twice."""

from collections import Counter
from collections.abc import Container, Iterator

from .._base.op import Op
from .counts import Key, items
from .names import Bound, bound_by, bound_throughout, references, repeated, summary
from .scoping import events
from .traversal import children


def unbound(root: Op, spaces: Container[str]) -> Iterator[tuple[Key, Op]]:
    """Yield each reference that nothing binds, in the namespaces named."""
    if not any(space in spaces for (space, _), _ in items(summary(root).free)):
        return
    visible: Counter[Key] = Counter()
    searched: dict[int, set[Key]] = {}  # For each op, the names known to be unbound in it.
    reported: set[tuple[Key, int]] = set()
    stack = [events(root)]
    while stack:
        match next(stack[-1], None):
            case None:
                stack.pop()
            case (("open" | "close") as change, Bound(key=key)):
                visible[key] += 1 if change == "open" else -1
            case ("self", Op() as op):
                for key in references(op):
                    if key[0] in spaces and not visible[key] and (key, id(op)) not in reported:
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
