"""Multisets that never change, so that an op's can share most of its operand's.

A small one is a dict. A large one is a tuple of smaller ones, among which the keys are dealt by
their hashes. Adding a few keys to it thus copies a few small pieces, and two that share most pieces
are subtracted as quickly.
"""

from typing import Final, TypeAlias

# A namespace's name, and a name in it. Typed as a pair, mypyc would copy it for each lookup.
Key: TypeAlias = tuple[str, ...]
Counts: TypeAlias = "dict[Key, int] | tuple[Counts, ...]"

NONE: Final[Counts] = {}
_BITS: Final = 4
_WAYS: Final = 1 << _BITS
_LARGEST_DICT: Final = 32


def count(counts: Counts, key: Key) -> int:
    code = hash(key) if isinstance(counts, tuple) else 0
    while isinstance(counts, tuple):
        counts, code = counts[code % _WAYS], code >> _BITS
    return counts.get(key, 0)


def items(counts: Counts) -> list[tuple[Key, int]]:
    if isinstance(counts, dict):
        return list(counts.items())
    return [item for part in counts if part for item in items(part)]


def counted(keys: list[Key]) -> Counts:
    found: dict[Key, int] = {}
    for key in keys:
        found[key] = found.get(key, 0) + 1
    return _dealt(found, 0) if len(found) > _LARGEST_DICT else found or NONE


def without(counts: Counts, key: Key) -> Counts:
    if not (number := count(counts, key)):
        return counts
    return NONE if len(counts) == 1 else add(counts, {key: number}, -1)


def add(left: Counts, right: Counts, sign: int = 1, shift: int = 0) -> Counts:
    """Return `left + sign * right`. Only an empty multiset is false."""
    if not right:
        return left
    if sign > 0 and not left:
        return right
    if sign < 0 and left is right:
        return NONE
    if isinstance(left, dict) and isinstance(right, dict):
        total = dict(left)
        for key, number in right.items():
            if number := total.get(key, 0) + sign * number:
                total[key] = number
            else:
                del total[key]
        return _dealt(total, shift) if len(total) > _LARGEST_DICT and shift < 64 else total
    pairs = zip(_dealt(left, shift), _dealt(right, shift), strict=True)
    parts = tuple([add(a, b, sign, shift + _BITS) if b else a for a, b in pairs])
    return parts if any(parts) else NONE


def _dealt(counts: Counts, shift: int) -> tuple[Counts, ...]:
    if isinstance(counts, tuple):
        return counts
    parts: dict[int, dict[Key, int]] = {}
    for key, number in counts.items():
        parts.setdefault((hash(key) >> shift) % _WAYS, {})[key] = number
    return tuple([parts.get(way, NONE) for way in range(_WAYS)])
