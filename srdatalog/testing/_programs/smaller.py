"""Ops that might take the place of a larger one, made from its own parts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from srdatalog.ir.core import Namespace, Op, children, free_names, substitute, walk
from srdatalog.ir.core._ops import bound_by, layout_of, references

from .spots import ANY_OP, Spot, below, size_of

NEAR = 24  # How many candidates of one kind are tried for a spot.


def distant_parts(op: Op) -> Iterator[Op]:
    """Yield ops on the way down the largest parts: from its end in growing steps, then halving."""
    path = [op]
    while operands := children(path[-1]):
        path.append(max(operands, key=size_of))
    steps = [2**n for n in range(len(path).bit_length() - 1)]
    depths = [*(len(path) - step for step in steps), *reversed(steps)]
    yield from (path[depth] for depth in dict.fromkeys(depths) if depth > 2)


def near_parts(op: Op, levels: int) -> list[Op]:
    """List the nearest ops below one, the smallest first."""
    found: dict[int, Op] = {}
    level = [op]
    for _ in range(levels):
        new = (x for each in level for x in children(each) if id(x) not in found)
        level = list(islice(new, NEAR - len(found)))
        found |= {id(x): x for x in level}
    return sorted(found.values(), key=size_of)


def closed(program: Op, namespaces: Iterable[Namespace], leaves: Iterable[Op]) -> Iterator[Op]:
    """Yield a program with a leaf, or else its first bound name, for the names that are loose."""
    loose = [(x, names) for x in namespaces if (names := free_names(program, x))]
    if loose and children(program):
        literals = (x for x in leaves if not any(references(x)))
        bound = (x.key[1] for op in walk(program) for x in bound_by(op))
        fillers: list[Op | str] = [*islice(literals, 2), *islice(bound, 1)]
        for filler in fillers:
            with suppress(Exception):  # A name may stand where no op can.
                new = program
                for namespace, names in loose:
                    new = substitute(new, namespace, dict.fromkeys(names, filler))
                if is_well_typed(new):
                    yield new


def inlined(op: Op) -> Iterator[Op]:
    """Yield the body of a binder, with the value in the place of the name."""
    for field, mark in layout_of(type(op)).binders:
        name, value = getattr(op, field.name), getattr(op, mark.value or "", None)
        if isinstance(mark.over, tuple) and isinstance(value, Op):
            for part in mark.over:
                with suppress(Exception):  # The name may stand where no op can.
                    body = substitute(getattr(op, part), mark.namespace, {name: value})
                    if size_of(body) < size_of(op) and is_well_typed(body):
                        yield body


def unwrapped(spot: Spot) -> Iterator[tuple[object, ...]]:
    """Yield the tuple that an op stands in, with the items of one of its own in its place."""
    around, at = spot.above.value if spot.above else None, spot.key
    if isinstance(spot.value, Op) and type(around) is tuple and isinstance(at, int):
        for field in spot.inside():
            if type(items := field.value) is tuple and len(items) > 1 and field.sort.holds_ops:
                yield (*around[:at], *items, *around[at + 1 :])


def is_well_typed(program: Op) -> bool:
    found = below(Spot(program, ANY_OP), once=True)
    return all(x.sort.accepts(x.value) for x in found if isinstance(x.value, Op))
