"""What an expression of the `expr` dialect gives, for each of some values of its variables."""

from srdatalog.ir.dialects.expr import Call, Function, Kind, Number, Symbol, Var
from srdatalog.ir.dialects.expr.semantics import LARGEST, MEANING, SMALLEST

INPUTS = {
    "x": (0, 1, -1, 7, -7, LARGEST, SMALLEST),
    "y": (3, 1, SMALLEST, -2, 0, 1, -1),
    "s": (b"", b"a", b"ab", b"12", b"-3", b"ba", b"a"),
}
ORDERED = {"<", "<=", ">", ">=", "min", "max"}  # Below `hir`, these take only numbers.


def meaning(op):
    """An input on which the expression fails gives "error". One that is ill typed raises."""
    match op:
        case Number(value) | Symbol(value):
            return (value,) * len(INPUTS["x"])
        case Var(name):
            return INPUTS[name]
        case Call(function, arguments):
            rows = zip(*map(meaning, arguments), strict=True)
            return tuple(call(function, values) for values in rows)


def call(function: Function, values):
    if "error" in values:
        return "error"
    kinds = [Kind.SYMBOL if isinstance(value, bytes) else Kind.NUMBER for value in values]
    either = Kind.NUMBER if function.value in ORDERED else kinds[0]
    wanted = [kind or either for kind in function.parameters]
    if kinds != wanted + wanted[-1:] * (len(kinds) - len(wanted)):
        raise TypeError(f"{function.value} cannot take {values}")
    try:
        result = MEANING[function](*values)
    except ArithmeticError:
        return "error"
    return result if isinstance(result, bytes) else int(result)
