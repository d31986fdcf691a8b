from srdatalog.ir.core import Context, rewrite

from .analyses import constant
from .functions import Function
from .ops import DIALECT, Call, Expr, Number, Symbol


@rewrite(DIALECT, Call)
def fold_constants(op: Call, ctx: Context) -> Number | Symbol | None:
    """A function of constants is a constant."""
    if not all(isinstance(each, Number | Symbol) for each in op.arguments):
        return None
    if (value := constant(op)) is None:
        return ctx.decline("it fails, which is an error only if the program gets here")
    return Symbol(value) if isinstance(value, bytes) else Number(value)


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
