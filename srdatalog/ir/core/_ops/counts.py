"""Multisets that never change, so that an op's can share most of its operand's.

A small one is a dict. A large one is a tuple of smaller ones, among which the keys are dealt by
their hashes. Adding a few keys to it thus copies a few small pieces, and two that share most pieces
are subtracted or united as quickly.
"""

from collections.abc import Sequence
from operator import is_
from typing import Final, TypeAlias

# A namespace's name, and a name in it. Typed as a pair, mypyc would copy it for each lookup.
Key: TypeAlias = tuple[str, ...]
Counts: TypeAlias = "dict[Key, int] | tuple[Counts, ...]"

_NO_KEYS: Final[dict[Key, int]] = {}
NONE: Final[Counts] = _NO_KEYS
_HASH_BITS: Final = 64
_BITS: Final = 4
_WAYS: Final = 1 << _BITS
_LARGEST_DICT: Final = 64


def count(counts: Counts, key: Key) -> int:
    code = hash(key) if isinstance(counts, tuple) else 0
    while isinstance(counts, tuple):
        counts, code = counts[code % _WAYS], code >> _BITS
    return counts.get(key, 0)


def items(counts: Counts) -> list[tuple[Key, int]]:
    if isinstance(counts, dict):
        return list(counts.items())
    return [item for part in counts if part for item in items(part)]


def from_dict(numbers: dict[Key, int], shift: int = 0) -> Counts:
    """Take over a dict of any size, which holds no zero."""
    if len(numbers) <= _LARGEST_DICT or shift >= _HASH_BITS:
        return numbers or NONE
    return tuple([from_dict(part, shift + _BITS) for part in _split(numbers, shift)])


def put(counts: Counts, key: Key, number: int, shift: int = 0) -> Counts:
    """Return a copy in which one key has another number. With 0 it is left out."""
    if isinstance(counts, dict):
        numbers = counts.copy()
        if number:
            numbers[key] = number
        else:
            numbers.pop(key, None)
        return from_dict(numbers, shift)
    parts, way = list(counts), (hash(key) >> shift) % _WAYS
    parts[way] = put(parts[way], key, number, shift + _BITS)
    return tuple(parts) if number or any(parts) else NONE


def without(counts: Counts, key: Key) -> Counts:
    return put(counts, key, 0) if count(counts, key) else counts


def add(left: Counts, right: Counts, sign: int = 1, shift: int = 0) -> Counts:
    """Return `left + sign * right`. Only an empty multiset is false."""
    if not right:
        return left
    if sign > 0 and not left:
        return right
    if sign < 0 and left is right:
        return NONE
    if isinstance(left, dict) and isinstance(right, dict):
        numbers = left.copy()
        for key, number in right.items():
            if number := numbers.get(key, 0) + sign * number:
                numbers[key] = number
            else:
                del numbers[key]
        return from_dict(numbers, shift)
    parts = list(_dealt(left, shift))
    for way, part in enumerate(_dealt(right, shift)):
        if part:
            parts[way] = add(parts[way], part, sign, shift + _BITS)
    return tuple(parts) if any(parts) else NONE


def total(parts: list[Counts]) -> Counts:
    """Add up many multisets. The small ones are gathered in one dict, and so copied only once."""
    if len(parts) < 2:
        return parts[0] if parts else NONE
    large: Counts = NONE
    small: dict[Key, int] = {}
    for part in parts:
        if not isinstance(part, dict):
            large = add(large, part)
            continue
        if len(part) > len(small):
            small, part = part.copy(), small
        for key, number in part.items():
            small[key] = small.get(key, 0) + number
    return add(large, from_dict(small))


def union(left: Counts, right: Counts, shift: int = 0) -> Counts:
    """Return the keys of either, each with its number in one of them."""
    if not right or left is right:
        return left
    if not left:
        return right
    if isinstance(left, dict) and isinstance(right, dict):
        numbers = right | left
        if len(numbers) == len(left):
            return left
        return right if len(numbers) == len(right) else from_dict(numbers, shift)
    pairs = zip(_dealt(left, shift), _dealt(right, shift), strict=True)
    parts = tuple([union(a, b, shift + _BITS) for a, b in pairs])
    for same in (left, right):  # Whoever gets the result can then tell that it holds no news.
        if isinstance(same, tuple) and all(map(is_, parts, same)):
            return same
    return parts


def common(left: Counts, right: Counts, *, just_one: bool = False) -> list[Key]:
    """List the keys that both have, in time for the smaller. `just_one` may stop at the first."""
    if isinstance(left, dict) and (isinstance(right, tuple) or len(left) <= len(right)):
        return [key for key in left if count(right, key)]
    if isinstance(right, dict):
        return [key for key in right if count(left, key)]
    found: list[Key] = []
    pairs: list[tuple[Counts, Counts, int]] = [(left, right, 0)]
    while pairs and not (just_one and found):
        one, other, shift = pairs.pop()
        if isinstance(one, dict) and isinstance(other, dict):
            found += [key for key in one if key in other]
        elif one and other:
            ways = zip(_dealt(one, shift), _dealt(other, shift), strict=True)
            pairs += [(a, b, shift + _BITS) for a, b in ways]
    return found


def _dealt(counts: Counts, shift: int) -> Sequence[Counts]:
    return counts if isinstance(counts, tuple) else _split(counts, shift)


def _split(numbers: dict[Key, int], shift: int) -> list[dict[Key, int]]:
    parts = [_NO_KEYS] * _WAYS
    for key, number in numbers.items():
        if parts[way := (hash(key) >> shift) % _WAYS]:
            parts[way][key] = number
        else:
            parts[way] = {key: number}
    return parts
