"""What might take the place of an op or a value, when a program is shrunk."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from string import ascii_lowercase

from srdatalog.ir.core import Namespace, Op, children, free_names, substitute, walk
from srdatalog.ir.core._ops import FrozenMapping, bound_by, is_same, layout_of, references
from srdatalog.ir.core._ops import field_types as types

from .. import _tuning as tuning
from .cursors import Cursor, Unfit, fits_its_fields, positions_in, put_all
from .scalars import Integers, samples


def distant_parts(op: Op) -> Iterator[Op]:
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


def closed(program: Op, namespaces: Iterable[Namespace], leaves: Iterable[Op]) -> Iterator[Op]:
    """Yield a program with a leaf, or else its first bound name, for the names that are loose."""
    loose = [(x, names) for x in namespaces if (names := free_names(program, x))]
    literals = (x for x in leaves if not any(references(x)))
    bound = (x.key[1] for op in walk(program) for x in bound_by(op))
    fillers: list[Op | str] = [*islice(literals, 2), *islice(bound, 1)]
    for filler in fillers if loose and children(program) else ():
        with suppress(Exception):  # A name may stand where no op can.
            new = program
            for namespace, names in loose:
                new = substitute(new, namespace, dict.fromkeys(names, filler))
            yield from [new] * all(map(fits_its_fields, walk(new)))


def inlined(op: Op) -> Iterator[Op]:
    """Yield the body of a binder, with the value in the place of the name."""
    for field, mark in layout_of(type(op)).binders:
        name, value = getattr(op, field.name), getattr(op, mark.value or "", None)
        for part in mark.over if isinstance(mark.over, tuple) else ():
            with suppress(Exception):  # The name may stand where no op can.
                if isinstance(value, Op):
                    body = substitute(getattr(op, part), mark.namespace, {name: value})
                    is_smaller = positions_in(body) < positions_in(op)
                    yield from [body] * (is_smaller and all(map(fits_its_fields, walk(body))))


def unwrapped(cursor: Cursor) -> Iterator[tuple[object, ...]]:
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
    is_choice = isinstance(option.type, types.Choice)
    if type(value) is int and not is_choice:
        yield from _nearer_zero(value, Integers(option.bounds).ends)
    elif inside := cursor.inside():
        yield from (x.value for x in inside[: tuning.FEW] if not isinstance(x.value, Op))
    elif is_choice or type(value) not in (str, bytes, tuple, frozenset):  # Those only lose items.
        known = (
            option.type.values if isinstance(option.type, types.Choice) else samples(type(value))
        )
        yield from takewhile(lambda other: not is_same(other, value), known)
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


def plain_names(cursors: Sequence[Cursor]) -> Iterator[Callable[[], Op]]:
    """Yield edits that each put one letter in the place of a longer text, wherever that stands."""
    texts = [x for x in cursors if type(x.value) is str]
    tables = [(x, x.value) for x in cursors if isinstance(x.value, FrozenMapping)]
    used = [*(x.value for x in texts), *(key for _, table in tables for key in table)]

    def renamed(old: str, new: str) -> Op:
        edit = [(x, new) for x in texts if x.value == old and x.sort.accepts(new)]
        program = put_all(edit) if edit else cursors[0].op
        for cursor in reversed([x for x, table in tables if old in table]):  # Inner ones first.
            cursor = cursor.within(program)
            table = cursor.value if isinstance(cursor.value, Mapping) else {}
            other = FrozenMapping((new if key == old else key, x) for key, x in table.items())
            program = cursor.put(other) if cursor.sort.accepts(other) else program
        if program is cursors[0].op:
            raise Unfit
        return program

    for new in [letter for letter in ascii_lowercase if letter not in used][:1]:
        for old in dict.fromkeys(x for x in used if type(x) is str and x not in {*ascii_lowercase}):
            yield partial(renamed, old, new)
