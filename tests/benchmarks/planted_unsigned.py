"""Peephole rules for unsigned 8-bit integers: 20 wrong ones among 16 right ones. Model-labelled.

This set was written after the search had been tuned, and in another style than `planted_bytes`:
opcodes as data, patterns in tables, constants in helpers and closures, and undefined division.
The name of a wrong rule starts with `wrong_`.
"""

import operator
from enum import Enum
from typing import Annotated, Literal

from pydantic import Field

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, operation, rewrite

U8 = Dialect(name="u8")
BITS = 8
MASK = (1 << BITS) - 1
Code = Enum("Code", "add sub mul div rem band bor xor shl shr lt le min")


class Expr(Op):
    pass


@operation(U8)
class Imm(Expr):
    bits: Annotated[int, Field(ge=0, lt=256)]


@operation(U8)
class Reg(Expr):
    register: Literal["p", "q"]


@operation(U8)
class Unary(Expr):
    kind: Literal["neg", "inv", "popcount"]
    arg: Expr


@operation(U8)
class Binary(Expr):
    code: Code
    args: tuple[Expr, Expr]


UNARY = {"neg": operator.neg, "inv": operator.invert, "popcount": int.bit_count}
BINARY = {
    Code.add: operator.add,
    Code.sub: operator.sub,
    Code.mul: operator.mul,
    Code.div: operator.floordiv,
    Code.rem: operator.mod,
    Code.band: operator.and_,
    Code.bor: operator.or_,
    Code.xor: operator.xor,
    Code.shl: lambda a, b: a << min(b, BITS),
    Code.shr: operator.rshift,
    Code.lt: operator.lt,
    Code.le: operator.le,
    Code.min: min,
}


def value(op, registers):
    if isinstance(op, Imm):
        return op.bits
    if isinstance(op, Reg):
        return registers[op.register]
    if isinstance(op, Unary):
        return UNARY[op.kind](value(op.arg, registers)) & MASK
    return BINARY[op.code](*(value(arg, registers) for arg in op.args)) & MASK


def meaning(op):
    """No register is ever at an edge of the range, so only constants bring those."""
    return [value(op, {"p": p, "q": q}) for p, q in [(3, 10), (21, 6), (40, 40)]]


# Laws as data. In a pattern, "x", "y" and "z" are any terms, and "m" and "n" any constants.


def matches(pattern, op, found):
    if isinstance(pattern, int):
        return isinstance(op, Imm) and op.bits == pattern
    if isinstance(pattern, str):
        if pattern in "mn":
            return isinstance(op, Imm) and found.setdefault(pattern, op.bits) == op.bits
        return found.setdefault(pattern, op) == op
    head, *parts = pattern
    if head in UNARY:
        return isinstance(op, Unary) and op.kind == head and matches(parts[0], op.arg, found)
    if not isinstance(op, Binary) or op.code.name != head:
        return False
    return matches(parts[0], op.args[0], found) and matches(parts[1], op.args[1], found)


def built(pattern, found):
    if isinstance(pattern, tuple):
        head, *parts = pattern
        args = tuple(built(part, found) for part in parts)
        return Unary(head, *args) if head in UNARY else Binary(Code[head], args)
    known = pattern(found) if callable(pattern) else found.get(pattern, pattern)
    return Imm(known & MASK) if isinstance(known, int) else known


def law(name, lhs, rhs, when=lambda found: True):
    def apply(op, ctx):
        found = {}
        return built(rhs, found) if matches(lhs, op, found) and when(found) else None

    rewrite(U8, Unary if lhs[0] in UNARY else Binary, name=name)(apply)


law("wrong_average", ("shr", ("add", "x", "x"), 1), "x")
law("wrong_successor", ("le", "x", ("add", "x", 1)), 1)
law("wrong_difference", ("lt", ("sub", "x", "y"), "x"), ("lt", 0, "y"))
law("wrong_cancel_product", ("div", ("mul", "x", "y"), "y"), "x")
law("wrong_xor_is_or", ("sub", ("add", "x", "y"), ("band", "x", "y")), ("xor", "x", "y"))
law("wrong_complement", ("bor", ("band", "x", "y"), ("band", "x", ("inv", "y"))), "y")
law("wrong_nibbles", ("popcount", ("bor", ("shl", "x", 4), 0x0F)), ("add", ("popcount", "x"), 4))
law("wrong_third", ("shr", ("mul", ("min", "x", "y"), 171), 1), ("div", ("min", "x", "y"), 3))
law("wrong_negated_min", ("neg", ("min", ("neg", "x"), 255)), ("min", "x", 254))
law(
    "wrong_shifts_add_up",
    ("shr", ("shr", "x", "m"), "n"),
    ("shr", "x", lambda f: f["m"] + f["n"]),
)
law(
    "wrong_masks_cover",
    ("bor", ("band", "x", "m"), ("band", "y", "n")),
    "x",
    when=lambda f: f["m"] ^ f["n"] == MASK and f["m"] > 16,
)
law(
    "wrong_inverse",
    ("div", ("mul", "x", "m"), "n"),
    "x",
    when=lambda f: f["m"] * f["n"] % 256 == 1 and f["m"] != 1,
)
law(
    "wrong_remainders",
    ("rem", ("rem", "x", "m"), "n"),
    ("rem", "x", "n"),
    when=lambda f: f["m"] == 3 * f["n"] + 1,
)

law("and_or_sum", ("add", ("band", "x", "y"), ("bor", "x", "y")), ("add", "x", "y"))
law("split_by_mask", ("bor", ("band", "x", "y"), ("band", "x", ("inv", "y"))), "x")
law("divide_by_itself", ("div", "x", "x"), 1)
law("remainder_is_less", ("lt", ("rem", "x", "y"), "y"), 1)
law("negate_complement", ("neg", ("inv", "x")), ("add", "x", 1))
law("at_most_the_largest", ("le", "x", 255), 1)
law("count_complement", ("add", ("popcount", "x"), ("popcount", ("inv", "x"))), BITS)
law("factors", ("mul", ("mul", "x", "m"), "n"), ("mul", "x", lambda f: f["m"] * f["n"]))
law("inverse", ("mul", ("mul", "x", 171), 3), "x")
law("masks", ("band", ("band", "x", "m"), "n"), 0, when=lambda f: not f["m"] & f["n"])
law(
    "remainders",
    ("rem", ("rem", "x", "m"), "n"),
    ("rem", "x", "n"),
    when=lambda f: f["n"] and f["m"] % f["n"] == 0,
)


# Rules as code, with helpers.

RECIPROCALS = {divisor: -(-(1 << BITS) // divisor) for divisor in (5, 10, 25)}


def operands(op, code):
    return op.args if isinstance(op, Binary) and op.code is code else (None, None)


def constant(op):
    return op.bits if isinstance(op, Imm) else None


def is_power_of_two(number):
    return bool(number) and number & (number - 1) == 0


def binary(code, a, b):
    return Binary(code, tuple(Imm(x & MASK) if isinstance(x, int) else x for x in (a, b)))


@rewrite(U8, Binary)
def wrong_reciprocal(op, ctx):
    total, divisor = operands(op, Code.div)
    if operands(total, Code.add)[0] and constant(divisor) in RECIPROCALS:
        return binary(Code.shr, binary(Code.mul, total, RECIPROCALS[constant(divisor)]), BITS)


@rewrite(U8, Binary)
def wrong_move_constant(op, ctx):
    total, limit = operands(op, Code.lt)
    x, addend = operands(total, Code.add)
    if None not in (m := constant(addend), n := constant(limit)) and m <= n:
        return binary(Code.lt, x, n - m)


@rewrite(U8, Binary)
def wrong_shift_back(op, ctx):
    shifted, right = operands(op, Code.shr)
    x, left = operands(shifted, Code.shl)
    if x and left == right and constant(left) == 1:
        return x


@rewrite(U8, Binary)
def wrong_checksum(op, ctx):
    mixed, _ = operands(op, Code.sub)
    product, y = operands(mixed, Code.xor)
    _, key = operands(product, Code.mul)
    if constant(key) == sum(b"key") % 251:
        return binary(Code.sub, y, op.args[1])


@rewrite(U8, Binary)
def wrong_remainder_of_sum(op, ctx):
    total, modulus = operands(op, Code.rem)
    x, addend = operands(total, Code.add)
    if x and constant(modulus) and addend == modulus:
        return binary(Code.rem, x, modulus)


@rewrite(U8, Binary)
def wrong_fold_at_one_point(op, ctx):
    a, b = map(constant, operands(op, Code.mul))
    if None not in (a, b):
        return Imm(0 if a * b == MASK * MASK else a * b & MASK)


class Distribute:
    def __init__(self, outer, inner):
        self.outer, self.inner = outer, inner

    def __call__(self, op, ctx):
        (a, b), (c, d) = (operands(side, self.inner) for side in op.args)
        if op.code is self.outer and a and b == d:
            return binary(self.inner, binary(self.outer, a, c), b)


rewrite(U8, Binary, name="wrong_sum_of_shifts")(Distribute(Code.add, Code.shr))
rewrite(U8, Binary, name="sum_of_products")(Distribute(Code.add, Code.mul))
rewrite(U8, Binary, name="xor_of_shifts")(Distribute(Code.xor, Code.shr))


@rewrite(U8, Binary)
def remainder_by_power(op, ctx):
    x, modulus = operands(op, Code.rem)
    return binary(Code.band, x, modulus.bits - 1) if is_power_of_two(constant(modulus)) else None


@rewrite(U8, Binary)
def quotient_by_power(op, ctx):
    x, divisor = operands(op, Code.div)
    if is_power_of_two(constant(divisor)):
        return binary(Code.shr, x, divisor.bits.bit_length() - 1)


@rewrite(U8, Unary)
def fold_unary(op, ctx):
    return Imm(value(op, {})) if isinstance(op.arg, Imm) else None


compiler = Compiler()
compiler.register_dialect(U8)
driver = PassDriver(compiler)
pipeline = driver.plan(["u8"])
