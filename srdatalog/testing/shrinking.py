"""`shrink`: a smaller program that fails in the same way."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from srdatalog.ir.core import Binds, Op, Refers, children, exact_key, walk
from srdatalog.ir.core._base import brief, with_hint
from srdatalog.ir.core._ops import exact, layout_of

from ._programs.grammar import Grammar
from ._programs.naming import is_well_scoped, visible_at
from ._programs.sharing import put_at_each_use, replace_each_use, shared_ops
from ._programs.simpler import length_of, plain_names, simpler_values, without
from ._programs.smaller import NEAR, closed, distant_parts, inlined, near_parts, unwrapped
from ._programs.sorts import Sort, is_opaque
from ._programs.spots import ANY_OP, Spot, Unfit, below, put_all, size_of

_Edit = Callable[[], Op]
_SMALL = 200  # Ops, where a shared one counts for each use.


def shrink(program: Op, still_fails: Callable[[Op], object]) -> Op:
    """Reduce a program for as long as `still_fails` holds, and return the smallest one found.

    Each candidate is well typed, within its bounds and well scoped, as far as `program` is. One on
    which `still_fails` raises does not count as failing.
    """
    if not isinstance(program, Op):
        raise TypeError(f"expected an op, but got {type(program).__name__}")
    if not callable(still_fails):
        raise TypeError(f"still_fails={brief(still_fails)} is not a function")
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

    Every edit makes the program smaller or a value simpler, so this ends. A small program is
    edited as a tree. In a large one, an edit inside a shared op holds for all its uses.
    """

    def __init__(
        self,
        fails: Callable[[Op], bool],
        *,
        grammar: Grammar | None = None,
        root: Sort | None = None,
        leaves: Callable[[Spot], Iterable[Op]] = lambda spot: (),
        budget: float = math.inf,
        seconds: float = math.inf,
    ) -> None:
        """`root` is what the root may be, and `leaves` offers further small ops for a spot.

        `budget` and `seconds` may end the work early. The first counts the ops of all candidates.
        """
        self._fails, self._more_leaves, self._budget = fails, leaves, budget
        self._seconds, self._deadline = seconds, math.inf
        self._root, self._given = (grammar.root, grammar.given) if grammar else (root, {})
        self._tried: set[Hashable] = set()

    @property
    def is_spent(self) -> bool:
        return self._budget <= 0 or time.monotonic() >= self._deadline

    def shrunk(self, program: Op) -> Op:
        classes = dict.fromkeys(map(type, walk(program)))
        spaces = (mark.namespace for cls in classes for _, mark in layout_of(cls).references)
        self._namespaces = {space.name: space for space in spaces if not space.open}
        has_names = self._namespaces or any(layout_of(cls).binders for cls in classes)
        self._keeps_scopes = has_names and is_well_scoped(program, self._namespaces)
        self._take(program)
        self._deadline = time.monotonic() + self._seconds
        while self._sweep() or self._first_failing(plain_names(self._program, self._given)):
            pass
        return self._program

    def _take(self, program: Op) -> None:
        self._program, ops = program, list(walk(program))
        self._cost = len(ops)
        self._is_small = size_of(program) <= _SMALL
        self._shared = set() if self._is_small else shared_ops(ops)
        self._leaves = list({exact_key(op): op for op in ops if not children(op)}.values())

    def _spots(self) -> Iterator[Spot]:
        root = Spot(self._program, self._root or ANY_OP)
        return below(root, once=not self._is_small, closed=self._given)

    def _sweep(self) -> bool:
        """Stay at a spot for as long as it gives way."""
        done, changed_at = 0, -1
        while True:
            for spot in islice(self._spots(), done, None):
                if self.is_spent:
                    return False
                # Far jumps take long in a large program, so they wait until a near one has worked.
                may_jump = self._is_small or done in (0, changed_at)
                if self._thin(spot) or self._first_failing(self._edits(spot, may_jump)):
                    changed_at = done
                    break
                done += 1
            else:
                return changed_at >= 0

    def _thin(self, spot: Spot) -> bool:
        """Leave out the items of a container or text: all, each half, each quarter, and so on."""
        before = self._program
        width = 0 if spot.sort in self._given else length_of(spot)
        while width:
            start = 0
            while start < length_of(spot) and not self.is_spent:
                rest = without(spot.value, start, start + width)
                may_stand = spot.sort.accepts(rest) and (rest or not isinstance(rest, str))
                if not (may_stand and self._try(spot, rest)):
                    start += width
                    continue
                try:
                    spot = spot.within(self._program)
                except Unfit:  # The spot was in a reference that has given way.
                    return True
            width = (width + 1) // 2 if width > 1 else 0
        return self._program is not before

    def _try(self, spot: Spot, new: object) -> bool:
        return self._first_failing(self._ways_to_put(spot, new, self._twins(spot)))

    def _first_failing(self, edits: Iterable[_Edit]) -> bool:
        for edit in edits:
            if self.is_spent:
                break
            try:
                candidate = edit()
            except Unfit:
                continue
            self._budget -= self._cost
            for each in filter(self._is_new, self._well_scoped(candidate)):
                if self._fails(each):
                    self._take(each)
                    return True
        return False

    def _is_new(self, candidate: Op) -> bool:
        if not self._is_small:
            return True  # To remember large ones would take much memory.
        is_new = (key := exact_key(candidate)) not in self._tried
        self._tried.add(key)
        return is_new

    def _well_scoped(self, candidate: Op) -> Iterable[Op]:
        """An edit may take away a binder. What referred to it then has to give way too."""
        if not self._keeps_scopes or is_well_scoped(candidate, self._namespaces):
            return [candidate]
        mended = closed(candidate, self._namespaces.values(), self._leaves)
        return (each for each in mended if is_well_scoped(each, self._namespaces))

    def _edits(self, spot: Spot, may_jump: bool) -> Iterator[_Edit]:
        twins = self._twins(spot)
        for new in self._replacements(spot, may_jump):
            yield from self._ways_to_put(spot, new, twins)
        if spot.above is not None:
            for items in filter(spot.above.sort.accepts, unwrapped(spot)):
                yield from self._ways_to_put(spot.above, items, [])

    def _ways_to_put(self, spot: Spot, new: object, twins: list[Spot]) -> Iterator[_Edit]:
        """A fault may need two values to be equal, so that neither can shrink alone."""
        if len(twins) > 1 and all(twin.sort.accepts(new) for twin in twins):
            yield partial(put_all, [(twin, new) for twin in twins])
        if id(spot.value) in self._shared and isinstance(spot.value, Op) and isinstance(new, Op):
            yield partial(replace_each_use, self._program, spot.value, new)
        holders = spot.above.upwards() if spot.above and self._shared else ()
        if any(id(each.value) in self._shared for each in holders):
            yield partial(put_at_each_use, self._program, spot, new)
        else:
            yield partial(spot.put, new)

    def _twins(self, spot: Spot) -> list[Spot]:
        if not self._is_small or is_opaque(spot.sort):
            return []
        cls, key = type(spot.value), exact(spot.value)
        alike = (x for x in self._spots() if type(x.value) is cls and not is_opaque(x.sort))
        return [x for x in alike if exact(x.value) == key]

    def _replacements(self, spot: Spot, may_jump: bool) -> Iterable[object]:
        value, mark = spot.value, spot.sort.mark
        if (given := self._given.get(spot.sort)) is not None:
            at = next((n for n, x in enumerate(given) if x is value), len(given))
            return given[: min(at, NEAR)]
        if isinstance(value, Op) and not is_opaque(spot.sort):
            found = self._smaller_ops(spot, value, may_jump)
            return (op for op in found if self._may_stand(op, spot))
        if isinstance(value, str) and isinstance(mark, Refers | Binds):
            names = visible_at(spot, mark.namespace.name) if isinstance(mark, Refers) else []
            return [name for name in names if name < value][:NEAR]
        return filter(spot.sort.accepts, simpler_values(spot))

    def _smaller_ops(self, spot: Spot, op: Op, may_jump: bool) -> Iterator[Op | None]:
        yield None
        yield from distant_parts(op) if may_jump else ()
        yield from near_parts(op, NEAR if may_jump else 2)
        yield from inlined(op)
        if size_of(op) > 1:
            own = islice(filter(spot.sort.accepts, self._leaves), NEAR if self._is_small else 3)
            yield from (x for x in (*own, *self._more_leaves(spot)) if size_of(x) < size_of(op))

    def _may_stand(self, new: Op | None, spot: Spot) -> bool:
        """With no type for the root, it gives way only to an op whose place it could take."""
        if spot.above is not None or self._root is not None:
            return spot.sort.accepts(new)
        if new is None or type(new) is type(spot.value):
            return new is not None
        places = (x for x in self._spots() if type(x.value) is type(new))
        return next(places, spot).sort.accepts(spot.value)
