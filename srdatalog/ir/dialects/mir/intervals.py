"""What an inequality says about the values of one variable."""

from typing import NamedTuple

from srdatalog.ir.core import walk_paths

from ..expr import Call, Expr, Function, Number, Var, variables
from ..expr.semantics import LARGEST, SMALLEST
from .ops import Interval

_MOST_OFFSETS = 16  # Each one nests the bounds deeper, and targets have limits.
_MIRRORED = {
    Function.LESS: Function.GREATER,
    Function.GREATER: Function.LESS,
    Function.LESS_EQUAL: Function.GREATER_EQUAL,
    Function.GREATER_EQUAL: Function.LESS_EQUAL,
}


class Limit(NamedTuple):
    """An inequality holds only within `interval`.

    If there is an `exact_if`, that condition and the interval together can replace it.
    """

    interval: Interval
    exact_if: Expr | None


def limit_on(name: str, condition: Expr) -> Limit | None:
    """Solve an inequality in which `name` occurs once, under nothing but `+` and `-`."""
    if not isinstance(condition, Call) or condition.function not in _MIRRORED:
        return None
    if sum(position.op == Var(name) for position in walk_paths(condition)) != 1:
        return None
    comparison, (side, bound) = condition.function, condition.arguments
    if name in variables(bound):
        comparison, side, bound = _MIRRORED[comparison], bound, side
    limit = _compared(comparison, bound)
    if isinstance(side, Var):
        return limit
    interval = _undone(name, side, limit.interval.least, limit.interval.most)
    return Limit(interval, None) if interval else None


def _compared(comparison: Function, bound: Expr) -> Limit:
    """A strict bound moves by one, which would wrap around from the end of the numbers."""
    smallest, largest, one = Number(SMALLEST), Number(LARGEST), Number(1)
    match comparison:
        case Function.LESS:
            return Limit(Interval(smallest, _minus(bound, one)), _differs(bound, smallest))
        case Function.GREATER:
            return Limit(Interval(_plus(bound, one), largest), _differs(bound, largest))
        case Function.LESS_EQUAL:
            return Limit(Interval(smallest, bound), one)
    return Limit(Interval(bound, largest), one)


def _undone(name: str, side: Expr, least: Expr, most: Expr) -> Interval | None:
    """Return where `name` is if `side` is in an interval: adding turns the circle of numbers."""
    for _ in range(_MOST_OFFSETS):
        match side:
            case Var():
                return Interval(least, most)
            case Call(Function.NEGATE, (side,)):
                least, most = _minus(Number(0), most), _minus(Number(0), least)
            case Call(Function.ADD, (left, right)):
                side, offset = (left, right) if name in variables(left) else (right, left)
                least, most = _minus(least, offset), _minus(most, offset)
            case Call(Function.SUBTRACT, (left, right)) if name in variables(left):
                side, least, most = left, _plus(least, right), _plus(most, right)
            case Call(Function.SUBTRACT, (left, right)):
                side, least, most = right, _minus(left, most), _minus(left, least)
            case _:
                break
    return None


def _plus(a: Expr, b: Expr) -> Expr:
    return Call(Function.ADD, (a, b))


def _minus(a: Expr, b: Expr) -> Expr:
    return Call(Function.SUBTRACT, (a, b))


def _differs(a: Expr, b: Expr) -> Expr:
    return Call(Function.NOT_EQUAL, (a, b))
