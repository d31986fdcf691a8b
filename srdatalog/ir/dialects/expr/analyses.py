"""What can be told of an expression without running the program."""

from srdatalog.ir.core import Op, analysis, children

from .functions import Function
from .ops import Call, Number, Var


def variables(*ops: Op) -> set[str]:
    """Return the names of all variables under `ops`."""
    return {name for op in ops for name in _variables(op)}


@analysis
def _variables(op: Op) -> set[str]:
    return {op.name} if isinstance(op, Var) else variables(*children(op))


def may_fail(*ops: Op) -> bool:
    """Tell whether evaluating something under `ops` can be an error, as dividing by zero is."""
    return any(map(_may_fail, ops))


@analysis
def _may_fail(op: Op) -> bool:
    match op:
        case Call(Function.DIVIDE | Function.REMAINDER, (dividend, Number(divisor))):
            return divisor == 0 or _may_fail(dividend)
        case Call(function) if function.is_partial:
            return True
    return may_fail(*children(op))
