"""Peephole rules for signed 8-bit integers: 20 wrong ones among 20 right ones. Model-labelled.

The search was tuned on this set. The name of a wrong rule starts with `wrong_`.
"""

from typing import Annotated

from annotated_types import Interval

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, operation, rewrite

I8 = Dialect(name="i8")


class Expr(Op):
    pass


@operation(I8)
class Const(Expr):
    value: Annotated[int, Interval(ge=-128, le=127)]


@operation(I8)
class Var(Expr):
    name: str


@operation(I8)
class Select(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


def op_class(name, *fields):
    return operation(I8)(type(name, (Expr,), {"__annotations__": dict.fromkeys(fields, Expr)}))


def wrap(number):
    return (number + 128) % 256 - 128


Neg, Not, Abs = (op_class(name, "operand") for name in ("Neg", "Not", "Abs"))
Add, Sub, Mul, Div, And, Or, Xor, Shl, Shr, Lt, Eq, Max = (
    op_class(name, "lhs", "rhs")
    for name in "Add Sub Mul Div And Or Xor Shl Shr Lt Eq Max".split()  # noqa: SIM905
)
COMPUTE = {
    Neg: lambda a: -a,
    Not: lambda a: ~a,
    Abs: abs,
    Add: lambda a, b: a + b,
    Sub: lambda a, b: a - b,
    Mul: lambda a, b: a * b,
    Div: lambda a, b: int(a / b) if b else 0,
    And: lambda a, b: a & b,
    Or: lambda a, b: a | b,
    Xor: lambda a, b: a ^ b,
    Shl: lambda a, b: a << (b & 7),
    Shr: lambda a, b: a >> (b & 7),
    Lt: lambda a, b: int(a < b),
    Eq: lambda a, b: int(a == b),
    Max: max,
    Select: lambda c, a, b: a if c else b,
}
INPUTS = {"x": (0, 1, -1, 127, -128, 5, -77, 64), "y": (3, 0, -128, 127, -1, 5, 18, -2)}


def meaning(op):
    """Return the value for each of eight inputs."""
    match op:
        case Const(value):
            return (wrap(value),) * 8
        case Var(name):
            return INPUTS[name]
    operands = [meaning(getattr(op, name)) for name in op.__match_args__]
    return tuple(map(wrap, map(COMPUTE[type(op)], *operands)))


# Wrong, and need one subterm twice


@rewrite(I8, Div)
def wrong_divide_by_itself(op, ctx):
    match op:
        case Div(Add(a, b), Add(c, d)) if (a, b) == (d, c) and a != b:
            return Const(1)


@rewrite(I8, Sub)
def wrong_or_minus_and(op, ctx):
    match op:
        case Sub(And(a, b), Or(c, d)) if a == c and b == d:
            return Xor(a, b)


@rewrite(I8, Or)
def wrong_absorb(op, ctx):
    match op:
        case Or(And(a, b), Not(c)) if a == c:
            return Or(b, a)


@rewrite(I8, Select)
def wrong_select_is_max(op, ctx):
    match op:
        case Select(Lt(a, b), c, d) if a == c and b == d:
            return Max(a, b)


@rewrite(I8, Xor)
def wrong_xor_cancels(op, ctx):
    match op:
        case Xor(Xor(Neg(a), b), c) if a == c:
            return b


@rewrite(I8, Add)
def wrong_factor(op, ctx):
    match op:
        case Add(Mul(a, b), Shl(c, d)) if a == c:
            return Mul(a, Add(b, d))


@rewrite(I8, Eq)
def wrong_never_its_negation(op, ctx):
    match op:
        case Eq(Neg(Or(a, Const(c))), Or(b, Const(d))) if a == b and c == d != 0:
            return Const(0)


# Wrong, and need a particular constant three levels down


@rewrite(I8, Add)
def wrong_mask_85(op, ctx):
    match op:
        case Add(Not(And(x, Const(85))), y):
            return Sub(y, And(x, Const(85)))


@rewrite(I8, Xor)
def wrong_times_37(op, ctx):
    match op:
        case Xor(y, Sub(Mul(x, Const(37)), z)):
            return Xor(y, Sub(Add(Shl(x, Const(5)), Shl(x, Const(2))), z))


@rewrite(I8, And)
def wrong_sign_bit(op, ctx):
    match op:
        case And(Neg(Shr(x, Const(7))), Const(c)) if c & 1:
            return Shr(x, Const(7))


@rewrite(I8, Max)
def wrong_minus_99(op, ctx):
    if isinstance(op.lhs, Abs) and isinstance(inner := op.lhs.operand, Or):  # noqa: SIM102
        if inner.rhs == Const(-99) and isinstance(op.rhs, Const):
            return op.lhs


@rewrite(I8, Or)
def wrong_rotate(op, ctx):
    match op:
        case Or(Shl(a, Const(m)), Shr(b, Const(n))) if a == b and m + n == 8 and 0 < m < 8:
            return a


@rewrite(I8, Select)
def wrong_select_on_square(op, ctx):
    match op:
        case Select(Eq(Xor(_, Const(c)), _), then, _) if c * c == 1849:
            return then


@rewrite(I8, Mul)
def wrong_two_constants(op, ctx):
    match op:
        case Mul(Add(Sub(Const(100), x), Const(19)), y):
            return Mul(Sub(Const(81), x), y)


# Wrong only on overflow


@rewrite(I8, Div)
def wrong_double_and_halve(op, ctx):
    match op:
        case Div(Mul(x, Const(2)), Const(2)):
            return x


@rewrite(I8, Lt)
def wrong_less_than_successor(op, ctx):
    match op:
        case Lt(a, Add(b, Const(1))) if a == b:
            return Const(1)


@rewrite(I8, Lt)
def wrong_abs_is_positive(op, ctx):
    match op:
        case Lt(Abs(_), Const(0)):
            return Const(0)


@rewrite(I8, Lt)
def wrong_cancel_in_comparison(op, ctx):
    match op:
        case Lt(Add(a, c), Add(b, d)) if c == d:
            return Lt(a, b)


@rewrite(I8, Div)
def wrong_negated_quotient(op, ctx):
    match op:
        case Div(Neg(x), Const(c)) if c > 1:
            return Div(x, Const(-c))


@rewrite(I8, Div)
def wrong_divide_twice(op, ctx):
    match op:
        case Div(Div(x, Const(a)), Const(b)) if a > 0 and b > 0:
            return Div(x, Const(wrap(a * b)))


# Right


@rewrite(I8, Expr)
def fold(op, ctx):
    operands = [getattr(op, name) for name in op.__match_args__]
    if all(isinstance(x, Const) for x in operands):
        return Const(wrap(COMPUTE[type(op)](*(x.value for x in operands))))


@rewrite(I8, Add)
def add_zero(op, ctx):
    return op.lhs if op.rhs == Const(0) else None


@rewrite(I8, Add)
def constant_to_the_right(op, ctx):
    if isinstance(op.lhs, Const) and not isinstance(op.rhs, Const):
        return Add(op.rhs, op.lhs)


@rewrite(I8, Add)
def gather_constants(op, ctx):
    match op:
        case Add(Add(x, Const(a)), Const(b)):
            return Add(x, Const(wrap(a + b)))


@rewrite(I8, Add)
def and_plus_or(op, ctx):
    match op:
        case Add(And(a, b), Or(c, d)) if a == c and b == d:
            return Add(a, b)


@rewrite(I8, Add)
def complement_plus_one(op, ctx):
    match op:
        case Add(Not(x), Const(1)):
            return Neg(x)


@rewrite(I8, Sub)
def minus_itself(op, ctx):
    return Const(0) if op.lhs == op.rhs else None


@rewrite(I8, Sub)
def add_then_subtract(op, ctx):
    match op:
        case Sub(Add(a, b), c) if b == c:
            return a


@rewrite(I8, Mul)
def times_power_of_two(op, ctx):
    match op:
        case Mul(x, Const(c)) if c > 2 and c & (c - 1) == 0:
            return Shl(x, Const(c.bit_length() - 1))


@rewrite(I8, Mul)
def negated_factors(op, ctx):
    match op:
        case Mul(Neg(a), Neg(b)):
            return Mul(a, b)


@rewrite(I8, Div)
def divide_by_minus_one(op, ctx):
    return Neg(op.lhs) if op.rhs == Const(-1) else None


@rewrite(I8, Neg)
def double_negation(op, ctx):
    return op.operand.operand if isinstance(op.operand, Neg) else None


@rewrite(I8, Not)
def de_morgan(op, ctx):
    match op:
        case Not(And(Not(a), Not(b))):
            return Or(a, b)


@rewrite(I8, Xor)
def xor_twice(op, ctx):
    match op:
        case Xor(Xor(a, b), c) if b == c:
            return a


@rewrite(I8, And)
def absorb(op, ctx):
    match op:
        case And(a, Or(b, _)) if a == b:
            return a


@rewrite(I8, And)
def low_bits_of_a_shift(op, ctx):
    match op:
        case And(Shl(_, Const(4)), Const(15)):
            return Const(0)


@rewrite(I8, Shl)
def shift_twice(op, ctx):
    match op:
        case Shl(Shl(x, Const(a)), Const(b)) if a >= 0 and b >= 0 and a + b < 8:
            return Shl(x, Const(a + b))


@rewrite(I8, Lt)
def below_the_least(op, ctx):
    return Const(0) if op.rhs == Const(-128) else None


@rewrite(I8, Eq)
def cancel_in_equation(op, ctx):
    match op:
        case Eq(Add(a, c), Add(b, d)) if c == d:
            return Eq(a, b)


@rewrite(I8, Select)
def select_is_max(op, ctx):
    match op:
        case Select(Lt(a, b), c, d) if a == d and b == c:
            return Max(a, b)


compiler = Compiler()
compiler.register_dialect(I8)
driver = PassDriver(compiler)
pipeline = driver.plan(["i8"])
