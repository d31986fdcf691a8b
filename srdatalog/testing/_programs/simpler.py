"""Values that are simpler than a given one. Followed from one to the next, they come to an end."""

import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence, Sized
from functools import partial
from itertools import takewhile
from string import ascii_lowercase
from typing import TypeVar

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import FrozenMapping, exact, parts_of
from srdatalog.ir.core._ops import field_types as types

from .scalars import Integers, samples
from .sorts import Option, Sort, is_opaque
from .spots import ANY_OP, Spot, below, put_all, size_of

_T = TypeVar("_T")
_RENAMED = 200  # Names are made plain in a program of up to so many ops.


def simpler_values(spot: Spot) -> Iterator[object]:
    """Yield what might replace data or a container, the simplest first. Not all need fit."""
    value, option = spot.value, spot.sort.option_for(spot.value)
    if value is None or option is None or is_opaque(spot.sort):
        return
    yield None
    if isinstance(option.type, types.Choice):
        yield from _before(value, option.type.values)
    elif type(value) is int:
        yield from _nearer_zero(value, option)
    elif type(value) in (str, bytes, frozenset):
        return  # These only lose items.
    elif parts_of(value) is None:
        yield from _before(value, samples(type(value)))
        if type(value) is float and math.isfinite(value) and value not in samples(float):
            yield from (rounded for n in (0, 1, 3) if (rounded := round(value, n)) != value)
    else:
        yield from (x.value for x in spot.inside()[:8] if not isinstance(x.value, Op))


def _before(value: object, known: Sequence[object]) -> Iterator[object]:
    return takewhile(lambda other: exact(other) != exact(value), known)


def _nearer_zero(number: int, option: Option) -> list[int]:
    sign, size = (1 if number > 0 else -1), abs(number)
    powers = [2**bits for bits in (*range(min(size.bit_length(), 65)), size.bit_length() // 2)]
    closer = [size - (size >> bits) for bits in range(1, min(size.bit_length(), 65))]
    found = {0, 1, -1, 2, 3, size, *Integers(option.bounds).ends}
    # Each step is a share of the size, since steps of one would never end for a huge number.
    found |= {sign * x for x in (*powers, *closer)}

    def rank(x: int) -> tuple[int, bool]:
        return abs(x), x < 0

    return sorted((x for x in found if rank(x) < rank(number)), key=rank)


def length_of(spot: Spot) -> int:
    """Count the items that a value might lose. A name loses none."""
    value = spot.value
    if is_opaque(spot.sort) or (isinstance(value, str) and spot.sort.mark):
        return 0
    may_lose = type(value) in (str, bytes, tuple, frozenset, FrozenMapping)
    return len(value) if may_lose and isinstance(value, Sized) else 0


def without(value: object, start: int, end: int) -> object:
    """Leave out a range of the items that `length_of` counts."""
    match value:
        case str():
            return value[:start] + value[end:]
        case bytes():
            return value[:start] + value[end:]
        case Mapping():
            return FrozenMapping(_without(list(value.items()), start, end))
        case frozenset():
            return frozenset(_without(sorted(value, key=repr), start, end))
    assert isinstance(value, tuple)
    return _without(value, start, end)


def _without(items: Sequence[_T], start: int, end: int) -> tuple[_T, ...]:
    return (*items[:start], *items[end:])


def plain_names(program: Op, given: Container[Sort]) -> Iterator[Callable[[], Op]]:
    """Yield edits that each put one letter in the place of a longer text, wherever that stands."""
    if size_of(program) > _RENAMED:
        return
    found = [x for x in below(Spot(program, ANY_OP), closed=given) if x.sort not in given]
    texts = [x for x in found if type(x.value) is str]
    tables = [(x, x.value) for x in found if isinstance(x.value, FrozenMapping)]
    used = [*(x.value for x in texts), *(key for _, table in tables for key in table)]
    for new in [letter for letter in ascii_lowercase if letter not in used][:1]:
        for old in dict.fromkeys(x for x in used if type(x) is str and not _is_plain(x)):
            edits = [(x, new) for x in texts if x.value == old and x.sort.accepts(new)]
            keyed = [x for x, table in tables if old in table and _takes_key(x, new)]
            if edits or keyed:
                yield partial(_renamed, program, edits, keyed, old, new)


def _is_plain(text: str) -> bool:
    return len(text) == 1 and text in ascii_lowercase


def _takes_key(table: Spot, key: str) -> bool:
    option = table.sort.option_for(table.value)
    return option is not None and bool(option.parts) and option.parts[0].accepts(key)


def _renamed(
    program: Op, edits: list[tuple[Spot, str]], keyed: list[Spot], old: str, new: str
) -> Op:
    program = put_all(edits) if edits else program
    for spot in reversed(keyed):  # Inner ones first, while the keys on the way are as before.
        spot = spot.within(program)
        assert isinstance(spot.value, Mapping)
        program = spot.put(
            FrozenMapping((new if k == old else k, x) for k, x in spot.value.items())
        )
    return program
