"""`shrink`: a smaller program that fails in the same way."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from string import ascii_lowercase

from srdatalog.ir import core
from srdatalog.ir.core import Binds, Namespace, Op, Refers, children, exact_key, substitute, walk
from srdatalog.ir.core._base import brief, with_hint
from srdatalog.ir.core._ops import FrozenMapping, bound_by, layout_of, name_faults, references

from . import _tuning as tuning
from ._programs import cursors
from ._programs.cursors import ANY_OP, Cursor, Unfit, is_graph, positions_in, put_all, size_of
from ._programs.grammar import Form, Grammar
from ._programs.naming import visible_at
from ._programs.scalars import samples
from ._programs.sorts import Sort

_Edit = Callable[[], Op]


def shrink(program: Op, still_fails: Callable[[Op], object]) -> Op:
    """Reduce a program for as long as `still_fails` holds, and return the smallest one found.

    Each candidate is well typed, within its bounds and well scoped, as far as `program` is. One on
    which `still_fails` raises does not count as failing. A node of a graph is never copied, so it
    keeps the users that the failure needs.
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

    Every edit leaves fewer positions or a simpler value, and no more nodes, so this ends. A small
    tree is edited at each position. Otherwise an edit inside a shared op holds for all its uses.
    """

    def __init__(
        self,
        fails: Callable[[Op], bool],
        grammar: Grammar | None = None,
        *,
        root: Sort | None = None,
        leaves: Callable[[Cursor], Iterable[Op]] = lambda cursor: (),
        budget: float = math.inf,
        until: Callable[[], bool] = lambda: False,
    ) -> None:
        """`root` is what the root may be, and `leaves` offers further small ops for a place.

        `until` may end the work early, and so may `budget`, which counts the ops of all candidates.
        """
        self._fails, self._more_leaves, self._budget, self._until = fails, leaves, budget, until
        self._root, self._given = (grammar.root, grammar.given) if grammar else (root, {})
        self._tried, self._mends = set[object](), True

    @property
    def is_spent(self) -> bool:
        return self._budget <= 0 or self._until()

    def shrunk(self, program: Op) -> Op:
        self._start(program)
        while self._sweep(self._reduce) or self._first_failing(_renamings(self._all, self._given)):
            pass
        return self._program

    def trimmed(self, program: Op) -> Op:
        """Only drop the statements, functions and other items that a program can do without."""
        self._start(program)
        self._mends = False
        self._sweep(lambda cursor, _: cursor.sort.holds_ops and self._thin(cursor))
        return self._program

    def _start(self, program: Op) -> None:
        classes = dict.fromkeys(map(type, walk(program)))
        spaces = (mark.namespace for cls in classes for _, mark in layout_of(cls).references)
        self._namespaces = {space.name: space for space in spaces if not space.open}
        has_names = self._namespaces or any(layout_of(cls).binders for cls in classes)
        self._keeps_scopes = has_names and self._is_closed(program)
        self._take(program)

    def _take(self, program: Op) -> None:
        self._program, ops = program, list(walk(program))
        self._cost, self._is_small = len(ops), size_of(program) <= tuning.SMALL_PROGRAM
        is_plain_tree = self._is_small and not is_graph(program)
        uses = Counter(id(x) for op in ([] if is_plain_tree else ops) for x in children(op))
        self._shared = {key for key, count in uses.items() if count > 1}
        self._leaves = list({exact_key(op): op for op in ops if not children(op)}.values())
        self._all = list(self._cursors()) if self._is_small else []

    def _cursors(self) -> Iterator[Cursor]:
        root = Cursor(self._program, self._root or ANY_OP)
        return root.walk(self._given, once=not self._is_small)

    def _sweep(self, reduce: Callable[[Cursor, bool], bool]) -> bool:
        """Stay at a place for as long as it gives way."""
        done, changed_at = 0, -1
        while True:
            for cursor in islice(self._all or self._cursors(), done, None):
                if self.is_spent:
                    return False
                # Far jumps take long in a large program, so they wait until a near one has worked.
                if reduce(cursor, self._is_small or done in (0, changed_at)):
                    changed_at = done
                    break
                done += 1
            else:
                return changed_at >= 0

    def _reduce(self, cursor: Cursor, may_jump: bool) -> bool:
        return self._thin(cursor) or self._first_failing(self._edits(cursor, may_jump))

    def _thin(self, cursor: Cursor) -> bool:
        """Leave out the items of a container or text: all, each half, each quarter, and so on."""
        before = self._program
        width = 0 if cursor.sort in self._given else len(items_of(cursor))
        while width:
            start = 0
            while start < len(items_of(cursor)) and not self.is_spent:
                rest = without(cursor, start, start + width)
                may_stand = cursor.sort.accepts(rest) and (rest or not isinstance(rest, str))
                if not (may_stand and self._first_failing(self._ways_to_put(cursor, [rest]))):
                    start += width
                    continue
                try:
                    cursor = cursor.within(self._program)
                except Unfit:  # The place was in a reference that has given way.
                    return True
            width = (width + 1) // 2 if width > 1 else 0
        return self._program is not before

    def _first_failing(self, edits: Iterable[_Edit]) -> bool:
        for edit in edits:
            if self.is_spent:
                break
            try:
                candidate = edit()
            except Unfit:
                continue
            self._budget -= self._cost
            for each in filter(self._is_worth_trying, self._well_scoped(candidate)):
                if self._fails(each):
                    self._take(each)
                    return True
        return False

    def _is_worth_trying(self, candidate: Op) -> bool:
        if is_graph(candidate) and size_of(candidate) > self._cost:
            return False
        if not self._is_small:
            return True  # To remember large ones would take much memory.
        is_new = (key := cursors.identity_of(candidate)) not in self._tried
        self._tried.add(key)
        return is_new

    def _well_scoped(self, candidate: Op) -> Iterable[Op]:
        """An edit may take away a binder. What referred to it then has to give way too."""
        if not self._keeps_scopes or self._is_closed(candidate):
            return [candidate]
        mended = _closed(candidate, self._namespaces.values(), self._leaves)
        return filter(self._is_closed, mended if self._mends else ())

    def _is_closed(self, program: Op) -> bool:
        return not any(name_faults(program, self._namespaces))

    def _edits(self, cursor: Cursor, may_jump: bool) -> Iterator[_Edit]:
        yield from self._ways_to_put(cursor, self._replacements(cursor, may_jump))
        if parent := cursor.parent:
            spliced = filter(parent.sort.accepts, _unwrapped(cursor))
            yield from self._ways_to_put(parent, spliced)

    def _ways_to_put(self, cursor: Cursor, values: Iterable[object]) -> Iterator[_Edit]:
        """A fault may need two values to be equal, so that neither can shrink alone."""
        same = cursors.equals(cursor, self._all)
        holders = cursor.parent.upwards() if cursor.parent and self._shared else ()
        is_in_shared = any(id(each.value) in self._shared for each in holders)
        for new in values:
            if id(cursor.value) in self._shared and isinstance(new, Op):
                yield partial(cursors.replace_each_use, self._program, cursor.op, new)
            elif same and all(other.sort.accepts(new) for other in same):
                yield partial(put_all, [(other, new) for other in (cursor, *same)])
            yield partial(cursor.put, new, at_each_use=is_in_shared)

    def _replacements(self, cursor: Cursor, may_jump: bool) -> Iterable[object]:
        value, mark = cursor.value, cursor.sort.mark
        if (given := self._given.get(cursor.sort)) is not None:
            at = next((n for n, x in enumerate(given) if x is value), len(given))
            return given[: min(at, tuning.SEVERAL)]
        if isinstance(value, Op) and not cursor.sort.is_opaque:
            return (x for x in self._smaller_ops(cursor, may_jump) if self._may_stand(x, cursor))
        if isinstance(value, str) and isinstance(mark, Refers | Binds):
            names = visible_at(cursor, mark.namespace.name) if isinstance(mark, Refers) else []
            return [name for name in names if name < value][: tuning.SEVERAL]
        return filter(cursor.sort.accepts, simpler_values(cursor))

    def _smaller_ops(self, cursor: Cursor, may_jump: bool) -> Iterator[Op | None]:
        op, most = cursor.op, tuning.SEVERAL if self._is_small else 3
        yield None
        yield from _distant_parts(op) if may_jump else ()
        yield from near_parts(op, tuning.SEVERAL if may_jump else 2)
        yield from _inlined(op)
        if children(op):
            own = islice(filter(cursor.sort.accepts, self._leaves), most)
            leaves = (*own, *self._more_leaves(cursor))
            yield from (x for x in leaves if positions_in(x) < positions_in(op))

    def _may_stand(self, new: Op | None, cursor: Cursor) -> bool:
        """With no type for the root, it gives way only to an op whose place it could take."""
        if cursor.parent is not None or self._root is not None:
            return cursor.sort.accepts(new)
        if new is None or type(new) is type(cursor.value):
            return new is not None
        places = (x for x in self._cursors() if type(x.value) is type(new))
        return next(places, cursor).sort.accepts(cursor.value)


def _distant_parts(op: Op) -> Iterator[Op]:
    """Yield ops on the way down the largest parts: from its end in growing steps, then halving."""
    path = [op]
    while operands := children(path[-1]):
        path.append(max(operands, key=positions_in))
    steps = [2**n for n in range(len(path).bit_length() - 1)]
    depths = [*(len(path) - step for step in steps), *reversed(steps)]
    yield from (path[depth] for depth in dict.fromkeys(depths) if depth > 2)


def near_parts(op: Op, levels: int) -> list[Op]:
    """List the nearest ops below one, the smallest first."""
    found, level = dict[int, Op](), [op]
    for _ in range(levels):
        new = (x for each in level for x in children(each) if id(x) not in found)
        level = list(islice(new, tuning.SEVERAL - len(found)))
        found |= {id(x): x for x in level}
    return sorted(found.values(), key=positions_in)


def _closed(program: Op, namespaces: Iterable[Namespace], leaves: Iterable[Op]) -> Iterator[Op]:
    """Yield a program with a leaf, or else its first bound name, for the names that are loose."""
    loose = [(x, names) for x in namespaces if (names := core.free_names(program, x))]
    literals = (x for x in leaves if not any(references(x)))
    bound = (x.key[1] for op in walk(program) for x in bound_by(op))
    fillers: list[Op | str] = [*islice(literals, 2), *islice(bound, 1)]
    for filler in fillers if loose and children(program) else ():
        with suppress(Exception):  # A name may stand where no op can.
            new = program
            for namespace, names in loose:
                new = substitute(new, namespace, dict.fromkeys(names, filler))
            yield from [new] * all(map(cursors.fits_its_fields, walk(new)))


def _inlined(op: Op) -> Iterator[Op]:
    """Yield the body of a binder, with the value in the place of the name."""
    for field, mark in layout_of(type(op)).binders:
        name, value = getattr(op, field.name), getattr(op, mark.value or "", None)
        for part in mark.over if isinstance(mark.over, tuple) else ():
            with suppress(Exception):  # The name may stand where no op can.
                if isinstance(value, Op):
                    body = substitute(getattr(op, part), mark.namespace, {name: value})
                    fits = all(map(cursors.fits_its_fields, walk(body)))
                    yield from [body] * (fits and positions_in(body) < positions_in(op))


def _unwrapped(cursor: Cursor) -> Iterator[tuple[object, ...]]:
    """Yield the tuple that an op stands in, with the items of one of its own in its place."""
    around, at = cursor.parent.value if cursor.parent else None, cursor.key
    if isinstance(cursor.value, Op) and type(around) is tuple and isinstance(at, int):
        for items in cursor.operands():
            if type(items) is tuple and len(items) > 1:
                yield (*around[:at], *items, *around[at + 1 :])


def simpler_values(cursor: Cursor) -> Iterator[object]:
    """Yield what might replace data or a container, the simplest first. Not all need fit."""
    value, option = cursor.value, cursor.sort.option_for(cursor.value)
    if value is None or option is None or cursor.sort.is_opaque:
        return
    yield None
    form = Form(option)
    if type(value) is int and not form.is_choice:
        yield from _nearer_zero(value, form.integers.ends)
    elif inside := cursor.inside():
        yield from (x.value for x in inside[: tuning.FEW] if not isinstance(x.value, Op))
    elif form.is_choice or type(value) not in (str, bytes, tuple, frozenset):  # They lose items.
        known = form.samples if form.is_choice else samples(type(value))
        yield from takewhile(lambda other: exact_key(other) != exact_key(value), known)
        if type(value) is float and math.isfinite(value) and value not in known:
            yield from (rounded for n in (0, 1, 3) if (rounded := round(value, n)) != value)


def _nearer_zero(number: int, ends: Sequence[int]) -> list[int]:
    """Each step is a share of the size, since steps of one would never end for a huge number."""
    sign, size, bits = (1 if number > 0 else -1), abs(number), number.bit_length()
    powers = [2**n for n in (*range(min(bits, 65)), bits // 2)]
    closer = [size - (size >> n) for n in range(1, min(bits, 65))]
    found = {0, 1, -1, 2, 3, size, number, *ends, *(sign * x for x in (*powers, *closer))}
    ranked = sorted(found, key=lambda x: (abs(x), x < 0))
    return ranked[: ranked.index(number)]


def items_of(cursor: Cursor) -> Sequence[object]:
    """List the items that a value might lose. A name loses none."""
    value = None if cursor.sort.is_opaque else cursor.value
    if isinstance(value, FrozenMapping):
        return list(value.items())
    if isinstance(value, frozenset):
        return sorted(value, key=repr)
    may_lose = type(value) in (bytes, tuple) or (type(value) is str and not cursor.sort.mark)
    return value if may_lose and isinstance(value, Sequence) else ()


def without(cursor: Cursor, start: int, end: int) -> object:
    items = items_of(cursor)
    make: Callable[..., object] = "".join if type(cursor.value) is str else type(cursor.value)
    return make([*items[:start], *items[end:]])


def _renamings(every: Sequence[Cursor], fixed: Container[Sort]) -> Iterator[_Edit]:
    """Yield edits that each put one letter in the place of a longer text, wherever that stands."""
    places = [x for x in every if x.sort not in fixed]
    texts = [x for x in places if type(x.value) is str]
    tables = [(x, x.value) for x in places if isinstance(x.value, FrozenMapping)]
    used = [*(x.value for x in texts), *(key for _, table in tables for key in table)]

    def renamed(old: str, new: str) -> Op:
        edit = [(x, new) for x in texts if x.value == old and x.sort.accepts(new)]
        program = put_all(edit) if edit else places[0].op
        for cursor in reversed([x for x, table in tables if old in table]):  # Inner ones first.
            cursor = cursor.within(program)
            table = cursor.value if isinstance(cursor.value, Mapping) else {}
            other = FrozenMapping((new if key == old else key, x) for key, x in table.items())
            program = cursor.put(other) if cursor.sort.accepts(other) else program
        if program is places[0].op:
            raise Unfit
        return program

    for new in [letter for letter in ascii_lowercase if letter not in used][:1]:
        for old in dict.fromkeys(x for x in used if type(x) is str and x not in {*ascii_lowercase}):
            yield partial(renamed, old, new)
