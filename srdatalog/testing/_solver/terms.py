"""Formulas over Python's integers. Each knows its range, so a bit-vector can be made to fit it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple
from weakref import WeakValueDictionary

# A comparison gives 0 or 1. Whoever builds a term rules out a zero divisor and a negative shift.
FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "<": operator.lt,
    "==": operator.eq,
    "distance": lambda a, b: abs(a - b),
}


@dataclass(eq=False)
class Term:
    """A variable, a constant, or one of `FUNCTIONS` of two terms. Equal terms are one object."""

    kind: str
    operands: tuple[Term, ...]
    low: int
    high: int
    variables: frozenset[Term] = frozenset()

    @property
    def width(self) -> int:
        """How many bits it needs, with the sign."""
        return max(~self.low, self.high, 0).bit_length() + 1

    @property
    def log2(self) -> int | None:
        """The exponent, if this is a constant power of two."""
        is_power = self.low == self.high > 0 and self.low.bit_count() == 1
        return self.low.bit_length() - 1 if is_power else None


Condition = tuple[Term, bool]  # A comparison, and how it comes out.
Values = dict[Term, int]  # Of variables.
_TERMS: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()


class Answer(NamedTuple):
    values: Values | None
    is_final: bool  # If not, more effort may find some.
    work: int


def constant(value: int) -> Term:
    return _TERMS.get(value) or _TERMS.setdefault(value, Term("constant", (), value, value))


def variable(name: Hashable, low: int, high: int) -> Term:
    term = _TERMS.setdefault((name, low, high), Term("variable", (), low, high))
    term.variables = frozenset([term])
    return term


def apply(kind: str, a: Term, b: Term) -> Term:
    if known := _TERMS.get((kind, a, b)):
        return known
    if kind == "%" and b.log2 is not None:  # A divider is the largest of circuits.
        return a if 0 <= a.low <= a.high < b.low else apply("&", a, constant(b.low - 1))
    if kind == "//" and b.log2 is not None:
        return apply(">>", a, constant(b.log2))
    low, high = (0, 0) if a is b and kind in ("-", "^", "<") else _range(kind, a, b)
    if low == high or (a is b and kind == "=="):
        return constant(int(high))
    term = _TERMS[kind, a, b] = Term(kind, (a, b), int(low), int(high), a.variables | b.variables)
    return term


def _range(kind: str, a: Term, b: Term) -> tuple[int, int]:
    if kind == "==":
        return a.low == a.high == b.low == b.high, a.low <= b.high and b.low <= a.high
    if kind == "%":
        return min(b.low + 1, 0), max(b.high - 1, 0)
    if kind == "distance":
        return 0, max(a.high - b.low, b.high - a.low)
    if kind == "&" and max(a.low, b.low) >= 0:
        return 0, min(x.high for x in (a, b) if x.low >= 0)
    if kind in ("&", "|", "^"):
        limit = 1 << (max(a.width, b.width) - 1)
        return 0 if min(a.low, b.low) >= 0 else -limit, limit - 1
    # The others are monotonic in each operand, on each side of a zero divisor.
    ends = [b.low, b.high]
    if kind == "//":
        ends = [x for x in (*ends, -1, 1) if x and b.low <= x <= b.high]
    elif kind in ("<<", ">>"):
        ends = [max(x, 0) for x in ends]
    corners = [FUNCTIONS[kind](x, y) for x, y in product((a.low, a.high), ends)]
    return min(corners), max(corners)


def in_order(roots: Iterable[Term]) -> list[Term]:
    """List some terms and all that they are made of, operands first."""
    found: dict[Term, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if missing := [x for x in stack[-1].operands if x not in found]:
            stack += missing
        else:
            found[stack.pop()] = None
    return list(found)
