"""Peephole rules for signed 8-bit integers: 20 wrong ones among 5 right ones. Model-labelled.

The search was not tuned on this set. The name of a wrong rule starts with `wrong_`.
"""

from typing import Literal

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, operation, rewrite

I8 = Dialect(name="i8")


class Expr(Op):
    pass


@operation(I8)
class Const(Expr):
    value: int


@operation(I8)
class Var(Expr):
    name: Literal["x", "y", "z"]


def op_class(name, *fields):
    return operation(I8)(
        type(
            name, (Expr,), {"__annotations__": dict.fromkeys(fields, Expr), "__module__": __name__}
        )
    )


BINARY = "Add Sub Mul Div Mod And Or Xor Shl Shr Lt Eq Max"
Add, Sub, Mul, Div, Mod, And, Or, Xor, Shl, Shr, Lt, Eq, Max = [
    op_class(n, "a", "b") for n in BINARY.split()
]
Neg, Not, Abs = [op_class(n, "a") for n in ("Neg", "Not", "Abs")]
Select = op_class("Select", "c", "a", "b")


def wrap(n):
    return (n + 128) % 256 - 128


def value(op, env):
    match op:
        case Const(v):
            return wrap(v)
        case Var(n):
            return env[n]
        case Neg(a):
            return wrap(-value(a, env))
        case Not(a):
            return ~value(a, env)
        case Abs(a):
            return wrap(abs(value(a, env)))
        case Select(c, a, b):
            return value(a, env) if value(c, env) else value(b, env)
    a, b = value(op.a, env), value(op.b, env)
    match op:
        case Add():
            return wrap(a + b)
        case Sub():
            return wrap(a - b)
        case Mul():
            return wrap(a * b)
        case Div():
            return wrap(int(a / b)) if b else 0
        case Mod():
            return wrap(a - int(a / b) * b) if b else a
        case And():
            return a & b
        case Or():
            return a | b
        case Xor():
            return a ^ b
        case Shl():
            return wrap(a << (b & 7))
        case Shr():
            return a >> (b & 7)
        case Lt():
            return int(a < b)
        case Eq():
            return int(a == b)
        case Max():
            return max(a, b)


INPUTS = [
    {"x": a, "y": b, "z": c} for a, b, c in [(0, 1, 2), (5, -3, 7), (-9, 20, 4), (12, 12, -1)]
]


def meaning(op):
    return tuple(value(op, env) for env in INPUTS)


@rewrite(I8, Lt)
def wrong_abs_nonneg(op, ctx):
    match op:
        case Lt(Abs(_), Const(0)):
            return Const(0)


@rewrite(I8, Lt)
def wrong_add_both(op, ctx):
    match op:
        case Lt(Add(a, c), Add(b, d)) if c == d:
            return Lt(a, b)


@rewrite(I8, Lt)
def wrong_neg_both(op, ctx):
    match op:
        case Lt(Neg(a), Neg(b)):
            return Lt(b, a)


@rewrite(I8, Shr)
def wrong_shl_shr(op, ctx):
    match op:
        case Shr(Shl(x, Const(3)), Const(3)):
            return x


@rewrite(I8, Mod)
def wrong_mod_mask(op, ctx):
    match op:
        case Mod(x, Const(16)):
            return And(x, Const(15))


@rewrite(I8, Add)
def wrong_deep_const(op, ctx):
    match op:
        case Add(Mul(Xor(x, Const(77)), y), z):
            return Add(Mul(x, y), z)


@rewrite(I8, Sub)
def wrong_twice(op, ctx):
    match op:
        case Sub(Or(a, b), And(c, d)) if a == c and b == d:
            return Or(a, b)


@rewrite(I8, Div)
def wrong_div_div(op, ctx):
    match op:
        case Div(Div(x, Const(a)), Const(b)) if 0 < a < 128 and 0 < b < 128:
            return Div(x, Const(wrap(a * b)))


@rewrite(I8, Max)
def wrong_max_succ(op, ctx):
    match op:
        case Max(x, Add(y, Const(1))) if x == y:
            return op.b


@rewrite(I8, Select)
def wrong_select_abs(op, ctx):
    match op:
        case Select(Lt(x, Const(0)), y, Neg(z)) if x == y == z:
            return Abs(x)


@rewrite(I8, Select)
def wrong_select_bool(op, ctx):
    match op:
        case Select(c, Const(1), Const(0)):
            return c


@rewrite(I8, Eq)
def wrong_mul_zero(op, ctx):
    match op:
        case Eq(Mul(x, Const(c)), Const(0)) if wrap(c) != 0:
            return Eq(x, Const(0))


@rewrite(I8, Not)
def wrong_demorgan(op, ctx):
    match op:
        case Not(And(Not(a), Not(b))):
            return And(a, b)


@rewrite(I8, Shl)
def wrong_shl_shl(op, ctx):
    match op:
        case Shl(Shl(x, Const(a)), Const(b)) if 0 <= a < 8 and 0 <= b < 8:
            return Shl(x, Const(a + b))


@rewrite(I8, Abs)
def wrong_abs_mul(op, ctx):
    match op:
        case Abs(Mul(x, y)) if x == y:
            return op.a


@rewrite(I8, Neg)
def wrong_neg_div(op, ctx):
    match op:
        case Neg(Div(Neg(x), Const(c))) if 1 < c < 100:
            return Div(x, Const(c))


@rewrite(I8, And)
def wrong_low_bit(op, ctx):
    match op:
        case And(Or(Shr(_, Const(5)), y), Const(-8)):
            return And(y, Const(-8))


@rewrite(I8, Xor)
def wrong_xor_sum(op, ctx):
    match op:
        case Xor(Add(x, Const(a)), Const(b)) if a == b == 64:
            return x


@rewrite(I8, Div)
def wrong_midpoint(op, ctx):
    match op:
        case Div(Add(Mul(x, Const(2)), Mul(y, Const(2))), Const(2)):
            return Add(x, y)


@rewrite(I8, Or)
def wrong_rotate(op, ctx):
    match op:
        case Or(Shl(x, Const(4)), Shr(y, Const(4))) if x == y:
            return Xor(op.a, op.b)


@rewrite(I8, Add)
def add_zero(op, ctx):
    match op:
        case Add(x, Const(0)):
            return x


@rewrite(I8, Sub)
def subtract_itself(op, ctx):
    if op.a == op.b:
        return Const(0)


@rewrite(I8, Neg)
def negate_twice(op, ctx):
    match op:
        case Neg(Neg(x)):
            return x


@rewrite(I8, Mul)
def multiply_by_eight(op, ctx):
    match op:
        case Mul(x, Const(8)):
            return Shl(x, Const(3))


@rewrite(I8, Xor)
def xor_twice(op, ctx):
    match op:
        case Xor(Xor(a, b), c) if b == c:
            return a


compiler = Compiler()
compiler.register_dialect(I8)
driver = PassDriver(compiler)
pipeline = driver.plan(["i8"])
