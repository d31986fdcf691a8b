"""Each line that is marked as wrong must be an error to a type checker, and no other may be."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import assert_type

from srdatalog.ir.core import (
    Compiler,
    Context,
    Dialect,
    Lowering,
    Op,
    PassDriver,
    VerificationError,
    lowering,
    operation,
    rewrite,
    verifier,
)

D = Dialect(name="d")


class Expr(Op): ...


@operation(D)
class Const(Expr):
    value: int


@operation(D)
class Add(Expr):
    lhs: Expr
    rhs: Expr


@dataclass(frozen=True, slots=True)
class Plain(Op):
    name: str


# Right: nothing below needs a cast, and each function keeps its exact type.


@rewrite(D, Add)
@lowering(D, Const, consumes=("d",), produces=("e",), name="both")
def stacked(op: Add | Const, ctx: Context, scale: int = 1, *, exact: bool = False) -> Const:
    assert_type(ctx.lower(op, Const), Const)
    assert_type(ctx.lower_all(op, Add), tuple[Add, ...])
    assert_type(ctx.lower_all([op], Add), tuple[Add, ...])
    assert_type(ctx.enclosing(Add), Add | None)
    assert_type(ctx.parent, Op | None)
    assert_type(ctx.state(list[int]), list[int])
    assert_type(ctx.fold(op, size), int)
    for parent, field, index in ctx.ancestors():
        assert_type((parent, field, index), tuple[Op, str, int | None])
    return Const(scale, location=op.location)


def size(op: Op, below: tuple[int, ...]) -> int:
    return 1 + sum(below)


@rewrite(D, Add)
def declines(op: Expr, ctx: Context) -> Const | None:
    return ctx.decline("no")


@rewrite(D, Add)
def only_declines(op: Op, ctx: Context) -> None:
    return ctx.decline("no")


@lowering(D, Add)
def splices(op: Add, ctx: Context) -> list[Expr] | None:
    return [op.lhs, op.rhs] if op.lhs != op.rhs else ctx.decline("no")


@lowering(D, Plain)
def ignores_its_context(op: Plain, ctx: object) -> tuple[Const, Add] | Sequence[Op]:
    return ()


class Folder:
    def __call__(self, op: Add, ctx: Context) -> Op:
        return op.lhs


assert_type(rewrite(D, Add)(Folder()), Folder)
rewrite(D, Add)(Folder().__call__)
rewrite(D, Add)(functools.partial(stacked, exact=True))


@verifier(D)
def check(program: Op) -> list[VerificationError]:
    return [VerificationError(op=program, message="no", severity="warning")]


@verifier(D)
def check_in_words(program: object) -> list[str]:
    return []


@verifier(D)
def check_lazily(program: Op) -> Iterator[VerificationError | str]:
    yield "no"


def call_directly(ctx: Context, driver: PassDriver) -> None:
    assert_type(stacked(op=Const(1), ctx=ctx, scale=2, exact=True), Const)
    assert_type(check(program=Const(1)), list[VerificationError])
    assert_type(driver.run("anything"), str)
    assert_type(driver.run(Const(1), driver.plan(("d",))), Op)
    stacked(Plain("x"), ctx)  # wrong
    stacked(Const(1), ctx, exact="yes")  # wrong
    driver.execute(Const(1), driver.plan(("d",)), verify="all")  # wrong


# Wrong

rewrite(D, Const(1))  # wrong
lowering(D, int)  # wrong
lowering(D, Add, consumes="mir")  # wrong
rewrite(D, Add, produces=["mir"])  # wrong
Lowering(matches=Add, apply=stacked, consumes="mir")  # wrong
Const("1")  # wrong
Add(Const(1), Plain("x"))  # wrong
Const(1).value = 2  # wrong
Lowering(matches=Add, apply=stacked).name = "x"  # wrong
VerificationError(message="no").message = "yes"  # wrong
VerificationError(code="no-message")  # wrong
D.lowerings.append(Lowering(matches=Add, apply=stacked))  # wrong
D.rewrites = []  # wrong
D.verifier = check  # wrong
Compiler().register_dialect("d")  # wrong


@rewrite(D, Add)  # wrong
def too_few(op: Add) -> None: ...


@lowering(D, Add)  # wrong
def too_many(op: Add, ctx: Context, extra: int) -> None: ...


@rewrite(D, Add)  # wrong
def keyword_only(op: Add, ctx: Context, *, width: int) -> None: ...


@rewrite(D, Add)  # wrong
async def waits(op: Add, ctx: Context) -> None: ...


@lowering(D, Add)  # wrong
def yields(op: Add, ctx: Context) -> Iterator[Op]:
    yield op


@rewrite(D, Add)  # wrong
def other_op(op: Const, ctx: Context) -> None: ...


@rewrite(D, Expr)  # wrong
def too_narrow(op: Add, ctx: Context) -> None: ...


@rewrite(D, Const)
@rewrite(D, Plain)  # wrong
@rewrite(D, Add)
def one_of_a_stack(op: Expr, ctx: Context) -> None: ...


@rewrite(D, Add)  # wrong
def no_op(op: Add, ctx: Context) -> int:
    return 1


@rewrite(D, Add)
def cannot_decline(op: Add, ctx: Context) -> Const:
    return ctx.decline("no")  # wrong


@verifier  # wrong
def bare_verifier(program: Op) -> list[str]:
    return []


@rewrite  # wrong
def bare_rewrite(op: Add, ctx: Context) -> None: ...


@verifier(D)  # wrong
def two_parameters(program: Op, strict: bool) -> list[str]:
    return []


@verifier(D)  # wrong
async def verifier_waits(program: Op) -> list[str]:
    return []


@verifier(D)  # wrong
def returns_none(program: Op) -> None: ...


@verifier(D)  # wrong
def returns_one_string(program: Op) -> str:
    return "no"


class Abstract(Op, ABC):
    @abstractmethod
    def size(self) -> int: ...


@lowering(D, Abstract)
def lower_abstract(op: Abstract, ctx: Context) -> Abstract | None:
    return ctx.enclosing(Abstract) or ctx.lower(op, Abstract) or ctx.lower_all(op, Abstract)[0]
