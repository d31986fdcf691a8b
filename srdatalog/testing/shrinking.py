"""`shrink`: a smaller program that fails in the same way."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from srdatalog.ir.core import Binds, Op, Refers, children, exact_key, substitute, walk
from srdatalog.ir.core._base import with_hint
from srdatalog.ir.core._ops import exact, layout_of

from ._programs.grammar import Grammar
from ._programs.naming import closed_namespaces, is_well_scoped, visible_at
from ._programs.simpler import plain_names, simpler_values
from ._programs.sorts import is_opaque
from ._programs.spots import ANY_OP, Spot, Unfit, below, put_all, size_of

_Edit = Callable[[], Op]
_NEAR = 24  # How many of the ops below an op are tried in its place, and how many leaves.
_SMALL = 200  # In a program of up to so many ops, equal values are also changed together.


def shrink(program: Op, still_fails: Callable[[Op], object]) -> Op:
    """Reduce a program for as long as `still_fails` holds, and return the smallest one found.

    Each candidate is well typed, within its bounds and well scoped, as far as `program` is. One on
    which `still_fails` raises does not count as failing.
    """
    if not isinstance(program, Op):
        raise TypeError(f"expected an op, but got {type(program).__name__}")
    if not still_fails(program):
        problem = "still_fails does not hold for the program, so there is nothing to keep"
        raise ValueError(with_hint(problem, "return true for a program that shows the fault"))

    def fails(candidate: Op) -> bool:
        with suppress(Exception):
            return bool(still_fails(candidate))
        return False

    return Shrinker(fails).shrunk(program)


class Shrinker:
    """Sweeps a program from the top, and keeps each edit that still fails, until none does.

    Every edit makes the program smaller or a value simpler, so this ends. `budget` may end it
    sooner: it counts the ops of all candidates.
    """

    def __init__(
        self,
        fails: Callable[[Op], bool],
        *,
        grammar: Grammar | None = None,
        leaves: Callable[[Spot], Iterable[Op]] = lambda spot: (),
        budget: float = float("inf"),
    ) -> None:
        """`leaves` offers further small ops for a spot."""
        self._fails, self._more_leaves, self._budget = fails, leaves, budget
        self._root, self._given = (grammar.root, grammar.given) if grammar else (None, {})
        self._tried: set[Hashable] = set()

    def shrunk(self, program: Op) -> Op:
        self._namespaces = closed_namespaces(set(map(type, walk(program))))
        self._keeps_scopes = is_well_scoped(program, self._namespaces)
        self._take(program)
        while self._sweep() or self._first_failing(plain_names(self._program, self._given)):
            pass
        return self._program

    def _take(self, program: Op) -> None:
        self._program, ops = program, list(walk(program))
        self._cost = len(ops)
        self._is_small = size_of(program) <= _SMALL
        self._leaves = list({exact_key(op): op for op in ops if not children(op)}.values())

    def _spots(self) -> Iterator[Spot]:
        root = Spot(self._program, self._root or ANY_OP)
        return below(root, once=not self._is_small, closed=self._given)

    def _sweep(self) -> bool:
        done, has_changed = 0, False
        while True:
            for spot in islice(self._spots(), done, None):
                if self._budget <= 0:
                    return False
                if self._first_failing(self._edits(spot)):
                    has_changed = True
                    break
                done += 1
            else:
                return has_changed

    def _first_failing(self, edits: Iterable[_Edit]) -> bool:
        for edit in edits:
            if self._budget <= 0:
                break
            try:
                candidate = edit()
            except Unfit:
                continue
            self._budget -= self._cost
            if self._is_new(candidate) and self._is_sound(candidate) and self._fails(candidate):
                self._take(candidate)
                return True
        return False

    def _is_new(self, candidate: Op) -> bool:
        if not self._is_small:
            return True  # To remember large ones would take much memory.
        is_new = (key := exact_key(candidate)) not in self._tried
        self._tried.add(key)
        return is_new

    def _is_sound(self, candidate: Op) -> bool:
        return not self._keeps_scopes or is_well_scoped(candidate, self._namespaces)

    def _edits(self, spot: Spot) -> Iterator[_Edit]:
        twins = self._twins(spot)
        for new in self._replacements(spot):
            if len(twins) > 1 and all(twin.sort.accepts(new) for twin in twins):
                yield partial(put_all, [(twin, new) for twin in twins])
            yield partial(spot.put, new)

    def _twins(self, spot: Spot) -> list[Spot]:
        """A fault may need two values to be equal, so that neither can shrink alone."""
        if not self._is_small or is_opaque(spot.sort):
            return []
        cls, key = type(spot.value), exact(spot.value)
        return [x for x in self._spots() if type(x.value) is cls and exact(x.value) == key]

    def _replacements(self, spot: Spot) -> Iterable[object]:
        value, mark = spot.value, spot.sort.mark
        if (given := self._given.get(spot.sort)) is not None:
            at = next((n for n, x in enumerate(given) if x is value), len(given))
            return given[: min(at, _NEAR)]
        if isinstance(value, Op):
            return (op for op in self._smaller_ops(spot, value) if self._may_stand(op, spot))
        if isinstance(value, str) and isinstance(mark, Refers | Binds):
            names = visible_at(spot, mark.namespace.name) if isinstance(mark, Refers) else []
            return [name for name in names[:_NEAR] if name < value]
        return filter(spot.sort.accepts, simpler_values(spot))

    def _smaller_ops(self, spot: Spot, op: Op) -> Iterator[Op | None]:
        yield None
        yield from _descendants(op)
        yield from _inlined(op)
        leaves = [*islice(filter(spot.sort.accepts, self._leaves), _NEAR), *self._more_leaves(spot)]
        yield from (leaf for leaf in leaves if size_of(leaf) < size_of(op))

    def _may_stand(self, new: Op | None, spot: Spot) -> bool:
        """With no type for the root, it gives way only to an op whose place it could take."""
        if spot.above is not None or self._root is not None:
            return spot.sort.accepts(new)
        places = (x for x in self._spots() if x.value is new and x.above is not None)
        return new is not None and next(places, spot).sort.accepts(spot.value)


def _descendants(op: Op) -> Iterator[Op]:
    """Yield ops at falling depths on the way to the largest part, and then the nearest ones."""
    path = [op]
    while operands := children(path[-1]):
        path.append(max(operands, key=size_of))
    depth = len(path) - 1
    while depth > 2:
        yield path[depth]
        depth //= 2
    found = list(children(op)[:_NEAR])
    for each in found:
        found += children(each)[: _NEAR - len(found)]
    yield from sorted(found, key=size_of)


def _inlined(op: Op) -> Iterator[Op]:
    """Yield the body of a binder, with the value in the place of the name."""
    for field, mark in layout_of(type(op)).binders:
        name, value = getattr(op, field.name), getattr(op, mark.value or "", None)
        for part in mark.over if isinstance(mark.over, tuple) and isinstance(value, Op) else ():
            with suppress(Exception):  # The name may stand where no op can.
                body = substitute(getattr(op, part), mark.namespace, {name: value})
                if size_of(body) < size_of(op) and is_well_typed(body):
                    yield body


def is_well_typed(program: Op) -> bool:
    found = below(Spot(program, ANY_OP), once=True)
    return all(x.sort.accepts(x.value) for x in found if isinstance(x.value, Op))
