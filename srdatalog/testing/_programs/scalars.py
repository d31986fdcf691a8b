"""Numbers, text and the other plain values: those at which rules tend to go wrong."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from pathlib import Path, PurePath
from random import Random
from uuid import UUID

from .. import _tuning as tuning
from .sorts import Bounds

NAMES = ("a", "b", "c")
_SMALL = (0, 0, 1, 1, 2, 2, -1, -1, 3, 4, 5, 7, -2, -3)
_WIDTHS = (7, 8, 15, 16, 31, 31, 32, 53, 63, 63, 64)
_FLOATS = (0.0, 1.0, -1.0, 2.0, 0.5, -0.0, 0.1, 3.0, -2.5, 1e16, 1e308, 5e-324)
_MOMENTS = [(2000, 1, 1), (2000, 2, 29), (1999, 12, 31), (1970, 1, 1), (2023, 3, 1)]

# The simplest value of each class comes first.
SAMPLES: dict[type, Sequence[object]] = {
    type(None): [None],
    type(...): [...],
    bool: [False, True],
    int: [0, 1, -1, 2],
    float: [*_FLOATS, math.inf, -math.inf, math.nan],
    complex: [0j, 1 + 0j, 1j, -1.5 + 2j],
    str: [*NAMES, "", "0", "ab", "A", " ", "-1", "é", "'"],
    bytes: [b"", b"a", b"b", b"0", b"ab", b"-1", b"\0", b"\xff"],
    Decimal: [*map(Decimal, ["0", "1", "-1", "0.1", "1.0", "2.5", "-0"])],
    Fraction: [Fraction(0), Fraction(1), Fraction(-1), Fraction(1, 3), Fraction(5, 2)],
    date: [*(date(*day) for day in _MOMENTS), date.min, date.max],
    datetime: [*(datetime(*day) for day in _MOMENTS), datetime(2000, 1, 1, 23, 59, tzinfo=UTC)],
    time: [time(), time(12), time.max],
    timedelta: [*(timedelta(days) for days in (0, 1, -1, 365)), timedelta.resolution],
    UUID: [UUID(int=number) for number in (0, 1, 2**128 - 1)],
    **{type(cls()): [*map(cls, ["a", "a/b", "/", ".", "../a.b"])] for cls in (PurePath, Path)},
}


def weighted(random: Random, weights: Mapping[str, float]) -> str:
    return random.choices(list(weights), list(weights.values()))[0]


def samples(cls: type) -> Sequence[object]:
    """List values of a class, the simplest first. A subclass is built from those of its base."""
    if cls in SAMPLES:
        return SAMPLES[cls]
    if issubclass(cls, Flag):
        return [cls(0), *cls, ~cls(0)]
    if issubclass(cls, Enum):
        return list(cls)
    if found := [x for known in SAMPLES if issubclass(known, cls) for x in SAMPLES[known]]:
        return found
    base = SAMPLES[type(PurePath())] if issubclass(cls, PurePath) else ()
    base = next((SAMPLES[each] for each in cls.__mro__ if each in SAMPLES), base)
    build: Callable[[object], object] = cls
    for value in base:
        with suppress(Exception):  # The subclass is the user's.
            found.append(build(value))
    return found


class Integers:
    """The integers within some bounds."""

    def __init__(self, bounds: Bounds) -> None:
        lower = [x for x in bounds.lower() if isinstance(x, int | float) and abs(x) < math.inf]
        upper = [x for x in bounds.upper() if isinstance(x, int | float) and abs(x) < math.inf]
        self._step = math.lcm(*(x for x in bounds.steps() if isinstance(x, int)))
        self._low = (low := math.floor(max(lower))) + (not bounds.admit(low)) if lower else None
        self._high = (high := math.ceil(min(upper))) - (not bounds.admit(high)) if upper else None
        self.ends = [x for x in (self._low, self._high) if x is not None]
        bits = max(map(abs, self.ends)).bit_length() if len(self.ends) > 1 else 0
        self._widths = range(1, bits + 1) if bits else _WIDTHS

    def draw(
        self, random: Random, named: Sequence[int], nearby: Sequence[int], boldness: float
    ) -> int:
        """`boldness`, up to 1, scales the share of large numbers."""
        is_bold, near = random.random() < boldness, random.choice((0, 0, 0, 0, 1, -1))
        match weighted(random, tuning.SOURCES_OF_A_NUMBER):
            case "rule" if named:
                number = random.choice(named) + near
            case "near" if nearby:
                x, y = random.choice(nearby), random.choice([*named, *nearby])
                number = random.choice((x, x, x, -x, ~x, x + 1, x - 1, y - x, x + y, x ^ y, x // 2))
            case "end" if is_bold and self.ends:
                number = random.choice(self.ends) + near
            case "end" | "power" if is_bold:
                number = random.choice((1, 1, -1)) * 2 ** random.choice(self._widths)
                number += random.choice((0, 0, -1, -1, 1))
            case "any" if is_bold:
                number = random.randint(*sorted(self.ends if len(self.ends) > 1 else (-300, 300)))
            case _:
                number = random.choice(_SMALL)
        number = self.wrapped(number)
        return number - number % self._step

    def edges(self) -> list[int]:
        """List the numbers near zero, and those at which machine words end."""
        words = (x for bits in (63, 31) for x in (2**bits - 1, -(2**bits), 2**bits))
        return [0, 1, -1, 2, *self.ends, *words, 3, -2]

    def wrapped(self, number: int) -> int:
        """Bring a number into the range as hardware would, so that 0x80 becomes -128."""
        low, high = self._low, self._high
        if low is not None and high is not None:
            return low + (number - low) % max(high - low + 1, 1)
        if low is not None and number < low:
            return low + abs(number)
        return high - abs(number) if high is not None and number > high else number


def near_limits(random: Random, one: object, other: object) -> object:
    """Return a limit of some range that is not one of integers, or a value just inside it."""
    if isinstance(one, int | float) and isinstance(other, int | float):
        between = one + (other - one) * random.random()
        beside = [math.nextafter(one, way) for way in (-math.inf, math.inf)]
        return random.choice((float(one), one + 1.0, one - 1.0, between, *beside))
    return one + timedelta(days=random.choice((0, 1, -1))) if isinstance(one, date) else one
