"""Chains of definitions, with small rules that ask the driver about names."""

import random
from typing import Annotated

from workloads import CALC, Add, Const, driver_for, fold, located

from srdatalog.ir.core import Binds, Dialect, Namespace, Op, Refers, analysis, operation, rewrite
from srdatalog.ir.flow import Cfg

NAMES, VARS = Dialect("names"), Namespace(name="variable")


@operation(NAMES)
class Var(Op):
    name: Annotated[str, Refers(VARS)]


@operation(NAMES)
class Let(Op):
    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Op
    body: Op


@operation(NAMES)
class Define(Op):
    name: Annotated[str, Binds(VARS, over="following")]
    value: Op


@operation(NAMES)
class Copy(Op):
    """A definition in one op, as xDSL has it."""

    name: Annotated[str, Binds(VARS, over="following")]
    source: Annotated[str, Refers(VARS)]


@operation(NAMES)
class Block(Op):
    body: tuple[Op, ...]


@operation(NAMES)
class Function(Op):
    body: Block


@operation(NAMES)
class Value(Op):
    """A definition that is visible in all of its function."""

    name: Annotated[str, Binds(VARS, over=Function)]
    value: Op


@operation(NAMES)
class Check(Op):
    """A statement that is its own basic block, and is needless if the first one dominates it."""

    label: int


@analysis
def flow(function):
    return Cfg(0, {n: [n + 1] for n in range(len(function.body.body))})


@rewrite(NAMES, Check)
def drop_dominated(op, ctx):
    return [] if op.label and flow(ctx.snapshot(Function)).dominates(0, op.label) else None


@rewrite(NAMES, Var, produces=("calc",))
def propagate(op, ctx):
    value = ctx.lookup(VARS, op.name).value
    return value if isinstance(value, Const) else None


@rewrite(NAMES, Let)
def drop_let(op, ctx):
    return None if ctx.uses(VARS, op.name) else op.body


@rewrite(NAMES, Value)
@rewrite(NAMES, Copy)
@rewrite(NAMES, Define)
def drop_definition(op, ctx):
    return None if ctx.uses(VARS, op.name) else []


rewrite(NAMES, Add)(fold)
DRIVER = driver_for(CALC, NAMES)


def lets(length):
    program = located(Var)(f"x{length}")
    for number in range(length, 0, -1):
        value = located(Add)(located(Var)(f"x{number - 1}"), located(Const)(1))
        program = located(Let)(f"x{number}", value, program)
    return located(Let)("x0", located(Const)(0), program)


def definitions(length, is_nested):
    def define(name, source):
        return located(Define)(name, located(Var)(source))

    make = define if is_nested else located(Copy)
    rest = [make(f"x{n}", f"x{n - 1}") for n in range(1, length)]
    return located(Block)((located(Define)("x0", located(Const)(0)), *rest))


def shuffled(length):
    values = [located(Value)(f"x{n + 1}", located(Var)(f"x{n}")) for n in range(length)]
    random.Random(0).shuffle(values)
    return Function(Block((Value("x0", Const(0)), *values)))


CHAINS = {  # How to build each, and what it becomes.
    "let chain": (lets, Const),
    "dead chain": (lambda n: definitions(n, False), lambda n: Block(())),
    "dead chain, nested": (lambda n: definitions(n, True), lambda n: Block(())),
    "dead chain, shuffled": (shuffled, lambda n: Function(Block(()))),
    "dominators": (
        lambda n: Function(Block(tuple(map(located(Check), range(n))))),
        lambda n: Function(Block((Check(0),))),
    ),
}


def chain(name, length):
    build, result = CHAINS[name]
    pipeline = DRIVER.plan(("calc", "names"), disable=["propagate"] * ("dead" in name))
    return (
        lambda: build(length),
        lambda program: DRIVER.execute(program, pipeline, verify="none").program,
        result(length).__eq__,
    )
