"""What can be told of an expression without running the program."""

from contextlib import suppress

from srdatalog.ir.core import Op, analysis, children

from .functions import Function, Kind
from .ops import Call, Expr, Number, Symbol, Var
from .semantics import LARGEST, MEANING, SMALLEST


def variables(*ops: Op) -> set[str]:
    """Return the names of all variables under `ops`."""
    return {name for op in ops for name in _variables(op)}


@analysis
def _variables(op: Op) -> set[str]:
    return {op.name} if isinstance(op, Var) else variables(*children(op))


def may_fail(*ops: Op) -> bool:
    """Tell whether evaluating something under `ops` can be an error, as dividing by zero is.

    The answer is the same before and after constants are folded.
    """
    return any(map(_may_fail, ops))


@analysis
def _may_fail(op: Op) -> bool:
    match op:
        case Call(Function.DIVIDE | Function.REMAINDER, (dividend, divisor)) if constant(divisor):
            return _may_fail(dividend)
        case Call(function) if function.is_partial:
            return constant(op) is None
    return may_fail(*children(op))


@analysis
def constant(op: Expr) -> int | bytes | None:
    """Return the value of an expression of literals alone, unless it fails or is invalid."""
    match op:
        case Number(number) if SMALLEST <= number <= LARGEST:
            return number
        case Symbol(text):
            return text
        case Call(function, arguments):
            values = [each for each in map(constant, arguments) if each is not None]
            kinds = [Kind.SYMBOL if isinstance(each, bytes) else Kind.NUMBER for each in values]
            if len(values) == len(arguments) > 0 and _takes(function, kinds):
                with suppress(ArithmeticError):
                    result = MEANING[function](*values)
                    return result if isinstance(result, bytes) else int(result)
    return None


def _takes(function: Function, kinds: list[Kind]) -> bool:
    wanted = [kind or kinds[0] for kind in function.parameters]
    further = len(kinds) - len(wanted) if function.is_variadic else 0
    return kinds == wanted + wanted[-1:] * further
