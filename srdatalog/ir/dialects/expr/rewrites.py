from srdatalog.ir.core import Context, rewrite

from .functions import Function
from .ops import DIALECT, Call, Expr, Number, Symbol
from .semantics import MEANING


@rewrite(DIALECT, Call)
def fold_constants(op: Call, ctx: Context) -> Number | Symbol | None:
    """A function of constants is a constant."""
    values = [each.value for each in op.arguments if isinstance(each, Number | Symbol)]
    if len(values) < len(op.arguments):
        return None
    try:
        value = MEANING[op.function](*values)
    except ArithmeticError:
        return ctx.decline("it fails, which is an error only if the program gets here")
    return Symbol(value) if isinstance(value, bytes) else Number(int(value))


@rewrite(DIALECT, Call)
def drop_identity(op: Call, ctx: Context) -> Expr | None:
    """Adding 0 or multiplying by 1 changes nothing."""
    match op:
        case Call(Function.ADD | Function.SUBTRACT, (value, Number(0))):
            return value
        case Call(Function.MULTIPLY | Function.DIVIDE, (value, Number(1))):
            return value
        case Call(Function.ADD, (Number(0), value)) | Call(Function.MULTIPLY, (Number(1), value)):
            return value
    return None
