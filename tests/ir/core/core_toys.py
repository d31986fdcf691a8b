"""Toy ops for the tests of the core. Each test lists them in dialects of its own, by `Toys()`."""

import re

from srdatalog.ir.core import Compiler, Dialect, Observer, Op, PassDriver, lowering, operation

_CALC, _STACK, _VECTOR = Dialect("calc"), Dialect("stack"), Dialect("vector")


class Expr(Op):
    __slots__ = ()


@operation(_CALC)
class Const(Expr):
    value: int


@operation(_CALC)
class Var(Expr):
    name: str


@operation(_CALC)
class Neg(Expr):
    operand: Op


@operation(_CALC)
class Add(Expr):
    lhs: Op
    rhs: Op


@operation(_CALC)
class Block(Op):
    body: tuple[Op, ...]


@operation(_CALC)
class Return(Op):
    value: Op | None = None


@operation(_CALC)
class Data(Op):
    value: object


@operation(_CALC)
class Print(Op):
    value: Const


@operation(_STACK)
class Push(Op):
    value: int


@operation(_STACK)
class Minus(Op):
    operand: Op


@operation(_STACK)
class Plus(Op):
    lhs: Op
    rhs: Op


@operation(_STACK)
class Code(Op):
    body: tuple[Op, ...]


@operation(_VECTOR)
class Splat(Op):
    operand: Op


def driver_of(*dialects):
    compiler = Compiler()
    for dialect in dialects:
        compiler.register_dialect(dialect)
    return PassDriver(compiler)


class Toys:
    """The dialects calc, stack and vector, with no rules yet, and their driver."""

    def __init__(self):
        self.calc, self.stack, self.vector = (
            Dialect(dialect.name, dialect.ops) for dialect in (_CALC, _STACK, _VECTOR)
        )
        self.driver = driver_of(self.calc, self.stack, self.vector)

    def rewrite(self, program, **options):
        return self.driver.execute(program, self.driver.plan(("calc",)), **options)

    def lower(self, program, **options):
        return self.driver.execute(program, self.driver.plan(("calc",), ("stack",)), **options)

    def add_lowerings(self, *classes, eager=False):
        """Lower each class to its twin, either through `ctx.lower` or by leaving operands."""

        def twin(op, ctx):
            def one(operand):
                return ctx.lower(operand, Op) if eager else operand

            match op:
                case Const(value):
                    return Push(value)
                case Neg(operand):
                    return Minus(one(operand))
                case Add(lhs, rhs):
                    return Plus(one(lhs), one(rhs))
                case Block(body):
                    return Code(ctx.lower_all(body, Op) if eager else body)

        for cls in classes or (Const, Neg, Add, Block):
            lowering(self.stack, cls)(twin)


def fold(op, ctx):
    match op:
        case Add(Const(a), Const(b)):
            return Const(a + b)
        case Neg(Const(a)):
            return Const(-a)


class StopAfter(Observer):
    def __init__(self, steps):
        self.steps, self.firings = steps, []

    def fired(self, firing):
        self.firings.append(firing)

    def should_stop(self):
        return len(self.firings) >= self.steps


def nest(depth, leaf, wrap=Neg):
    for _ in range(depth):
        leaf = wrap(leaf)
    return leaf


def good(result):
    assert result.report.ok, str(result.report)
    return result.program


def only(result):
    """Return the one diagnostic of a failed run."""
    assert not result.report.ok
    (diagnostic,) = result.report.diagnostics
    return diagnostic


def text(value):
    """Return a message with each place in a test file as HERE."""
    return re.sub(r"[^\s(]*test_\w+\.py:\d+", "HERE", str(value))
