"""The scalars that a field may hold, and how files hold those that have no literal.

A scalar is of exactly one of these classes, or an enum. A subclass may hold more than its base, and
a file would give back the base, so it needs `Encoded`.
"""

import math
import pathlib
import re
import struct
import zoneinfo
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import EllipsisType, NoneType
from typing import TypeVar
from uuid import UUID

Call = tuple[str, list[str | int]]  # A name and plain arguments, such as `date('2030-01-31')`.
_MomentT = TypeVar("_MomentT", datetime, time)
_PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, pathlib.PosixPath, pathlib.WindowsPath)
# Python's `==` is exact within each of these.
PLAIN = frozenset[type]({int, bool, str, bytes, NoneType})
CLASSES = frozenset[type](
    {*PLAIN, float, complex, Decimal, Fraction, UUID, EllipsisType, date, timedelta, *_PATHS}
)
_MOMENTS: tuple[type, ...] = (datetime, time)
LONGEST_DECIMAL = 10_000  # In bits. Python refuses to write a much longer number in decimal.
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def is_scalar(value: object) -> bool:
    if value.__class__ in CLASSES or isinstance(value, Enum):
        return True
    return type(value) in _MOMENTS and as_call(value) is not None


def is_scalar_class(cls: type) -> bool:
    """Tell whether any scalar is an instance of `cls`, as of `int`, `numbers.Real` or an enum."""
    return (
        issubclass(cls, Enum)
        or (
            cls.__module__ in ("builtins", "numbers", "decimal", "fractions", "uuid", "datetime")
            and any(issubclass(each, cls) for each in (*CLASSES, *_MOMENTS))
        )
        or cls in (pathlib.PurePath, pathlib.Path, *_PATHS)
    )


def bits(value: float) -> str:
    return struct.pack(">d", value).hex()


def _from_bits(text: str) -> float:
    value: float = struct.unpack(">d", bytes.fromhex(text))[0]
    return value


def spell_float(value: float) -> str | None:
    """Return the text from which `float` gives these very bits, if there is one."""
    if not math.isnan(value):
        return repr(value)
    return next((text for text in ("nan", "-nan") if bits(float(text)) == bits(value)), None)


def as_call(value: object) -> Call | None:
    """Return the call that stands for a scalar which no literal would give back."""
    if type(value) is float:
        return None if spell_float(value) else ("float_bits", [bits(value)])
    if type(value) is complex:
        parts = value.real, value.imag
        is_plain = all(spell_float(x) == repr(x) for x in parts)
        return None if is_plain else ("complex_bits", [*map(bits, parts)])
    if type(value) is str:  # JSON would join the two halves of a pair.
        is_plain = value.isascii() or not _SURROGATE_PAIR.search(value)
        return None if is_plain else ("code_points", [*map(ord, value)])
    if type(value) is Fraction and max(abs(value.numerator), value.denominator) >> LONGEST_DECIMAL:
        return "hex_fraction", [hex(value.numerator), hex(value.denominator)]
    if type(value) is datetime or type(value) is time:
        return _moment_as_call(value)
    if type(value) is timedelta:
        return "timedelta", [value.days, value.seconds, value.microseconds]
    if type(value) in (date, UUID, *_PATHS):
        return type(value).__name__, [str(value)]
    return ("Ellipsis", []) if value is ... else None


def _moment_as_call(value: datetime | time) -> Call | None:
    name, zone = type(value).__name__, value.tzinfo
    if type(zone) is timezone and zone.tzname(None) != timezone(zone.utcoffset(None)).tzname(None):
        return f"named_{name}", [value.isoformat(), zone.tzname(None), value.fold]
    key = zone.key if type(zone) is zoneinfo.ZoneInfo else ""
    if not (key or isinstance(zone, timezone | None)):
        return None
    more: list[str | int] = [key, 1] if value.fold else [key] if key else []
    return name, [value.isoformat(), *more]


def _moment(cls: type[_MomentT]) -> Callable[..., _MomentT]:
    def read(text: str, zone: str = "", fold: int = 0) -> _MomentT:
        value = cls.fromisoformat(text).replace(fold=fold)
        return value.replace(tzinfo=zoneinfo.ZoneInfo(zone)) if zone else value

    return read


def _named_moment(cls: type[_MomentT]) -> Callable[..., _MomentT]:
    def read(text: str, zone: str, fold: int) -> _MomentT:
        value = cls.fromisoformat(text)
        return value.replace(tzinfo=timezone(value.utcoffset() or timedelta(), zone), fold=fold)

    return read


READERS_SINCE_3: dict[str, Callable[..., object]] = {
    "float_bits": _from_bits,
    "complex_bits": lambda real, imag: complex(_from_bits(real), _from_bits(imag)),
    "code_points": lambda *points: "".join(map(chr, points)),
    "hex_fraction": lambda top, bottom: Fraction(int(top, 16), int(bottom, 16)),
    "named_time": _named_moment(time),
    "named_datetime": _named_moment(datetime),
}
READERS: dict[str, Callable[..., object]] = {
    **READERS_SINCE_3,
    "date": date.fromisoformat,
    "time": _moment(time),
    "datetime": _moment(datetime),
    "timedelta": timedelta,
    "UUID": UUID,
    "Ellipsis": lambda: ...,
    **{cls.__name__: cls for cls in _PATHS},
}
