"""The meaning of each built-in function, for constant folding and for the Python target."""

import operator
import re
from collections.abc import Callable

from .functions import Function

SMALLEST, LARGEST = -(2**31), 2**31 - 1
_LEADING_NUMBER = re.compile(rb"\s*([-+]?)(?:0x([0-9A-Fa-f]+)|0b([01]+)|0*([0-9]{1,11}))")


def wrap(n: int) -> int:
    return (n + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def add(a: int, b: int) -> int:
    return (a + b + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def subtract(a: int, b: int) -> int:
    return (a - b + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def multiply(a: int, b: int) -> int:
    return (a * b + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def divide(a: int, b: int) -> int:
    return wrap(a // b if (a < 0) == (b < 0) else -(-a // b))


def remainder(a: int, b: int) -> int:
    return a % abs(b) if a >= 0 else -(-a % abs(b))


def power(base: int, exponent: int) -> int:
    if exponent < 0:
        return base ** (exponent & 1) if abs(base) == 1 else 0
    return wrap(pow(base, exponent, 2**32))


def substr(text: bytes, start: int, length: int) -> bytes:
    if start < 0:
        return b""
    return text[start:] if length < 0 else text[start : start + length]


def to_number(text: bytes) -> int:
    if not (found := _LEADING_NUMBER.match(text)):
        raise ArithmeticError
    sign, hexadecimal, binary, decimal = found.groups(b"")
    number = int(sign + hexadecimal + binary + decimal, 16 if hexadecimal else 2 if binary else 10)
    if not SMALLEST <= number <= LARGEST:
        raise ArithmeticError
    return number


# A partial function raises `ArithmeticError`. A comparison's `bool` serves as 0 or 1.
MEANING: dict[Function, Callable[..., int | bytes]] = {
    Function.ADD: add,
    Function.SUBTRACT: subtract,
    Function.MULTIPLY: multiply,
    Function.DIVIDE: divide,
    Function.REMAINDER: remainder,
    Function.POWER: power,
    Function.NEGATE: lambda a: wrap(-a),
    Function.BIT_AND: operator.and_,
    Function.BIT_OR: operator.or_,
    Function.BIT_XOR: operator.xor,
    Function.BIT_NOT: operator.invert,
    Function.SHIFT_LEFT: lambda a, n: wrap(a << (n & 31)),
    Function.SHIFT_RIGHT: lambda a, n: a >> (n & 31),
    Function.SHIFT_RIGHT_UNSIGNED: lambda a, n: wrap((a & 0xFFFFFFFF) >> (n & 31)),
    Function.LOGICAL_AND: lambda a, b: 1 if a and b else 0,
    Function.LOGICAL_OR: lambda a, b: 1 if a or b else 0,
    Function.LOGICAL_XOR: lambda a, b: 1 if (not a) != (not b) else 0,
    Function.LOGICAL_NOT: lambda a: 0 if a else 1,
    Function.EQUAL: operator.eq,
    Function.NOT_EQUAL: operator.ne,
    Function.LESS: operator.lt,
    Function.LESS_EQUAL: operator.le,
    Function.GREATER: operator.gt,
    Function.GREATER_EQUAL: operator.ge,
    Function.MINIMUM: min,
    Function.MAXIMUM: max,
    Function.SYMBOL_ORDER: lambda a, b: (a > b) - (a < b),
    Function.SYMBOL_MINIMUM: min,
    Function.SYMBOL_MAXIMUM: max,
    Function.CAT: lambda *parts: b"".join(parts),
    Function.STRLEN: len,
    Function.SUBSTR: substr,
    Function.CONTAINS: lambda needle, haystack: needle in haystack,
    Function.TO_STRING: lambda n: b"%d" % n,
    Function.TO_NUMBER: to_number,
}
