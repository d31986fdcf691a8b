"""Integers that compute as usual, and record how each result and branch depends on variables."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable
from numbers import Number as AnyNumber
from typing import Any

from srdatalog.ir.core._base import is_core

from .terms import FUNCTIONS, Term, Values, apply, constant, variable

_WIDEST = 300  # Bits. A wider number is no longer followed.
_MOST_STEPS, _MOST_BRANCHES = 5000, 200
_SHIFTS = 32, 64, 128, 256  # Each is a branch, so that a result is no wider than it has to be.
_MOST_PINS = 64
_Anything = Any  # Most of the operators are added below, where no type checker sees them.
_Function = Callable[..., object]


class TooLarge(BaseException):
    """Ends a run that is about to compute a huge number."""


class Path:
    """One run: the `values` of its variables, and how its comparisons came out.

    `pins` has the values that each term was held to in earlier runs, so that each is tried once.
    """

    def __init__(self, values: Values, pins: dict[Term, list[int]]) -> None:
        self.values, self.pins = dict(values), pins
        self.conditions: dict[Term, bool] = {}
        self.steps, self.is_over = 0, False

    def number(self, name: Hashable, low: int, high: int, first: int) -> Number:
        """Return a variable, whose value is `first` until another has been solved for."""
        term = variable(name, low, high)
        return Number(self.values.setdefault(term, first), term, self)


class Number:
    """Stands in for an `int`. It is no subclass, or C code would read its value unnoticed."""

    __slots__ = ("path", "term", "value")

    def __init__(self, value: int, term: Term, path: Path) -> None:
        self.value, self.term, self.path = value, term, path

    @property  # type: ignore[misc]  # It is only read, by `isinstance` and `match`.
    def __class__(self) -> type:
        return int

    def pinned(self) -> int:
        """Return the plain value, and make it a condition of this path."""
        tried = self.path.pins.setdefault(self.term, [])
        if self.value not in tried and len(tried) < _MOST_PINS:
            tried.append(self.value)
        any(self == value for value in (*tried, self.value))
        return self.value

    def _lift(self, other: int | Number) -> Number:
        if isinstance(other, Number) and other.path is self.path:
            return other
        value = other.value if isinstance(other, Number) else int(other)
        return Number(value, constant(value), self.path)

    def _apply(self, kind: str, operand: int | Number) -> Number:
        other, path = self._lift(operand), self.path
        if kind in ("//", "%") and other == 0:
            raise ZeroDivisionError("integer division or modulo by zero")
        if kind in ("<<", ">>"):
            if other._holds("<", 0):
                raise ValueError("negative shift count")
            if limit := next((x for x in _SHIFTS if other._holds("<", x)), 0):
                other = other._apply("%", limit)
            elif kind == "<<":
                raise TooLarge
        value = int(FUNCTIONS[kind](self.value, other.value))
        path.steps += 1
        if path.steps > _MOST_STEPS or path.is_over:
            return self._lift(value)
        term = apply(kind, self.term, other.term)
        return Number(value, term, path) if term.width <= _WIDEST else self._lift(value)

    def _holds(self, kind: str, other: int | Number) -> bool:
        outcome, conditions = self._apply(kind, other), self.path.conditions
        if outcome.term.variables and len(conditions) < _MOST_BRANCHES:
            conditions.setdefault(outcome.term, bool(outcome.value))
        return bool(outcome.value)

    def __eq__(self, other: object) -> bool:
        if self.path.is_over:  # So that no cache of the user's hands it to a later run.
            return other is self
        if isinstance(other, int):
            return self._holds("==", other)
        return isinstance(other, AnyNumber) and other.__eq__(self.pinned()) is True

    def __bool__(self) -> bool:
        return not self._holds("==", 0)

    def __hash__(self) -> int:
        """An op's hash holds nothing fixed, or an evaluator with a cache would leave no choice."""
        return hash(self.value if is_core(sys._getframe(1)) else self.pinned())

    def __neg__(self) -> Number:
        return self._lift(0)._apply("-", self)

    def __invert__(self) -> Number:
        return self._lift(-1)._apply("-", self)

    def __abs__(self) -> Number:
        return self._apply("distance", 0)

    def __pow__(self, exponent: _Anything, modulus: int | None = None) -> _Anything:
        if modulus is not None:
            return pow(self.pinned(), int(exponent), int(modulus))
        if not isinstance(exponent, int) or exponent < 0:
            return self.pinned() ** exponent
        if bits := self.term.log2:
            return self._lift(1)._apply("<<", exponent * bits)
        if exponent > _WIDEST:
            raise TooLarge
        result = self._lift(1)
        for _ in range(exponent):
            result = result._apply("*", self)
        return result

    def bit_length(self) -> _Anything:
        size = abs(self)
        return sum(self._lift((1 << k) - 1)._apply("<", size) for k in range(size.term.width - 1))

    def bit_count(self) -> _Anything:
        size = abs(self)
        return sum(size._apply(">>", k)._apply("%", 2) for k in range(size.term.width - 1))

    def __getattr__(self, name: str) -> object:
        getattr(0, name)  # Only what an `int` has is worth a pin.
        return getattr(self.pinned(), name)


def _binary(function: _Function, follow: _Function | None, order: int) -> object:
    def method(number: Number, other: object) -> object:
        if follow and isinstance(other, int):
            return follow(*(number, number._lift(other))[::order])
        return function(*(number.pinned(), other)[::order])

    return method


def _pinning(name: str) -> object:
    return lambda number, *arguments: getattr(number.pinned(), name)(*arguments)


# How an operator is followed on two numbers. With any other operand, the number is pinned.
_BINARY: dict[_Function, _Function | None] = {
    **{f: lambda a, b, kind=kind: a._apply(kind, b) for kind, f in FUNCTIONS.items()},
    operator.lt: lambda a, b: a._holds("<", b),
    operator.gt: lambda a, b: b._holds("<", a),
    operator.le: lambda a, b: not b._holds("<", a),
    operator.ge: lambda a, b: not a._holds("<", b),
    operator.truediv: None,
    divmod: lambda a, b: (a // b, a % b),
    pow: pow,
}
for _function, _follow in _BINARY.items():
    for _prefix, _order in ("", 1), ("r", -1):
        _name = f"__{_prefix}{_function.__name__.rstrip('_')}__"
        if _name in vars(int) and _name not in vars(Number):
            setattr(Number, _name, _binary(_function, _follow, _order))
for _name in ("index", "int", "float", "round", "repr", "format"):
    setattr(Number, f"__{_name}__", _pinning(f"__{_name}__"))
for _name in ("pos", "trunc", "floor", "ceil", "copy", "deepcopy"):
    setattr(Number, f"__{_name}__", lambda number, *_: number)
