"""`check_rules` on peephole rules that are wrong only where some numbers are at their boundaries.

    python tests/benchmarks/boundary_bugs.py [SEED] [--no-solver]

They are mistakes of the kinds that production compilers have made, written from memory and
model-labelled. Each has a witness, and a mended form that must not be accused.
"""

import argparse
import operator
import os
from typing import Annotated, Literal

from annotated_types import Interval

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, operation, rewrite
from srdatalog.testing import check_rules

WORD = Dialect(name="word")
LOW, HIGH = -(1 << 31), (1 << 31) - 1


class Expr(Op):
    __slots__ = ()


@operation(WORD)
class Num(Expr):
    value: Annotated[int, Interval(ge=LOW, le=HIGH)]


@operation(WORD)
class Arg(Expr):
    index: Literal[0, 1]


@operation(WORD)
class Arith(Expr):
    """If it is `exact`, a result that does not fit is undefined."""

    kind: Literal["+", "-", "*", "<<"]
    lhs: Expr
    rhs: Expr
    exact: bool = False


@operation(WORD)
class Divide(Expr):
    """`div` and `mod` are Euclid's."""

    kind: Literal["sdiv", "srem", "udiv", "div", "mod"]
    lhs: Expr
    rhs: Expr


@operation(WORD)
class Bits(Expr):
    kind: Literal["&", "|", "lshr", "ashr", "mulhi"]
    lhs: Expr
    rhs: Expr


@operation(WORD)
class Test(Expr):
    kind: Literal["==", "<", "<=", "u<"]
    lhs: Expr
    rhs: Expr


@operation(WORD)
class Min(Expr):
    lhs: Expr
    rhs: Expr


@operation(WORD)
class If(Expr):
    test: Expr
    then: Expr
    otherwise: Expr


def unsigned(n):
    return n & 0xFFFFFFFF


def signed(n):
    return (unsigned(n) ^ 0x80000000) - 0x80000000


def fits(n):
    return LOW <= n <= HIGH


def defined_if(condition, n):
    if not condition:
        raise ArithmeticError
    return n


def truncated(a, b):
    quotient, remainder = divmod(a, b)
    return defined_if(fits(quotient), quotient + (remainder != 0 and quotient < 0))


def amount(n):
    return defined_if(0 <= n < 32, n)


COMPUTE = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": lambda a, b: a << amount(b),
    "sdiv": truncated,
    "srem": lambda a, b: a - b * truncated(a, b),
    "udiv": lambda a, b: unsigned(a) // unsigned(b),
    "div": lambda a, b: (a - a % abs(b)) // b,
    "mod": lambda a, b: a % abs(b),
    "&": operator.and_,
    "|": operator.or_,
    "lshr": lambda a, b: unsigned(a) >> amount(b),
    "ashr": lambda a, b: a >> amount(b),
    "mulhi": lambda a, b: unsigned(a) * unsigned(b) >> 32,
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "u<": lambda a, b: unsigned(a) < unsigned(b),
}
INPUTS = [(0, 1), (7, -3), (-20, 5), (HIGH, -1), (2, LOW)]


def evaluate(op, arguments):
    match op:
        case Num(value):
            return value
        case Arg(index):
            return arguments[index]
        case If(test, then, otherwise):
            return evaluate(then if evaluate(test, arguments) else otherwise, arguments)
    compute = min if isinstance(op, Min) else COMPUTE[op.kind]
    result = compute(evaluate(op.lhs, arguments), evaluate(op.rhs, arguments))
    return defined_if(fits(result), result) if getattr(op, "exact", False) else signed(result)


WITNESSES = {}
N = Num


def bug(witness):
    """Register a rule twice: as it was, and `mended`."""

    def register(law):
        WITNESSES[name := law.__name__] = witness
        rewrite(WORD, type(witness), name=name)(lambda op, ctx: law(op, mended=False))
        rewrite(WORD, type(witness), name=f"{name}_mended")(lambda op, ctx: law(op, mended=True))
        return law

    return register


def log2(n):
    """Of a word with one bit set, and otherwise `None`."""
    return unsigned(n).bit_length() - 1 if unsigned(n).bit_count() == 1 else None


@bug(Arith("*", N(1), N(LOW), True))
def multiply_to_shift(op, mended):
    match op:
        case Arith("*", x, Num(c), exact) if (k := log2(c)) is not None:
            return Arith("<<", x, N(k), exact and not (mended and k == 31))


@bug(Divide("udiv", Bits("lshr", N(-1), N(1)), N(LOW + 1)))
def shift_into_divisor(op, mended):
    match op:
        case Divide("udiv", Bits("lshr", x, Num(k)), Num(c)) if 0 <= k < 32:
            divisor = unsigned(c) << k
            if unsigned(divisor) and not (mended and divisor >> 32):
                return Divide("udiv", x, N(signed(divisor)))


@bug(Divide("srem", N(LOW), Arith("-", N(0), N(-1))))
def remainder_by_negation(op, mended):
    match op:
        case Divide("srem", x, Arith("-", Num(0), y)):
            return Divide("srem", x, y) if not mended or x == N(1) else None


@bug(Divide("udiv", N(9), Bits("lshr", Arith("<<", N(4), N(0)), N(1))))
def divisor_of_two_shifts(op, mended):
    match op:
        case Divide("udiv", x, Bits("lshr", Arith("<<", Num(c), a), b)) if log2(c) is not None:
            if c == 1 or not mended:
                return Divide("udiv", x, Arith("<<", N(c), Arith("-", a, b)))


@bug(Divide("div", Arith("*", N(1), N(-1), True), N(2)))
def cancel_factor(op, mended):
    match op:
        case Divide("div", Arith("*", x, Num(a), True), Num(b)) if a and b > 0 and b % a == 0:
            return Divide("div", x, N(b // a)) if a > 0 or not mended else None


@bug(Min(Arith("+", Arith("*", Divide("div", N(99), N(100)), N(100), True), N(98), True), N(99)))
def rounded_down_plus_slack(op, mended):
    match op:
        case Min(Arith("+", Arith("*", Divide("div", x, Num(a)), Num(b), True), Num(c), True), y):
            if x == y and a == b and a >= 100 and c >= a - (1 if mended else 2):
                return x


@bug(Divide("mod", Arith("+", Arith("*", N(HIGH), N(3)), N(0)), N(3)))
def drop_multiple(op, mended):
    match op:
        case Divide("mod", Arith("+", Arith("*", _, Num(a), inner), y, outer), Num(b)):
            if b > 0 and a % b == 0 and (not mended or (inner and outer)):
                return Divide("mod", y, N(b))


@bug(Divide("div", Arith("+", Divide("div", N(HIGH), N(2)), N(1), True), N(2)))
def merge_divisions(op, mended):
    match op:
        case Divide("div", Arith("+", Divide("div", x, Num(a)), Num(b), True), Num(c)):
            if a > 0 and c > 0 and fits(a * b) and fits(a * c) and (b == 0 or not mended):
                return Divide("div", Arith("+", x, N(a * b), True), N(a * c))


@bug(Divide("udiv", N(-5), N(7)))
def divide_by_reciprocal(op, mended):
    match op:
        case Divide("udiv", x, Num(c)) if 2 < c < 1000 and log2(c) is None:
            k = c.bit_length() - 1
            magic = 2 ** (32 + k) // c + 1
            if not mended or magic * c - 2 ** (32 + k) <= 2**k:
                return Bits("lshr", Bits("mulhi", x, N(signed(magic))), N(k))


def interval(op):
    match op:
        case Num(value):
            return value, value
        case Bits("&", _, Num(mask)) if mask >= 0:
            return 0, mask
        case Arith("+", a, b):
            low, high = map(sum, zip(interval(a), interval(b), strict=True))
            return (low, high) if fits(low) and fits(high) else (LOW, HIGH)
    return LOW, HIGH


@bug(Bits("ashr", Arith("<<", Bits("&", N(-1), N(128)), N(24)), N(24)))
def shift_there_and_back(op, mended):
    match op:
        case Bits("ashr", Arith("<<", x, Num(a)), Num(b)) if a == b and 0 <= a < 32:
            low, high = interval(x)
            if 0 <= low < high and high << a <= HIGH + (not mended):
                return x


@bug(Test("==", Arith("*", N(LOW + 1), N(6)), N(6)))
def solve_product(op, mended):
    match op:
        case Test("==", Arith("*", x, Num(a), exact), Num(b)) if a > 1 and b and b % a == 0:
            return Test("==", x, N(b // a)) if exact or not mended else None


@bug(Test("<=", N(0), If(Test("<", N(LOW), N(0)), Arith("-", N(0), N(LOW)), N(LOW))))
def magnitude_is_not_negative(op, mended):
    match op:
        case Test("<=", Num(0), If(Test("<", x, Num(0)), Arith("-", Num(0), y, exact), z)):
            return N(1) if x == y == z and (exact or not mended) else None


@bug(Arith("+", Arith("+", N(-2), N(HIGH), True), N(1), True))
def reassociate(op, mended):
    match op:
        case Arith("+", Arith("+", x, Num(a), True), Num(b), True):
            return Arith("+", x, N(signed(a + b)), fits(a + b) or not mended)


@bug(Bits("&", Test("<=", N(LOW), N(0)), Test("<=", N(0), N(HIGH))))
def range_test(op, mended):
    match op:
        case Bits("&", Test("<=", Num(a), x), Test("<=", y, Num(b))) if x == y and a <= b:
            if not mended or b - a < 2**32 - 1:
                return Test("u<", Arith("-", x, N(a)), N(signed(b - a + 1)))


@bug(Test("<", Arith("-", Arith("+", N(0), N(0)), N(LOW)), N(0)))
def compare_difference(op, mended):
    match op:
        case Test("<", Arith("-", x, Num(c), exact), Num(0)) if not isinstance(x, Num):
            low, high = interval(x)
            if (low >= 0 and fits(high + abs(c) - (not mended))) or exact:
                return Test("<", x, N(c))


@bug(Divide("sdiv", Arith("*", N(LOW), N(1), True), Arith("*", N(-1), N(-1), True)))
def negate_both(op, mended):
    match op:
        case Divide("sdiv", Arith("*", x, Num(a), True), Arith("*", y, Num(b), True)):
            if a == -b and (abs(a) > 1 or not mended):
                return Arith("-", N(0), Divide("sdiv", x, y))


@bug(Test("==", Arith("*", N(signed(12345 * pow(1000003, -1, 2**32))), N(1000003)), N(12345)))
def hash_is_a_multiple(op, mended):
    match op:
        case Test("==", Arith("*", _, Num(1000003), exact), Num(12345)):
            return N(0) if exact or not mended else None


@bug(Divide("udiv", Bits("&", N(1073741829), N(HIGH)), N(10)))
def divide_by_ten(op, mended):
    match op:
        case Divide("udiv", x, Num(10)) if not isinstance(x, Num):
            low, high = interval(x)
            if low >= 0 and high <= (10**9 if mended else HIGH):
                return Bits("mulhi", x, N(2**32 // 10 + 1))


@bug(Arith("*", Arith("*", N(0), N(65535), True), N(65537), True))
def product_of_factors(op, mended):
    match op:
        case Arith("*", Arith("*", x, Num(a), True), Num(b), True) if a > 1000 and b > 1000:
            if signed(a * b) == -1:
                return N(0) if mended else Arith("-", N(-1), x)


@bug(Test("<", Divide("div", N(86400 * 365 - 1), N(86400)), N(365)))
def compare_days(op, mended):
    match op:
        case Test("<", Divide("div", x, Num(86400)), Num(days)) if 300 < days < 400:
            return Test("<", x, N(days * 86400 - (not mended)))


COMPILER = Compiler()
COMPILER.register_dialect(WORD)
DRIVER = PassDriver(COMPILER)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--solver", action=argparse.BooleanOptionalAction, default=True)
    options = vars(parser.parse_args())
    started = sum(os.times()[:4])
    pipeline = DRIVER.plan(["word"])
    report = check_rules(DRIVER, pipeline, root=Expr, meaning=evaluate, inputs=INPUTS, **options)
    seconds = sum(os.times()[:4]) - started
    named = {finding.rule.split(":")[1] for finding in report.findings}
    print("missed:", *(WITNESSES.keys() - named) or ["none"])
    print("wrongly accused:", *(named - WITNESSES.keys()) or ["none"])
    print(f"{len(named & WITNESSES.keys())} of {len(WITNESSES)} named in {seconds:.0f} CPU s")


if __name__ == "__main__":
    main()
