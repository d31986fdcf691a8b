"""Each line that is marked as wrong must be an error to a type checker, and no other may be."""

from typing import assert_type

from srdatalog.ir.core import (
    Context,
    Dialect,
    Op,
    Pattern,
    lowering,
    operation,
    pattern,
    rewrite,
)

D = Dialect(name="d", graph=True)


class Tensor(Op): ...


@operation(D)
class Const(Tensor):
    value: float


@operation(D)
class Neg(Tensor):
    x: Tensor


@operation(D, commutative=("a", "b"))
class Mul(Tensor):
    a: Tensor
    b: Tensor


# Right: nothing below needs a cast, and each function keeps its exact type.


@pattern
def scaled(x: Tensor, c: Const) -> Mul:
    return Mul(x, c)


@pattern(one_use=True)
def negated(x: Tensor, c: Const) -> Neg:
    return Neg(scaled(x, c))


@pattern
def zero() -> Const:
    return Const(0.0)


@pattern
def number(value: float) -> Const:
    return Const(value)


@rewrite(D, scaled)
@lowering(D, negated, produces=("e",), priority=1)
def stacked(op: Mul | Neg, ctx: Context, x: Tensor, c: Const, *, exact: bool = False) -> Const:
    return c


@rewrite(D, scaled)
def wider(op: Op, ctx: Context, x: object, c: Tensor) -> None: ...


@rewrite(D, zero)
def no_holes(op: Const, ctx: Context) -> None: ...


@rewrite(D, number)
def for_data(op: Const, ctx: Context, value: float) -> Const | None:
    return Const(-value) if value < 0 else None


def uses(op: Mul, ctx: Context) -> None:
    assert_type(scaled, Pattern[Mul, Tensor, Const])
    assert_type(negated, Pattern[Neg, Tensor, Const])
    assert_type(next(scaled.matches(op)), tuple[Tensor, Const])
    assert_type(scaled(op, Const(1)), Mul)
    assert_type(scaled.root, type[Mul])
    assert_type(stacked(op, ctx, op, Const(1), exact=True), Const)
    for rule in D.rewrites:
        if rule.pattern is not None and rule.pattern is not scaled:
            assert_type(rule.pattern.holes, tuple[str, ...])


# Wrong.


@rewrite(D, scaled)  # wrong
def wrong_hole_type(op: Mul, ctx: Context, x: Tensor, c: Neg) -> None: ...


@lowering(D, negated)  # wrong
def narrower_hole(op: Neg, ctx: Context, x: Const, c: Const) -> None: ...


@rewrite(D, number)  # wrong
def wrong_data(op: Const, ctx: Context, value: str) -> None: ...


@rewrite(D, scaled)  # wrong
def missing_hole(op: Mul, ctx: Context, x: Tensor) -> None: ...


@rewrite(D, zero)  # wrong
def extra_hole(op: Const, ctx: Context, x: Tensor) -> None: ...


@rewrite(D, negated)  # wrong
def wrong_root(op: Mul, ctx: Context, x: Tensor, c: Const) -> None: ...


@pattern
def wrong_formula(value: float) -> Neg:
    return Neg(value)  # wrong


@pattern  # wrong
def no_op(value: float) -> float:
    return value


scaled(Const(1), Neg(Const(1)))  # wrong
scaled.one_use = True  # wrong
